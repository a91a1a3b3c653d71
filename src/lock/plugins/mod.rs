//! The plugins on this machine: where they lie, which marketplace speaks for each, and how one is read whole.

mod caches;
mod marketplaces;

use std::path::{Path, PathBuf};

use anyhow::Result;
use skillgate_catalogue::layout::{Cache, LAYOUT};

pub use self::caches::is_cache;
use self::marketplaces::Listing;
use super::Pin;
use crate::input;
use crate::skill::plugin::markers::{self, Packages};
use crate::skill::plugin::{self, Plugin};
use crate::skill::{Skill, folder};

/// A folder from which an agent loads a plugin.
#[derive(Clone)]
pub struct Installed {
    pub plugin: Plugin,
    pub folder: PathBuf,
    /// The agent's cache that it lies in, where each version has a folder of its own.
    cache: Option<&'static Cache>,
    /// The file of the marketplace whose entry the agent obeys with it.
    listed_in: Option<PathBuf>,
}

/// Those that the user's agents load in every project.
pub fn of_user() -> Vec<Installed> {
    let mut found = caches::copies_in_use();
    for listed in marketplaces::in_place_for_user(&found) {
        // The agent keeps a copy of these too, and never loads it.
        found.retain(|copy| {
            copy.listed_in != listed.listed_in || copy.plugin.name != listed.plugin.name
        });
        found.push(listed);
    }
    found
}

/// Those that a project's settings enable from a marketplace on this machine.
pub fn in_project(root: &Path) -> Vec<Installed> {
    marketplaces::in_place_for_project(root)
}

impl Installed {
    /// The plugin whose folder this is: a copy in a cache, one that a marketplace above it lists, or one with a manifest.
    pub fn at(folder: &Path) -> Option<Self> {
        let real = folder.canonicalize().ok()?;
        let by_manifest = || {
            let name = manifest_name(&real).unwrap_or_else(|| folder::name_of(&real));
            let plugin = Plugin {
                name,
                marketplace: None,
            };
            plugin::has_manifest(&real).then(|| Installed::unlisted(plugin, folder))
        };
        let found = caches::copy_at(&real)
            .or_else(|| marketplaces::listing(&real, None))
            .or_else(by_manifest)?;
        Some(found.spelled(folder))
    }

    /// `folder` as a version of `plugin`, whatever is left in it.
    pub fn version_of(plugin: &Plugin, folder: &Path) -> Self {
        let real = folder.canonicalize().unwrap_or(folder.into());
        let found = caches::copy_at(&real).or_else(|| marketplaces::listing(&real, Some(plugin)));
        found.map_or_else(
            || Installed::unlisted(plugin.clone(), folder),
            |found| found.spelled(folder),
        )
    }

    fn unlisted(plugin: Plugin, folder: &Path) -> Self {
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

    /// Reads all of it, with its entry. Packages that the agent installed are left out only if `pin` was made without
    /// them.
    pub fn freeze(&self, pin: Option<&Pin>) -> Result<Skill> {
        let whole = match self.cache {
            Some(cache) => self.freeze_copy(cache, pin)?,
            None => folder::freeze(&self.folder)?,
        };

        let listing = self.listed_in.as_deref().map(Listing::read).transpose()?;
        let entry = match &listing {
            Some(listing) => listing.entry(&self.plugin.name)?,
            None => None,
        };
        Ok(whole.into_plugin(self.plugin.clone(), entry))
    }

    fn freeze_copy(&self, cache: &Cache, pin: Option<&Pin>) -> Result<Skill> {
        let read = |skip: &dyn Fn(&str) -> bool| {
            let is_marker = |path: &str, node: &_| markers::is_marker(cache, path, node);
            folder::freeze_without(&self.folder, skip, &is_marker)
        };
        if !self.folder.join(&LAYOUT.plugins.packages.folder).exists() {
            return read(&|_| false);
        }
        let without_packages = || match Packages::of(&read(&Packages::may_hold)?) {
            Some(packages) => read(&|path| packages.account_for(path)),
            None => read(&|_| false),
        };
        match pin {
            Some(pin) if pin.covers_packages() => read(&|_| false),
            Some(_) => without_packages(),
            // They can be more than a pin may hold.
            None => read(&|_| false).or_else(|_| without_packages()),
        }
    }
}

impl Pin {
    /// Reads `folder` as this pin's content was read: as a skill, or as a whole plugin.
    pub fn freeze(&self, folder: &Path) -> Result<Skill> {
        match &self.plugin {
            Some(plugin) => Installed::version_of(plugin, folder).freeze(Some(self)),
            None => folder::freeze(folder),
        }
    }

    pub fn covers_packages(&self) -> bool {
        self.files.unpack().into_keys().any(Packages::may_hold)
    }
}

pub fn manifest_name(folder: &Path) -> Option<String> {
    let mut manifests = LAYOUT.plugins.manifests.iter();
    let manifest = manifests.find_map(|file| input::read_json(&folder.join(file)))?;
    manifest["name"].as_str().map(Into::into)
}
