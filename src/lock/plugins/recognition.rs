//! Finds the plugins that agents load, and tells which plugin a folder is.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::found::{Installed, manifest_name};
use super::{caches, marketplaces, roots};
use crate::host;
use crate::lock::Pin;
use crate::skill::plugin::{self, Plugin};
use crate::skill::{Skill, folder};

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
    roots::holding(folder).is_some() || loaded_in(project).iter().any(is_listed_here)
}

/// Claude Code loads a folder with a manifest as a plugin. One with a `SKILL.md` too is whole as a skill already.
fn among_skills(home: &Path) -> Vec<Installed> {
    let is_plugin = |it: &PathBuf| it.join(".claude-plugin").is_dir() && !folder::holds_skill(it);
    let folders = host::paths_in(home.join("skills")).filter(is_plugin);
    let real = folders.filter_map(|folder| folder.canonicalize().ok());
    real.filter_map(|folder| Installed::at(&folder)).collect()
}

impl Installed {
    /// The copy in a cache that `path` lies in.
    pub fn copy_around(path: &Path) -> Option<Self> {
        path.ancestors().find_map(caches::copy_at)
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
            .or_else(|| caches::linked_copy_at(&real))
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
        let found = caches::copy_at(&real)
            .or_else(|| marketplaces::listing(&real, Some(plugin)))
            .or_else(|| caches::linked_copy_at(&real));
        found.map_or_else(
            || Installed::unlisted(plugin.clone(), folder),
            |found| found.spelled(folder),
        )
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
}
