//! The plugins on this machine: where they lie, which marketplace speaks for each, and how one is read whole.

mod caches;
mod coverage;
mod marketplaces;
mod survey;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use skillgate_catalogue::layout::{Cache, LAYOUT};

pub use self::caches::is_cache;
pub use self::coverage::{Coverage, Part};
use self::marketplaces::Listing;
pub use self::survey::Survey;
use super::Pin;
use super::grants::Ruling;
use crate::skill::plugin::markers::{self, Packages};
use crate::skill::plugin::{self, Plugin};
use crate::skill::{Skill, folder};
use crate::{host, input};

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
    found.extend(host::claude_home().iter().flat_map(|it| among_skills(it)));
    found
}

/// Those that a project's settings enable from a marketplace on this machine, and those among its skills.
pub fn in_project(root: &Path) -> Vec<Installed> {
    let mut found = marketplaces::in_place_for_project(root);
    found.extend(among_skills(&root.join(".claude")));
    found
}

/// All that an agent loads in this project, each once.
pub fn loaded_in(project: &Path) -> Vec<Installed> {
    let mut found = in_project(project);
    for own in of_user() {
        let is_same = |it: &Installed| it.folder == own.folder && it.plugin == own.plugin;
        if !found.iter().any(is_same) {
            found.push(own);
        }
    }
    found
}

/// Whether a pin that is moved to the content of this real folder is to name the folder too. Each version in a cache
/// has its own, and a marketplace can move a plugin.
pub fn is_agents_place(folder: &Path, project: &Path) -> bool {
    let is_listed_here = |it: &Installed| it.folder == folder && it.listed_in.is_some();
    caches::holding(folder).is_some() || loaded_in(project).iter().any(is_listed_here)
}

/// Claude Code loads a folder with a manifest as a plugin. One with a `SKILL.md` too is whole as a skill already.
fn among_skills(home: &Path) -> Vec<Installed> {
    let is_plugin = |it: &PathBuf| it.join(".claude-plugin").is_dir() && !folder::holds_skill(it);
    let folders = host::paths_in(home.join("skills")).filter(is_plugin);
    let real = folders.filter_map(|folder| folder.canonicalize().ok());
    real.filter_map(|folder| Installed::at(&folder)).collect()
}

/// Only Claude Code loads a plugin from outside its cache.
fn is_claudes(cache: Option<&Cache>) -> bool {
    cache.is_none_or(|cache| cache.home == ".claude")
}

impl Installed {
    /// The copy in a cache that `path` lies in.
    pub fn copy_around(path: &Path) -> Option<Self> {
        path.ancestors().find_map(caches::copy_at)
    }

    pub fn is_claudes(&self) -> bool {
        is_claudes(self.cache)
    }

    /// What the agent calls the copy that lies or lay at `folder`, if that is in a cache.
    pub fn version_at(folder: &Path) -> Option<String> {
        caches::holding(folder).map(|_| folder::name_of(folder))
    }

    /// Whether its agent may have installed packages into it.
    pub fn has_packages(&self) -> bool {
        self.cache.is_some() && self.folder.join(&LAYOUT.plugins.packages.folder).exists()
    }

    fn real_folder(&self) -> PathBuf {
        self.folder.canonicalize().unwrap_or(self.folder.clone())
    }
    /// The plugin whose folder this is: a copy in a cache, one that a marketplace above it lists, or one with a manifest.
    pub fn at(folder: &Path) -> Option<Self> {
        let real = folder.canonicalize().ok()?;
        let by_manifest = || {
            let name = manifest_name(&real).unwrap_or_else(|| folder::name_of(&real));
            let plugin = Plugin {
                name,
                marketplace: None,
            };
            let is_plugin = plugin::has_manifest(&real) && !folder::holds_skill(&real);
            is_plugin.then(|| Installed::unlisted(plugin, folder))
        };
        let found = caches::copy_at(&real)
            .or_else(|| marketplaces::listing(&real, None))
            .or_else(by_manifest)?;
        Some(found.spelled(folder))
    }

    /// Of several plugins that share `folder`, one that an agent loads in `project`.
    pub fn as_loaded(folder: &Path, project: &Path) -> Option<Self> {
        let real = folder.canonicalize().ok()?;
        let loaded = loaded_in(project).into_iter().find(|it| it.folder == real);
        loaded
            .map(|it| it.spelled(folder))
            .or_else(|| Installed::at(folder))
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
        if !self.has_packages() {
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

    /// This fresh pin of a plugin, with all that was granted to and withheld from one of its skills.
    pub fn absorbing(mut self, part: &Pin) -> Pin {
        let mut earlier = part.clone();
        earlier.withheld.append(&mut self.withheld);
        self.approvals.append(&mut earlier.approvals);
        let reach = self.surface.iter().chain(part.surface.iter());
        earlier.surface = BTreeSet::from_iter(reach).into_iter().collect();
        self.surface = earlier.surface.clone();
        self.ruled(&earlier, &Ruling::default())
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
