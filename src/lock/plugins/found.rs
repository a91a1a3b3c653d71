//! A plugin on this machine, and the names that it goes by.

use std::path::{Path, PathBuf};

use skillgate_catalogue::layout::{Cache, LAYOUT};

use super::roots;
use crate::input;
use crate::skill::collection::Collection;
use crate::skill::folder;
use crate::skill::plugin::Plugin;

/// A folder from which an agent loads a plugin.
#[derive(Clone)]
pub struct Installed {
    pub plugin: Plugin,
    pub folder: PathBuf,
    /// The agent's cache that it lies in, where each version has a folder of its own.
    pub(super) cache: Option<&'static Cache>,
    /// The file of the marketplace whose entry the agent obeys with it.
    pub(super) listed_in: Option<PathBuf>,
}

impl Installed {
    pub(super) fn unlisted(plugin: Plugin, folder: &Path) -> Self {
        Installed {
            plugin,
            folder: folder.into(),
            cache: None,
            listed_in: None,
        }
    }

    /// With its folder named another way.
    pub fn spelled(self, folder: &Path) -> Self {
        Installed {
            folder: folder.into(),
            ..self
        }
    }

    pub fn is_claudes(&self) -> bool {
        roots::is_claudes(self.cache)
    }

    /// What the agent calls the copy that lies or lay at `folder`, if that is in a cache.
    pub fn version_at(folder: &Path) -> Option<String> {
        roots::holding(folder).map(|_| folder::name_of(folder))
    }

    /// Whether its agent may have installed packages into it.
    pub fn has_packages(&self) -> bool {
        self.cache.is_some() && self.folder.join(&LAYOUT.plugins.packages.folder).exists()
    }

    pub(super) fn real_folder(&self) -> PathBuf {
        self.folder.canonicalize().unwrap_or(self.folder.clone())
    }
    /// The folder of each skill in it.
    pub fn skills(&self) -> Vec<PathBuf> {
        let Ok(collection) = Collection::in_folder(&self.folder) else {
            return Vec::new();
        };
        let folders = collection
            .skills()
            .map(|skill| self.folder.join(&skill.path));
        folders.collect()
    }
}

/// The plugin that `NAME@MARKETPLACE` stands for.
pub fn plugin_of(id: &str) -> Plugin {
    let (name, marketplace) = id.rsplit_once('@').unzip();
    Plugin {
        name: name.unwrap_or(id).into(),
        marketplace: marketplace.map(Into::into),
    }
}

pub fn manifest_name(folder: &Path) -> Option<String> {
    let mut manifests = LAYOUT.plugins.manifests.iter();
    let manifest = manifests.find_map(|file| input::read_json(&folder.join(file)))?;
    manifest["name"].as_str().map(Into::into)
}
