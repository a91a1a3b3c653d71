//! Finds the copies of plugins in the agents' caches. Replaced versions stay beside the one in use for a while.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;
use skillgate_catalogue::layout::{Cache, LAYOUT};

use super::found::{Installed, plugin_of};
use super::marketplaces;
use super::roots::{cache_at, root_of};
use crate::skill::folder::name_of;
use crate::skill::plugin::Plugin;
use crate::{host, input};

/// The plugin at `cache/MARKETPLACE/NAME/VERSION`.
pub fn copy_at(folder: &Path) -> Option<Installed> {
    let [_, name, marketplace, top, root] = *folder.ancestors().take(5).collect::<Vec<_>>() else {
        return None;
    };
    let cache = cache_at(top).filter(|_| folder.is_dir())?;
    // A folder's name has lost the letters that the agent finds unsafe.
    let mut registered = registered(cache, root).into_iter();
    let registered = registered.find(|(_, known)| known == folder);
    let by_place = || Plugin {
        name: name_of(name),
        marketplace: Some(name_of(marketplace)),
    };
    let plugin = registered.map_or_else(by_place, |(plugin, _)| plugin);
    Some(copy(cache, root, plugin, folder))
}

/// A copy in use that lies outside its cache, which only links to it or registers it.
pub fn linked_copy_at(folder: &Path) -> Option<Installed> {
    copies_in_use().into_iter().find(|it| it.folder == folder)
}

fn copy(cache: &'static Cache, root: &Path, plugin: Plugin, folder: &Path) -> Installed {
    let marketplace = plugin.marketplace.as_ref().filter(|_| cache.obeys_entries);
    Installed {
        listed_in: marketplace.and_then(|name| marketplaces::known_file(root, name)),
        cache: Some(cache),
        ..Installed::unlisted(plugin, folder)
    }
}

/// Every copy that the agent's register lists, whatever its scope, by its real path.
fn registered(cache: &Cache, root: &Path) -> Vec<(Plugin, PathBuf)> {
    let register = cache.register.as_ref().map(|file| root.join(file));
    let register = register.and_then(|file| input::read_json(&file));
    let plugins = register.as_ref().and_then(|it| it["plugins"].as_object());
    let mut found = Vec::new();
    for (id, installs) in plugins.into_iter().flatten() {
        let installs = match installs {
            Value::Array(installs) => installs.as_slice(),
            only => std::slice::from_ref(only),
        };
        for path in installs.iter().filter_map(|it| it["installPath"].as_str()) {
            let real = Path::new(path).canonicalize().ok().filter(|it| it.is_dir());
            let install = real.map(|folder| (plugin_of(id), folder));
            found.extend(install.filter(|install| !found.contains(install)));
        }
    }
    found
}

/// The registered copies, and the newest of each plugin that no register lists.
pub fn copies_in_use() -> Vec<Installed> {
    let mut found = Vec::new();
    for cache in &LAYOUT.plugins.caches {
        let Some(root) = root_of(cache).and_then(|root| root.canonicalize().ok()) else {
            continue;
        };
        let mut copies = registered(cache, &root);
        for marketplace in subfolders(&root.join("cache")) {
            for versions in subfolders(&marketplace) {
                if copies.iter().any(|(_, known)| known.starts_with(&versions)) {
                    continue;
                }
                let in_use = subfolders(&versions).into_iter();
                let newest = in_use.max_by_key(|copy| rank(cache, copy));
                let id = format!("{}@{}", name_of(&versions), name_of(&marketplace));
                copies.extend(newest.map(|folder| (plugin_of(&id), folder)));
            }
        }
        for (plugin, folder) in copies {
            found.push(copy(cache, &root, plugin, &folder));
        }
    }
    found
}

/// By their real paths.
fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let real = host::paths_in(folder).filter_map(|path| path.canonicalize().ok());
    let mut folders: Vec<_> = real.filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

/// The copy that ranks highest is the one that the agent takes.
fn rank(cache: &Cache, copy: &Path) -> (bool, bool, Vec<u64>, Option<SystemTime>) {
    let version = name_of(copy);
    let numbers = version.split('.').map_while(|part| part.parse().ok());
    let mark = cache.replaced_mark.as_ref();
    (
        !mark.is_some_and(|mark| copy.join(mark).exists()),
        cache.preferred_version.as_ref() == Some(&version),
        numbers.filter(|_| version.contains('.')).collect(),
        copy.metadata().and_then(|data| data.modified()).ok(),
    )
}
