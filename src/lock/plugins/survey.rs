//! Sorts what agents load into the units that are checked: whole plugins, and the skills outside them.

use std::path::{Path, PathBuf};

use super::coverage::Coverage;
use super::found::Installed;
use super::{recognition, roots};
use crate::lock::file::Scope;

#[derive(Default)]
pub struct Survey {
    /// Each with the name of its pin.
    pub pinned: Vec<(Installed, String)>,
    pub unpinned: Vec<Installed>,
    /// Only single skills of these are pinned, and they are checked one by one.
    pub partly_pinned: Vec<Installed>,
    /// These hold the lockfile, which can be in no pin, so their skills are checked one by one too.
    pub unpinnable: Vec<Installed>,
}

impl Survey {
    /// Of the user's plugins or the project's, as the lockfile's scope has it.
    pub fn of(coverage: Coverage) -> Self {
        let loaded = match coverage.lock.scope {
            Scope::User => recognition::of_user(),
            Scope::Project => in_project_with_pinned_copies(coverage),
        };
        let mut survey = Survey::default();
        for (found, name) in coverage.pinned(&loaded) {
            survey.pinned.push((found, name.clone()));
        }
        for found in loaded {
            if coverage.whole(&found).is_some() {
                continue;
            } else if coverage.lock.file.starts_with(&found.folder) {
                survey.unpinnable.push(found);
            } else if coverage.parts(&found).is_empty() {
                survey.unpinned.push(found);
            } else {
                survey.partly_pinned.push(found);
            }
        }
        survey
    }

    /// Those of `skills` that are no part of a plugin that is checked whole.
    pub fn outside(&self, mut skills: Vec<PathBuf>) -> Vec<PathBuf> {
        let pinned = self.pinned.iter().map(|(found, _)| found);
        let whole: Vec<&Path> = pinned.chain(&self.unpinned).map(|it| &*it.folder).collect();
        skills.retain(|skill| !whole.iter().any(|plugin| skill.starts_with(plugin)));
        skills
    }
}

/// A project may pin a copy in the user's cache, and must then see that the agent has replaced it.
fn in_project_with_pinned_copies(coverage: Coverage) -> Vec<Installed> {
    let mut loaded = recognition::in_project(&coverage.lock.project());
    let places = coverage.pins.values().filter_map(|pin| coverage.place(pin));
    let copies: Vec<_> = places.filter(|it| roots::holding(it).is_some()).collect();
    if !copies.is_empty() {
        let is_pinned = |found: &Installed| {
            let versions = found.folder.parent().filter(|_| found.cache.is_some());
            versions.is_some_and(|versions| copies.iter().any(|copy| copy.starts_with(versions)))
        };
        loaded.extend(recognition::of_user().into_iter().filter(is_pinned));
    }
    loaded
}
