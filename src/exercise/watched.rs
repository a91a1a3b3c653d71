//! Which lines a run is to report on: those that changed or have a gap, and that hold a statement.

use std::collections::{BTreeMap, BTreeSet};

use super::trial::Trial;
use crate::account::Gaps;
use crate::changes::Changes;
use crate::skill::Skill;
use crate::surface::{Outline, Reading, Role};

#[derive(Clone, Copy, Debug)]
pub struct WatchedLine {
    /// Where its statement starts. Interpreters report one line or the other.
    pub statement: u32,
    pub is_declaration: bool,
}

/// By file, then by line.
pub type Watched = BTreeMap<String, BTreeMap<u32, WatchedLine>>;

/// What some runs reported of one file.
pub struct Reported<'a> {
    watched: Option<&'a BTreeMap<u32, WatchedLine>>,
    lines: BTreeSet<u32>,
    /// Whether a hook followed the file in any of them.
    pub was_followed: bool,
}

impl<'a> Reported<'a> {
    pub fn by<'t>(
        trials: impl IntoIterator<Item = &'t Trial>,
        file: &str,
        watched: &'a Watched,
    ) -> Self {
        let mut reported = Reported {
            watched: watched.get(file),
            lines: BTreeSet::new(),
            was_followed: false,
        };
        for lines in trials.into_iter().filter_map(|it| it.hooks.lines.get(file)) {
            reported.lines.extend(lines);
            reported.was_followed = true;
        }
        reported
    }

    pub fn ran(&self, line: u32) -> bool {
        let watch = self.watched.and_then(|it| it.get(&line));
        self.lines.contains(&line) || watch.is_some_and(|it| self.lines.contains(&it.statement))
    }

    /// Whether `line` was watched, and did not run.
    pub fn missed(&self, line: u32) -> bool {
        self.watched.is_some_and(|it| it.contains_key(&line)) && !self.ran(line)
    }
}

pub fn watched_lines(skill: &Skill, changes: &Changes, gaps: &Gaps, reading: &Reading) -> Watched {
    let mut wanted: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for (file, _) in changes.scripts() {
        wanted.insert(file, changes.0[file].live.clone());
    }
    for (file, found) in gaps {
        for gap in found.iter().filter(|gap| gap.closes_by_running) {
            wanted.entry(file).or_default().insert(gap.line);
        }
    }
    let mut watched = Watched::new();
    for (file, lines) in wanted {
        let Some((outline, text)) = reading.outlines.get(file).zip(skill.text(file)) else {
            continue;
        };
        let watched = watched.entry(file.into()).or_default();
        for (line, text) in (1..).zip(text.lines()) {
            if lines.contains(&line) && holds_code(text) {
                watched.extend(watch(outline, line).map(|it| (line, it)));
            }
        }
    }
    watched
}

/// No interpreter reports a line that only opens or closes a block.
fn holds_code(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
        && !matches!(
            line.trim(),
            "fi" | "done" | "esac" | "else" | "else:" | "then" | "do" | "try:" | "finally:"
        )
}

fn watch(outline: &Outline, line: u32) -> Option<WatchedLine> {
    // Where the grammar failed, only the line's own report counts.
    if outline.gaps.iter().any(|gap| gap.contains(&line)) {
        return Some(WatchedLine {
            statement: line,
            is_declaration: false,
        });
    }
    let owner = outline
        .statement_at(line)
        .filter(|it| it.role != Role::Remark)?;
    Some(WatchedLine {
        statement: *owner.lines.start(),
        is_declaration: owner.role == Role::Declaration,
    })
}
