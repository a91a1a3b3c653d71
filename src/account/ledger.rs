//! Settles the kind of each changed line, once the runs are known.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_catalogue::languages::Role;

use super::gaps::{FoundGap, Gaps};
use crate::changes::{Change, Changes};
use crate::model::account::{Cause, FileAccount, GapEntry, LineKind};
use crate::model::text::{count, excerpt};
use crate::skill::language;
use crate::surface::Reading;

const MAX_GAPS_PER_FILE: usize = 50;
const MAX_REASON_CHARACTERS: usize = 240;

/// Whether each watched line ran, for the files whose lines could be followed.
pub type LinesRun = BTreeMap<String, BTreeMap<u32, bool>>;

pub struct Account<'a> {
    /// By file, then by line. A file without lines has a line 1.
    kinds: BTreeMap<&'a str, BTreeMap<u32, LineKind>>,
    /// Those that no run closed.
    gaps: BTreeMap<&'a str, Vec<&'a FoundGap>>,
}

impl<'a> Account<'a> {
    /// Each line's kind if there were no gap.
    pub fn of(changes: &'a Changes, reading: &Reading, lines_run: &LinesRun) -> Self {
        let mut account = Account {
            kinds: BTreeMap::new(),
            gaps: BTreeMap::new(),
        };
        for (path, change) in &changes.0 {
            let kind = |line| match claimed(reading, path, change, line) {
                LineKind::Read if ran(lines_run, path, line) => LineKind::Ran,
                kind => kind,
            };
            let kinds = lines_of(change).into_iter().map(|line| (line, kind(line)));
            account.kinds.insert(path, kinds.collect());
        }
        account
    }

    /// `closing` are the runs that can make up for reading.
    pub fn add_gaps(&mut self, gaps: &'a Gaps, closing: &LinesRun) {
        for (path, found) in gaps {
            for gap in found {
                if gap.closes_by_running && ran(closing, path, gap.line) {
                    continue;
                }
                let kinds = self.kinds.entry(path).or_default();
                kinds.extend(gap.lines.iter().map(|line| (*line, LineKind::Gap)));
                self.gaps.entry(path).or_default().push(gap);
            }
        }
    }

    pub fn kind(&self, path: &str, line: u32) -> Option<LineKind> {
        self.kinds.get(path)?.get(&line).copied()
    }

    pub fn entries(&self, skill: &str) -> Vec<FileAccount> {
        let mut entries = Vec::new();
        for (path, kinds) in &self.kinds {
            let mut lines = BTreeMap::new();
            for kind in kinds.values() {
                *lines.entry(*kind).or_default() += 1;
            }
            let mut gaps: Vec<_> = self
                .gaps
                .get(path)
                .into_iter()
                .flatten()
                .map(|gap| entry(gap))
                .collect();
            gaps.dedup();
            gaps.sort_by_key(|gap| !gap.new);
            gaps.truncate(MAX_GAPS_PER_FILE);
            entries.push(FileAccount {
                skill: skill.into(),
                file: (*path).into(),
                lines,
                gaps,
            });
        }
        entries
    }

    /// One sentence for each file with a new gap. Opaque code is a finding, and is decided as one.
    pub fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        for (path, gaps) in &self.gaps {
            let is_doubt = |gap: &&&FoundGap| gap.is_new && !matches!(gap.cause, Cause::Opaque(_));
            let mut new = gaps.iter().filter(is_doubt);
            let Some(first) = new.next() else { continue };
            let more = match new.count() {
                0 => String::new(),
                more => format!(" The file has {}.", count(more, "more gap")),
            };
            let GapEntry { line, reason, .. } = entry(first);
            doubts.push(format!("{path}:{line} is a gap: {reason}.{more}"));
        }
        doubts
    }
}

fn ran(lines_run: &LinesRun, path: &str, line: u32) -> bool {
    lines_run.get(path).and_then(|it| it.get(&line)) == Some(&true)
}

fn entry(gap: &FoundGap) -> GapEntry {
    GapEntry {
        line: gap.line.max(1),
        reason: excerpt(&gap.cause.to_string(), MAX_REASON_CHARACTERS),
        cause: gap.cause.id().into(),
        new: gap.is_new,
    }
}

fn lines_of(change: &Change) -> BTreeSet<u32> {
    if change.in_new && change.hunks.is_empty() {
        [1].into()
    } else {
        change.lines.clone()
    }
}

/// What reading alone makes of a line that has no gap.
fn claimed(reading: &Reading, path: &str, change: &Change, line: u32) -> LineKind {
    let can_matter = change.live.contains(&line) || change.is_binary && !change.same_content;
    if !can_matter {
        return LineKind::Inert;
    }
    let claims = reading
        .claims
        .get(path)
        .filter(|_| change.language.is_none());
    let claim = claims.and_then(|claims| claims.lines.get(&line).copied().or(claims.whole));
    let is_prose = language::described(path).is_some_and(|it| it.role == Role::Prose);
    match claim {
        Some(kind) => kind,
        None if is_prose && !reading.followed.contains(path) => LineKind::Prose,
        None => LineKind::Read,
    }
}
