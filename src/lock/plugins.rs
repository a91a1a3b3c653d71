//! Finds the copies of Claude Code's plugins that are in use. Replaced versions stay beside them for a while.

use std::path::{Path, PathBuf};

use crate::host::{self, claude_home};
use crate::input;

pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
}

pub fn is_cache(folder: &Path) -> bool {
    folder.ends_with("plugins/cache")
        && folder
            .ancestors()
            .nth(2)
            .is_some_and(|home| home.ends_with(".claude") || Some(home) == claude_home().as_deref())
}

fn subfolders(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    host::paths_in(folder).filter(|path| path.is_dir())
}

/// Every copy that the agent's register lists, whatever its scope, and the newest copy of each plugin that it omits.
pub fn installed() -> Vec<Plugin> {
    let Some(root) = claude_home().map(|home| home.join("plugins")) else {
        return Vec::new();
    };
    let register = input::read_json(&root.join("installed_plugins.json"));
    let mut found = Vec::new();
    for (id, installs) in register
        .iter()
        .filter_map(|register| register["plugins"].as_object())
        .flatten()
    {
        let installs = installs
            .as_array()
            .map_or(std::slice::from_ref(installs), Vec::as_slice);
        let folders = installs
            .iter()
            .filter_map(|install| install["installPath"].as_str())
            .map(PathBuf::from)
            .filter(|folder| folder.is_dir());
        found.extend(folders.map(|folder| Plugin {
            name: id.split('@').next().unwrap_or(id).into(),
            folder,
        }));
    }
    for plugin in subfolders(root.join("cache")).flat_map(subfolders) {
        if found.iter().any(|known| known.folder.starts_with(&plugin)) {
            continue;
        }
        let age = |copy: &PathBuf| {
            let version = copy
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            let numbers: Vec<u64> = version
                .split('.')
                .map_while(|part| part.parse().ok())
                .filter(|_| version.contains('.'))
                .collect();
            (
                !copy.join(".orphaned_at").exists(),
                numbers,
                copy.metadata().and_then(|data| data.modified()).ok(),
            )
        };
        let name = plugin
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        found.extend(
            subfolders(plugin)
                .max_by_key(age)
                .map(|folder| Plugin { name, folder }),
        );
    }
    found
}
