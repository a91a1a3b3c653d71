//! Checks that all that agents load from a project has a pin, and goes by its own name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::books::{Book, Entry};
use super::outline::{Gate, Notice, Objection};
use super::rules::Rules;
use crate::lock::installed::{self, Shortcut, Walk};
use crate::lock::plugins;
use crate::skill::folder::{holds_skill, name_of};
use crate::source::base::Base;

/// The pins of all lockfiles, and what they are judged by.
pub struct Loaded<'a> {
    pub base: &'a Base,
    pub rules: &'a Rules,
    pub changed: &'a BTreeSet<PathBuf>,
    pub now: &'a [Entry<'a>],
    pub before: &'a [Entry<'a>],
}

impl Loaded<'_> {
    pub fn check(&self, book: &Book, gate: &mut Gate) -> Result<()> {
        let had_pins = !book.before.skills.is_empty() || !book.before.servers.is_empty();
        if had_pins && !book.exists {
            gate.object(&self.shown(&book.lock.file), Objection::LockfileDeleted);
        }
        let Walk {
            skills,
            mut shortcuts,
        } = installed::walk_project(book.lock.folder());
        self.check_unpinned(book, skills, gate)?;
        shortcuts.sort_by(|left, right| left.path.cmp(&right.path));
        shortcuts
            .iter()
            .try_for_each(|it| self.check_link(it, gate))
    }

    /// What the base had without a pin is compared as in a project with no lockfile. Nothing else may lack one.
    fn check_unpinned(
        &self,
        book: &Book,
        mut loaded: BTreeSet<PathBuf>,
        gate: &mut Gate,
    ) -> Result<()> {
        let (now, before, start) = (self.now, self.before, &self.base.start);
        for plugin in plugins::in_project(book.lock.folder()) {
            // A plugin whose skills are pinned one by one is verified by those.
            let mut pinned = now.iter().flat_map(|it| &it.folder);
            if !pinned.any(|it| it.starts_with(&plugin.folder)) {
                loaded.retain(|skill| !skill.starts_with(&plugin.folder));
                loaded.insert(plugin.folder);
            }
        }
        let own = before.iter().filter(|it| std::ptr::eq(it.book, book));
        let left = own.filter_map(|it| it.folder.clone());
        loaded.extend(left.filter(|it| it.starts_with(&start.top) && holds_skill(it)));
        let is_unpinned = |it: &&PathBuf| {
            !now.iter().any(|entry| entry.holds(it)) && !self.rules.exempts(&name_of(it))
        };
        for folder in loaded.iter().filter(is_unpinned) {
            let is_new =
                || anyhow::Ok(is_in_agents_folder(folder) && start.content(folder)?.is_none());
            if before.iter().any(|it| it.holds(folder)) || is_new()? {
                gate.object(&self.shown(folder), Objection::Unpinned);
            } else {
                gate.note(&self.shown(folder), Notice::StillUnpinned);
            }
        }
        Ok(())
    }

    /// A new link that no pin lists is held to the rule for those that one does.
    fn check_link(&self, Shortcut { path, target }: &Shortcut, gate: &mut Gate) -> Result<()> {
        let parent = path.parent().and_then(|it| it.canonicalize().ok());
        let is_pinned_content =
            parent.is_some_and(|it| self.now.iter().any(|entry| entry.holds(&it)));
        if is_pinned_content || !is_in_agents_folder(path) || !self.is_new(path, target)? {
            return Ok(());
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let has_own_name = target.ends_with(&*name)
            || self
                .now
                .iter()
                .any(|it| it.name == name && it.holds(target));
        for entry in self.now {
            let is_listed = || {
                entry
                    .pin
                    .links
                    .contains(&entry.book.lock.portable_link(path))
            };
            let leads_to_it =
                entry.holds(target) || entry.folder.iter().any(|it| it.starts_with(target));
            if !leads_to_it || is_listed() {
                continue;
            }
            let link = self.shown(path);
            if entry.holds(target) && !has_own_name && !self.rules.exempts(&name) {
                gate.object(&entry.subject(), Objection::Alias { link });
            } else {
                gate.note(&entry.subject(), Notice::Linked { links: vec![link] });
            }
        }
        Ok(())
    }

    /// The base cannot follow a link out of what is committed, so such a one is new only if the change touches it.
    fn is_new(&self, link: &Path, target: &Path) -> Result<bool> {
        let before = self.base.start.real_path(link)?;
        let is_touched = || link.ancestors().any(|it| self.changed.contains(it));
        Ok(before != target && (before != link || is_touched()))
    }

    fn shown(&self, path: &Path) -> String {
        let inner = path.strip_prefix(&self.base.start.top).unwrap_or(path);
        inner.display().to_string()
    }
}

/// A bare `skills` is as often a folder of the project's own sources.
fn is_in_agents_folder(path: &Path) -> bool {
    path.ancestors().any(installed::is_load_folder)
}
