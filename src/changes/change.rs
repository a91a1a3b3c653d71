//! What happened to each file.

use std::collections::{BTreeMap, BTreeSet};

use super::hunks::{self, Hunk};
use super::{moves, substance};
use crate::skill::Skill;
use crate::skill::language::{self, Language};
use crate::surface::{Cache, Reading};

/// Lines count from 1, in the new version.
#[derive(Debug, Default)]
pub struct Change {
    /// Its path in the old version, if it was there.
    pub former: Option<String>,
    pub in_new: bool,
    /// The language in the new version, if it is a script.
    pub language: Option<Language>,
    pub same_content: bool,
    pub is_binary: bool,
    /// Empty if the file is binary, or if only its mode, its line ends or its encoding changed.
    pub hunks: Vec<Hunk>,
    /// Those that are added or altered.
    pub lines: BTreeSet<u32>,
    /// Those of them that differ in more than comments and layout.
    pub live: BTreeSet<u32>,
    /// Those before which something that matters was taken out, or which a change elsewhere gave another meaning.
    pub removals: BTreeSet<u32>,
}

/// By the path in the new version, or else in the old one.
#[derive(Debug, Default)]
pub struct Changes(pub BTreeMap<String, Change>);

impl Change {
    pub fn can_matter(&self) -> bool {
        self.is_binary && !self.same_content || !self.live.is_empty() || !self.removals.is_empty()
    }

    pub fn moved_from(&self, path: &str) -> Option<&str> {
        self.former.as_deref().filter(|former| *former != path)
    }

    fn line_up(&mut self, path: &str, before: &str, after: &str, cache: &Cache) {
        self.hunks = hunks::between(before.lines(), after.lines());
        for hunk in &self.hunks {
            self.lines.extend(hunk.after.start + 1..=hunk.after.end);
        }
        let tokens = |text| substance::tokens(path, self.language.as_ref(), text, cache);
        let found = substance::between(&tokens(before), &tokens(after));
        self.live = &found.lines & &self.lines;
        self.removals = &found.removals | &(&found.lines - &self.lines);
    }
}

impl Changes {
    /// `reading` is the new version's.
    pub fn between(old: Option<&Skill>, new: &Skill, reading: &Reading, cache: &Cache) -> Self {
        let nothing = Skill::default();
        let old = old.unwrap_or(&nothing);
        let moves = moves::find(old, new);
        let mut changes = BTreeMap::new();
        for (path, node) in &new.files {
            // What a link leads to counts under the link's name too, since that name says how it is used.
            if old.files.get(path) == Some(node) && old.content(path) == new.content(path) {
                continue;
            }
            let kept = old.files.contains_key(path).then_some(path);
            let former = kept.or(moves.get(path));
            let before = former.map_or(Some("".into()), |former| old.text(former));
            let disguised = reading.disguised.get(path).cloned();
            let mut change = Change {
                former: former.cloned(),
                in_new: true,
                language: disguised.or_else(|| language::of(new, path)),
                same_content: former.is_some_and(|former| {
                    old.hashes[former] == new.hashes[path]
                        && old.content(former) == new.content(path)
                }),
                ..Change::default()
            };
            match new.text(path) {
                _ if change.same_content => change.is_binary = before.is_none(),
                Some(after) => change.line_up(path, &before.unwrap_or_default(), &after, cache),
                None => change.is_binary = true,
            }
            changes.insert(path.clone(), change);
        }
        let moved: BTreeSet<_> = moves.values().collect();
        for path in old.files.keys() {
            if !new.files.contains_key(path) && !moved.contains(path) {
                let removed = Change {
                    former: Some(path.clone()),
                    ..Change::default()
                };
                changes.insert(path.clone(), removed);
            }
        }
        Changes(changes)
    }

    /// The old path of each file that moved.
    pub fn former_names(&self) -> BTreeMap<String, String> {
        let mut names = BTreeMap::new();
        for (path, change) in &self.0 {
            if let Some(former) = change.moved_from(path) {
                names.insert(path.clone(), former.to_owned());
            }
        }
        names
    }

    /// The scripts that are new, changed or moved.
    pub fn scripts(&self) -> impl Iterator<Item = (&str, &Language)> {
        self.0.iter().filter_map(|(path, change)| {
            let differs = change.can_matter()
                || !change.hunks.is_empty()
                || change.moved_from(path).is_some();
            Some((path.as_str(), change.language.as_ref().filter(|_| differs)?))
        })
    }
}
