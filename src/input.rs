//! Finds and reads the files that users write, with errors that name the file, the line and the key.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

use crate::model::pattern::name_matches;
use crate::skill::decode;
use crate::skill::folder::holds_skill;

const MAX_BYTES: u64 = 256 << 20;

/// The text, however it was encoded.
pub fn read_text(path: &Path) -> Result<String> {
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content))
        .map_err(|error| anyhow!("cannot read {}: {error}; check the path", path.display()))?;
    ensure!(
        content.len() as u64 <= MAX_BYTES,
        "{} is larger than {} MiB; check the path",
        path.display(),
        MAX_BYTES >> 20
    );
    Ok(decode(&content).with_context(|| format!("{} is not text; save it as UTF-8", path.display()))?.into())
}

pub fn parse_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    // Tracking the key costs time, so it is done only once there is an error to describe.
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    let describe = |key: String, error: &serde_json::Error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        let context = match error.is_data() {
            true if key == "." => String::new(),
            true => format!("`{key}`: "),
            false => "not valid JSON (it takes double quotes, and no comments or trailing commas): ".into(),
        };
        anyhow!("{}:{}:{}: {context}{cause}", path.display(), error.line(), error.column())
    };
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| describe(error.path().to_string(), error.inner()))?;
    reader.end().map_err(|error| describe(String::new(), &error))?;
    Ok(value)
}

pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line =
            error.span().map_or(1, |span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
        anyhow!("{}:{line}: {}; correct that line", path.display(), error.message().trim_end())
    })
}

/// The path of this program, for settings and messages.
pub fn own_path() -> String {
    env::current_exe().map_or("/usr/local/bin/skillgate".into(), |path| path.to_string_lossy().into())
}

/// A folder of the XDG base directory specification, with `skillgate` added.
pub fn user_folder(variable: &str, default_in_home: &str) -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute(variable).or_else(|| Some(absolute("HOME")?.join(default_in_home)))?.join("skillgate"))
}

/// The nearest file of this name from the working folder upward, or else the user's own.
pub fn find_setting(name: &str) -> Option<PathBuf> {
    setting_above(&env::current_dir().ok()?, name).or_else(|| user_setting(name))
}

pub fn user_setting(name: &str) -> Option<PathBuf> {
    Some(user_folder("XDG_CONFIG_HOME", ".config")?.join(name)).filter(|path| path.symlink_metadata().is_ok())
}

/// One that lies in a skill is passed over, since a skill must not set the rules that it is judged by.
pub fn setting_above(start: &Path, name: &str) -> Option<PathBuf> {
    // Anyone can leave a file in a shared folder such as /tmp.
    let is_shared = |folder: &Path| {
        folder != start && folder.metadata().is_ok_and(|data| data.permissions().mode() & 0o1002 == 0o1002)
    };
    let is_usable = |folder: &&Path| {
        folder.join(name).symlink_metadata().is_ok() && !is_shared(folder) && !folder.ancestors().any(holds_skill)
    };
    start.ancestors().find(is_usable).map(|folder| folder.join(name))
}

/// The paths that exist and that `pattern` could stand for, with `*` and `**` each taken for one name.
pub fn expand(pattern: &str) -> Vec<String> {
    let step = |folders: Vec<String>, part: &str| -> Vec<String> {
        let beneath = |folder: &String| match part.contains('*') {
            true => {
                let names = fs::read_dir(format!("{folder}/"))
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter_map(|entry| entry.file_name().into_string().ok());
                names.filter(|name| name_matches(part, name)).map(|name| format!("{folder}/{name}")).collect()
            }
            false => vec![format!("{folder}/{part}")],
        };
        folders.iter().flat_map(beneath).take(1000).collect()
    };
    pattern
        .split('/')
        .skip(1)
        .fold(vec![String::new()], step)
        .into_iter()
        .filter(|path| Path::new(path).exists())
        .collect()
}
