//! Finds things on this machine: programs, files, and the user's own folders.

use std::env;
use std::fs::{self, DirEntry};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use skillgate_catalogue::Words;

use crate::model::matching::name_matches;

/// The path of this program, for settings and messages.
pub fn own_path() -> String {
    env::current_exe().map_or("/usr/local/bin/skillgate".into(), |path| {
        path.to_string_lossy().into()
    })
}

/// This names the running program even after its file was replaced.
pub fn own_binary() -> PathBuf {
    "/proc/self/exe".into()
}

pub fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|data| data.is_file() && data.permissions().mode() & 0o111 != 0)
}

pub fn find_on_host(program: &str) -> Option<PathBuf> {
    on_search_path(program).find(|path| is_program(path))
}

pub fn all_on_host(program: &str) -> Vec<PathBuf> {
    on_search_path(program)
        .filter(|path| is_program(path))
        .collect()
}

/// Relative entries of `PATH` are passed over: they could lead into the skill under review.
fn on_search_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
    folders
        .into_iter()
        .map(move |folder| folder.join(program))
        .filter(|path| path.is_absolute())
}

/// A folder of the XDG base directory specification, with `skillgate` added.
pub fn user_folder(variable: &str, default_in_home: &str) -> Option<PathBuf> {
    let absolute = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    Some(
        absolute(variable)
            .or_else(|| Some(absolute("HOME")?.join(default_in_home)))?
            .join("skillgate"),
    )
}

/// Where Claude Code or Codex keeps the user's own files.
pub fn agent_home(variable: &str, default: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|folder| !folder.is_empty())
        .map(Into::into)
        .or_else(|| Some(env::home_dir()?.join(default)))
}

pub fn claude_home() -> Option<PathBuf> {
    agent_home("CLAUDE_CONFIG_DIR", ".claude")
}

pub fn codex_home() -> Option<PathBuf> {
    agent_home("CODEX_HOME", ".codex")
}

/// What can be listed of a folder. One that is missing or unreadable is empty.
pub fn entries<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub fn is_empty_folder(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

pub fn paths_in<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> {
    entries(folder).map(|entry| entry.path())
}

/// The real folders in `folder` that are neither hidden nor among `skipped`.
pub fn visible_folders(folder: &Path, skipped: &Words) -> Vec<PathBuf> {
    let is_visible = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !name.starts_with('.')
            && !skipped.has(&name)
    };
    entries(folder)
        .filter(is_visible)
        .map(|entry| entry.path())
        .collect()
}

/// The paths that exist and that `pattern` could stand for, with `*` and `**` each taken for one name.
pub fn expand(pattern: &str) -> Vec<String> {
    let step = |folders: Vec<String>, part: &str| -> Vec<String> {
        let beneath = |folder: &String| match part.contains('*') {
            true => {
                let names = entries(format!("{folder}/"))
                    .filter_map(|entry| entry.file_name().into_string().ok());
                names
                    .filter(|name| name_matches(part, name))
                    .map(|name| format!("{folder}/{name}"))
                    .collect()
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

/// With links resolved. `None` if it is missing or not UTF-8.
pub fn real_path(path: impl AsRef<Path>) -> Option<String> {
    fs::canonicalize(path)
        .ok()?
        .into_os_string()
        .into_string()
        .ok()
}

pub fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// The top of the git checkout that `path` lies in.
pub fn checkout_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_checkout(folder))
}
