//! Finds things on this machine: programs, files, and the user's own folders.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use skillgate_catalogue::Words;
use skillgate_catalogue::machine::{MACHINE, PackageCache};
use skillgate_catalogue::places::PLACES;

use crate::model::matching::name_matches;
use crate::model::text::printable;
use crate::model::{file_name, folder_of, place};
use crate::skill::{folder::holds_skill, plugin::has_manifest};

/// Each names the environment that the user has activated.
const ENVIRONMENTS: [&str; 2] = ["VIRTUAL_ENV", "CONDA_PREFIX"];

/// The path of this program. Settings take [`lasting_path`].
pub fn own_path() -> String {
    env::current_exe().map_or("/usr/local/bin/skillgate".into(), |path| {
        path.to_string_lossy().into()
    })
}

/// Whether a command's first word starts skillgate: by that name, or by the one that this copy has.
pub fn is_skillgate(word: &str) -> bool {
    static OWN: LazyLock<String> = LazyLock::new(own_path);
    let found = || match word.contains('/') {
        true => real_path(word),
        false => real_path(all_on_host(word).next()?),
    };
    file_name(word) == "skillgate"
        || file_name(word) == file_name(&OWN) && found().as_ref() == Some(&*OWN)
}

/// The path of this program, for an agent's settings, which would block every call once it is gone.
pub fn lasting_path() -> Result<String> {
    let own = own_path();
    let holds_it =
        |cache: &&PackageCache| own.split('/').any(|name| name_matches(&cache.folder, name));
    if let Some(PackageCache { of, install, .. }) = MACHINE.package_caches.iter().find(holds_it) {
        bail!(
            "{} is in the cache of {of}, which can be emptied at any time, so no agent can rely on it. \
             Install the same package with `{install}`, and run this again without {of}",
            printable(&own)
        );
    }
    Ok(own)
}

/// Whether an agent would find this program by its name. The `PATH` of `npx`, `uv run` or an activated
/// environment has a folder that the agent's may lack.
pub fn is_on_agents_path() -> bool {
    let is_passing = |folder: &Path| folder.ends_with("node_modules/.bin") || is_activated(folder);
    let lasting = all_on_host("skillgate").find(|path| !path.parent().is_some_and(is_passing));
    lasting.and_then(real_path) == Some(own_path())
}

/// This names the running program even after its file was replaced.
pub fn own_binary() -> PathBuf {
    "/proc/self/exe".into()
}

pub fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|data| data.is_file() && data.permissions().mode() & 0o111 != 0)
}

/// The program of this name that skillgate itself may start.
pub fn find_on_host(program: &str) -> Option<PathBuf> {
    all_on_host(program).find(|path| is_trusted(path))
}

/// As the user's shell finds them, the project's own too. Only relative entries of `PATH` are passed over.
pub fn all_on_host(program: &str) -> impl Iterator<Item = PathBuf> {
    let candidates = search_path().into_iter().map(move |it| it.join(program));
    candidates.filter(|path| path.is_absolute() && is_program(path))
}

/// For all that skillgate starts outside a sandbox. Neither this program nor one that it starts in turn is looked
/// for in a folder that is not trusted.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    static NARROWED: LazyLock<Option<OsString>> = LazyLock::new(|| {
        let (kept, dropped): (Vec<_>, Vec<_>) = search_path()
            .into_iter()
            .partition(|folder| is_trusted_folder(folder));
        // An empty `PATH` would stand for the working folder.
        let path = env::join_paths(kept).ok().filter(|path| !path.is_empty());
        (!dropped.is_empty()).then(|| path.unwrap_or("/nonexistent".into()))
    });
    let mut command = Command::new(program);
    command.envs(NARROWED.iter().map(|path| ("PATH", path)));
    command
}

fn search_path() -> Vec<PathBuf> {
    env::var_os("PATH").map_or(Vec::new(), |path| env::split_paths(&path).collect())
}

pub fn is_trusted(program: &Path) -> bool {
    program.parent().is_some_and(is_trusted_folder)
}

/// False where a skill, a plugin or a change to the project could have put a program. The project's environment is
/// trusted once the user has activated it.
fn is_trusted_folder(folder: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().ok();
    let home = env::home_dir().and_then(|it| real(&it));
    // A home folder may be under git, and its programs are still the user's own.
    let is_users = |top: &Path| {
        top.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(top))
    };
    let here = env::current_dir().unwrap_or_default();
    let projects = Vec::from_iter(projects_around(&here));
    let is_judged = |top: &Path| {
        holds_skill(top) || has_manifest(top) || projects.contains(&top) && !is_activated(folder)
    };
    // A link can lead into such a place, or out of it to wherever its maker chose.
    let steps = Vec::from_iter(folder.ancestors().filter_map(real));
    let tops = BTreeSet::from_iter(steps.iter().flat_map(|it| it.ancestors()));
    folder.is_absolute() && !tops.into_iter().any(|top| !is_users(top) && is_judged(top))
}

/// Whether `folder` holds the programs of an environment that the user has activated.
fn is_activated(folder: &Path) -> bool {
    let mut chosen = ENVIRONMENTS.into_iter().filter_map(env::var_os);
    chosen.any(|prefix| Path::new(&prefix).join("bin") == folder)
}

/// The checkout that `path` lies in, and the nearest folder with a lockfile or a policy.
pub fn projects_around(path: &Path) -> impl Iterator<Item = &Path> {
    let has_settings = |folder: &&Path| PLACES.agents.gate.any(|name| folder.join(name).exists());
    let with_settings = path.ancestors().find(has_settings);
    checkout_of(path).into_iter().chain(with_settings)
}

/// Holds all that skillgate caches.
pub fn cache_folder() -> Option<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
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

/// Where a link points, which may be another link or nothing.
pub fn link_target(link: &str) -> Option<String> {
    Some(place::join(
        folder_of(link),
        fs::read_link(link).ok()?.to_str()?,
    ))
}

pub fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// The top of the git checkout that `path` lies in.
pub fn checkout_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_checkout(folder))
}
