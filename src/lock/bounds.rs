//! Decides where a lockfile may have files written. It can come from someone else, so its paths are not trusted.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use skillgate_catalogue::Words;
use skillgate_catalogue::layout::LAYOUT;

use super::file::{LockPath, Scope, resolve_links};
use super::installed;
use crate::host;
use crate::skill::folder::holds_skill;

impl LockPath {
    /// The real folder that a pin's `path` names, if a skill may be placed there, replaced or removed. Every command
    /// that writes where a pin says must ask here.
    pub fn writable(&self, portable: &str) -> Result<PathBuf> {
        let check = || -> Result<PathBuf> {
            let folder = resolve_links(&self.resolve(portable))?;
            self.ensure_within_bounds(&folder)?;
            ensure_fit_for_skill(&folder)?;
            Ok(folder)
        };
        check().with_context(|| self.refusal(portable))
    }

    /// Where a link that a pin lists may be made or removed: directly in an agent's folder of skills.
    pub fn writable_link(&self, portable: &str) -> Result<PathBuf> {
        let check = || -> Result<PathBuf> {
            let path = self.resolve(portable);
            let (parent, name) = path
                .parent()
                .zip(path.file_name())
                .context("it has no name")?;
            let parent = resolve_links(parent)?;
            let link = parent.join(name);
            self.ensure_within_bounds(&link)?;
            let mut known = installed::skill_folders(self).into_iter();
            ensure!(
                installed::is_load_folder(&parent)
                    || known.any(|it| resolve_links(&it).is_ok_and(|it| it == parent)),
                "it is not in an agent's folder of skills; correct the pin's links"
            );
            Ok(link)
        };
        check().with_context(|| self.refusal(portable))
    }

    fn refusal(&self, portable: &str) -> String {
        format!(
            "{portable} was left alone, though {} names it",
            self.file.display()
        )
    }

    pub(super) fn ensure_within_bounds(&self, path: &Path) -> Result<()> {
        let roots = self.writable_roots(path);
        let holds_root = |root: &PathBuf| root.starts_with(path);
        ensure!(
            !self.file.starts_with(path) && !roots.iter().any(holds_root),
            "it is not a skill's own folder; correct the pin's path"
        );
        let Some(inner) = roots.iter().find_map(|root| path.strip_prefix(root).ok()) else {
            bail!(match self.scope {
                Scope::Project =>
                    "it lies outside the project; correct the pin's path, or keep the skill with --user",
                Scope::User => "it lies outside the agents' folders; correct the pin's path",
            });
        };
        ensure!(
            !inner.iter().any(|name| name.eq_ignore_ascii_case(".git")),
            "it lies in .git; correct the pin's path"
        );
        Ok(())
    }

    /// The folders beneath which this lockfile may have `path` written.
    fn writable_roots(&self, path: &Path) -> Vec<PathBuf> {
        let mut roots = Vec::from_iter(self.project_elsewhere());
        match self.scope {
            Scope::Project => roots.push(self.folder().into()),
            Scope::User => {
                let own = installed::user_folders();
                roots.extend(own.iter().filter_map(|it| resolve_links(it).ok()));
                let loaded = path.ancestors().filter(|it| installed::is_load_folder(it));
                roots.extend(loaded.map(PathBuf::from));
            }
        }
        roots
    }

    /// The working folder, where it is the project of a lockfile that is kept outside it.
    fn project_elsewhere(&self) -> Option<PathBuf> {
        let project = self.project();
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let holds_home = home.is_some_and(|home| home.starts_with(&project));
        let is_anothers = self.scope == Scope::Project
            && host::checkout_of(self.folder()).is_some_and(|top| !project.starts_with(top));
        (project != self.folder() && !holds_home && !is_anothers).then_some(project)
    }
}

fn ensure_fit_for_skill(folder: &Path) -> Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    let is_hidden = folder
        .file_name()
        .is_none_or(|name| name.as_encoded_bytes().starts_with(b"."));
    // Beside an agent's folder of skills lie its commands, hooks and workflows.
    let mut skill_folders = LAYOUT.skills.project.iter().map(Path::new);
    let is_agents_own = skill_folders.any(|known| {
        known
            .parent()
            .is_some_and(|top| top != Path::new("") && parent.ends_with(top))
    });
    let is_vacant = !folder.exists() || host::is_empty_folder(folder);
    // A skill that has lost its SKILL.md is known by where it lies.
    let is_damaged_skill = folder.is_dir()
        && installed::is_load_folder(parent)
        && installed::find([folder.into()].into_iter()).is_empty();
    ensure!(
        !is_agents_own
            && (is_skill_or_plugin(folder) || !is_hidden && (is_vacant || is_damaged_skill)),
        "it is not a skill's own folder; move what is there away, or correct the pin's path"
    );
    ensure!(
        !host::is_checkout(folder),
        "it is a git checkout; use git there, then `skillgate accept`"
    );
    Ok(())
}

fn is_skill_or_plugin(folder: &Path) -> bool {
    let has = |marks: &Words| marks.any(|mark| folder.join(mark).exists());
    // Any part of a project may have a `.mcp.json` of its own.
    let is_among_plugins = folder.iter().any(|name| name == "plugins");
    holds_skill(folder)
        || has(&LAYOUT.plugins.manifests)
        || is_among_plugins && has(&LAYOUT.plugins.markers)
}
