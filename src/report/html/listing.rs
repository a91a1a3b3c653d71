//! Lays out one file's diff as rows.

use std::collections::BTreeMap;

use super::words::{Edit, Line, Piece, WordDiff, rewordings};
use crate::model::Evidence;
use crate::model::account::LineKind;
use crate::review::outline::{DiffLine, FileDiff};

pub struct Listing<'a> {
    pub anchor: String,
    pub file: &'a FileDiff,
    pub rows: Vec<Row<'a>>,
    /// The first row that shows each line of the new version.
    positions: BTreeMap<u32, usize>,
}

pub struct Row<'a> {
    pub line: &'a DiffLine,
    pub change: RowChange,
    pub pieces: Line,
    /// The removed lines that it shows or rewords.
    replaces: &'a [DiffLine],
    /// The first decision that points to it, counted from 1.
    pub decision: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RowChange {
    Context,
    Skipped,
    Removed,
    Added,
    /// It shows the old wording and the new one together.
    Reworded,
}

impl<'a> Listing<'a> {
    pub fn new(file: &'a FileDiff, anchor: String) -> Self {
        let mut rows = Vec::new();
        let is_one_change = |first: &DiffLine, next: &DiffLine| {
            matches!((first.mark, next.mark), ('-', '-' | '+') | ('+', '+'))
        };
        for lines in file.lines.chunk_by(is_one_change) {
            let (old, new) = lines.split_at(lines.partition_point(|line| line.mark == '-'));
            rows.extend(match file.instructions {
                true => prose_rows(old, new),
                false => code_rows(old, new),
            });
        }
        let numbered = rows.iter().enumerate().rev();
        let kept = numbered.filter(|(_, row)| row.change != RowChange::Removed);
        let positions = kept.map(|(index, row)| (row.line.line, index)).collect();
        Listing {
            anchor,
            file,
            rows,
            positions,
        }
    }

    /// Of the row that shows the evidence's line.
    pub fn position(&self, evidence: &Evidence) -> Option<usize> {
        let is_cited = |old: &DiffLine| Some(old.line) == evidence.old_line;
        match evidence.line {
            Some(line) => self.positions.get(&line).copied(),
            None => self
                .rows
                .iter()
                .position(|row| row.replaces.iter().any(is_cited)),
        }
    }

    pub fn has_decision(&self) -> bool {
        self.rows.iter().any(|row| row.decision.is_some())
    }

    pub fn added(&self) -> usize {
        self.marked('+')
    }

    pub fn removed(&self) -> usize {
        self.marked('-')
    }

    fn marked(&self, mark: char) -> usize {
        self.file.lines.iter().filter(|it| it.mark == mark).count()
    }
}

fn texts(lines: &[DiffLine]) -> Vec<&str> {
    lines.iter().map(|line| line.text.as_str()).collect()
}

/// A reworded sentence is shown once, with the words that went beside those that came.
fn prose_rows<'a>(old: &'a [DiffLine], new: &'a [DiffLine]) -> Vec<Row<'a>> {
    let (before, after) = (texts(old), texts(new));
    let (mut rows, mut done) = (Vec::new(), (0, 0));
    for found in rewordings(&before, &after) {
        rows.extend(old[done.0..found.before.start].iter().map(Row::whole));
        rows.extend(new[done.1..found.after.start].iter().map(Row::whole));
        done = (found.before.end, found.after.end);
        let replaces = &old[found.before.clone()];
        let merged = WordDiff::new(&before[found.before], &after[found.after.clone()]).merged();
        for (line, pieces) in new[found.after].iter().zip(merged) {
            rows.push(Row {
                change: RowChange::Reworded,
                pieces,
                replaces,
                ..Row::whole(line)
            });
        }
    }
    rows.extend(old[done.0..].iter().chain(&new[done.1..]).map(Row::whole));
    rows
}

/// Layout can matter in code, so each line stays whole.
fn code_rows<'a>(old: &'a [DiffLine], new: &'a [DiffLine]) -> Vec<Row<'a>> {
    let (before, after) = (texts(old), texts(new));
    let mut rows: Vec<_> = old.iter().chain(new).map(Row::whole).collect();
    for found in rewordings(&before, &after) {
        let starts = [found.before.start, old.len() + found.after.start];
        let sides = WordDiff::new(&before[found.before], &after[found.after]).apart();
        for (start, lines) in starts.into_iter().zip(sides) {
            for (row, pieces) in rows[start..].iter_mut().zip(lines) {
                row.pieces = pieces;
            }
        }
    }
    rows
}

impl<'a> Row<'a> {
    fn whole(line: &'a DiffLine) -> Self {
        Row {
            line,
            change: match line.mark {
                '+' => RowChange::Added,
                '-' => RowChange::Removed,
                '@' => RowChange::Skipped,
                _ => RowChange::Context,
            },
            pieces: vec![Piece::new(Edit::Kept, &line.text)],
            replaces: if line.mark == '-' {
                std::slice::from_ref(line)
            } else {
                &[]
            },
            decision: None,
        }
    }

    pub fn is_gap(&self) -> bool {
        self.line.kind == Some(LineKind::Gap)
    }
}

impl RowChange {
    pub fn class(self) -> &'static str {
        ["context", "skipped", "removed", "added", "reworded"][self as usize]
    }

    pub fn sign(self) -> &'static str {
        ["", "", "−", "+", "±"][self as usize]
    }
}
