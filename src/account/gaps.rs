//! Finds what reading left open in the new version, and whether the old version had the same.

use std::collections::{BTreeMap, BTreeSet};

use super::data::Known;
use crate::changes::{Change, Changes};
use crate::model::Opacity;
use crate::model::account::Cause;
use crate::skill::header::Header;
use crate::skill::{Skill, language};
use crate::surface::{OpaqueSite, Reading};

pub struct FoundGap {
    pub line: u32,
    /// The changed lines that it takes in.
    pub lines: BTreeSet<u32>,
    pub cause: Cause,
    pub is_new: bool,
    /// Whether running its line accounts for it. Nothing makes up for a file that could not be read.
    pub closes_by_running: bool,
}

/// By file.
pub type Gaps = BTreeMap<String, Vec<FoundGap>>;

pub struct Finder<'a> {
    pub old: Option<&'a Skill>,
    pub new: &'a Skill,
    pub old_reading: &'a Reading,
    pub new_reading: &'a Reading,
    pub changes: &'a Changes,
}

impl Finder<'_> {
    pub fn find(&self) -> Gaps {
        let old_gaps = self.old_reading.gaps.values().flatten();
        let old_gaps: BTreeSet<&str> = old_gaps.map(|gap| gap.identity.as_str()).collect();
        let known = self
            .old
            .map(|old| Known::new(old, self.old_reading, self.new_reading));
        let lookalikes = self.opaque_lookalikes();
        let (unchanged, mut gaps) = (Change::default(), Gaps::new());
        for path in self.new.files.keys() {
            let change = self.changes.0.get(path).unwrap_or(&unchanged);
            let mut found = Vec::new();
            if let Some(cause) = self.why_unread(path) {
                found.extend(self.whole_file(path, change, cause));
            } else {
                found.extend(self.single_lines(path, change, &old_gaps));
                found.extend(self.unparsed(path, change));
                let here = lookalikes.iter().filter(|site| site.file == *path);
                found.extend(here.map(|site| {
                    certain(site.line, Cause::Unknown("the code that it runs".into()))
                }));
                // With no old version, no host is new, and `assess` lets an ordinary one pass.
                if let Some(known) = known.as_ref().filter(|_| !change.live.is_empty()) {
                    let unfollowed = known.unfollowed(self.new, path, change);
                    found.extend(
                        unfollowed
                            .into_iter()
                            .map(|(line, cause)| certain(line, cause)),
                    );
                }
            }
            if !found.is_empty() {
                found.sort_by_key(|gap| gap.line);
                gaps.insert(path.clone(), found);
            }
        }
        if let Some(path) = self.lost_instructions() {
            gaps.insert(path.into(), vec![certain(1, Cause::LostInstructions)]);
        }
        gaps
    }

    /// New opaque code whose short hash is that of other code in the old version, so that it makes no finding.
    fn opaque_lookalikes(&self) -> Vec<&OpaqueSite> {
        let old = &self.old_reading.opaque;
        let taken: BTreeSet<_> = old.values().map(|site| &site.content).collect();
        let new = self.new_reading.opaque.iter();
        new.filter(|(exact, site)| !old.contains_key(*exact) && taken.contains(&site.content))
            .map(|(_, site)| site)
            .collect()
    }

    fn why_unread(&self, path: &str) -> Option<Cause> {
        match language::vendored_package(path) {
            Some(_) => Some(Cause::Opaque(Opacity::Vendored)),
            None => self.new_reading.unread.get(path).cloned(),
        }
    }

    fn whole_file(&self, path: &str, change: &Change, cause: Cause) -> Option<FoundGap> {
        let former = change.former.as_deref().unwrap_or(path);
        let was_unread =
            self.old_reading.unread.contains_key(former) || matches!(cause, Cause::Opaque(_));
        if was_unread && !change.can_matter() {
            return None;
        }
        let (line, cause) = match (change.live.first(), change.removals.first()) {
            (Some(line), _) => (*line, cause),
            (None, Some(line)) if was_unread && !matches!(cause, Cause::Opaque(_)) => {
                (*line, Cause::Removal)
            }
            _ => (1, cause),
        };
        Some(FoundGap {
            lines: if change.is_binary {
                [1].into()
            } else {
                change.live.clone()
            },
            ..certain(line, cause)
        })
    }

    /// A gap is new if the old version had none like it, even where it lies on a line that did not change.
    fn single_lines(
        &self,
        path: &str,
        change: &Change,
        old_gaps: &BTreeSet<&str>,
    ) -> Vec<FoundGap> {
        let outline = self.new_reading.outlines.get(path);
        let mut found = Vec::new();
        for gap in self.new_reading.gaps.get(path).into_iter().flatten() {
            let extent = outline.map_or(vec![gap.line], |outline| outline.own_lines(gap.line));
            let lines: BTreeSet<_> = extent
                .into_iter()
                .filter(|line| change.live.contains(line))
                .collect();
            let is_new = !old_gaps.contains(gap.identity.as_str());
            if is_new || !lines.is_empty() {
                found.push(FoundGap {
                    line: gap.line,
                    lines,
                    cause: gap.cause.clone(),
                    is_new,
                    closes_by_running: true,
                });
            }
        }
        found
    }

    fn unparsed(&self, path: &str, change: &Change) -> Vec<FoundGap> {
        let outline = self.new_reading.outlines.get(path);
        let mut lines = BTreeSet::new();
        for stretch in outline.into_iter().flat_map(|outline| &outline.gaps) {
            lines.extend(change.live.range(stretch.clone()));
            lines.extend(change.removals.range(stretch.clone()));
        }
        let gap = |line| FoundGap {
            closes_by_running: true,
            ..certain(line, Cause::Syntax)
        };
        lines.into_iter().map(gap).collect()
    }

    /// The path of the instructions, if the old version had some and the new one has none.
    fn lost_instructions(&self) -> Option<&str> {
        let has_instructions = |skill: &Skill| {
            let text = skill.main_file().and_then(|file| skill.text(file));
            text.is_some_and(|text| !text[Header::parse(&text).body_start..].trim().is_empty())
        };
        let old = self.old.filter(|old| has_instructions(old))?;
        let path = self.new.main_file().or(old.main_file())?;
        let only_moved = self
            .changes
            .0
            .iter()
            .any(|(new_path, change)| change.moved_from(new_path) == Some(path));
        let is_lost = !has_instructions(self.new) && !self.new_reading.unread.contains_key(path);
        (is_lost && !only_moved).then_some(path)
    }
}

/// A new gap on one line, which no run closes.
fn certain(line: u32, cause: Cause) -> FoundGap {
    FoundGap {
        line,
        lines: [line].into(),
        cause,
        is_new: true,
        closes_by_running: false,
    }
}
