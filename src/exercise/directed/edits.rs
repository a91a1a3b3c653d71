//! Changes to a script's text that leave each line where it was.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use super::functions::holds_line;
use crate::surface::{Node, line_of};

/// One way through a branch: its own number, and those of the arms within it. Empty if it is not aimed at.
pub struct Arm(pub Range<u32>);

/// The top level, or a function that is aimed at.
pub struct Scope {
    /// 0 for the top level.
    pub number: usize,
    pub name: String,
    /// How many it has so far.
    pub arms: u32,
}

/// A script that a directed run can steer.
pub struct Rewritten {
    pub text: String,
    pub scopes: Vec<Scope>,
}

/// Text whose place is fixed before its content is known.
pub struct Slot(usize);

/// Insertions at one place keep their order, so a tree walk nests them properly.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, bytes: Range<usize>, text: impl Into<String>) -> Slot {
        self.0.push((bytes, text.into()));
        Slot(self.0.len() - 1)
    }

    pub fn before(&mut self, node: Node, text: impl Into<String>) -> Slot {
        self.replace(node.start_byte()..node.start_byte(), text)
    }

    pub fn after(&mut self, node: Node, text: impl Into<String>) -> Slot {
        self.replace(node.end_byte()..node.end_byte(), text)
    }

    pub fn fill(&mut self, slot: Slot, text: String) {
        self.0[slot.0].1 = text;
    }

    pub fn apply(mut self, source: &str) -> String {
        self.0.sort_by_key(|(bytes, _)| bytes.start);
        let (mut text, mut copied) = (String::new(), 0);
        for (bytes, inserted) in self.0 {
            text.extend([
                source.get(copied..bytes.start).unwrap_or_default(),
                &inserted,
            ]);
            copied = copied.max(bytes.end);
        }
        text + &source[copied..]
    }
}

impl Scope {
    pub fn new(number: usize, name: &str) -> Self {
        Scope {
            number,
            name: name.into(),
            arms: 0,
        }
    }

    /// Returns where the arm starts. It gets a number if it, or the test of its `branch`, holds one of `lines`.
    pub fn open_arm(&mut self, branch: Node, body: &[Node], lines: &BTreeSet<u32>) -> u32 {
        let first = self.arms;
        let is_aimed =
            lines.contains(&line_of(branch)) || body.iter().any(|it| holds_line(*it, lines));
        self.arms += u32::from(is_aimed);
        first
    }
}

/// As JavaScript takes it. With `#`, as the shell does.
impl fmt::Display for Arm {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Range { start, end } = self.0;
        if out.alternate() {
            write!(out, "{start}-{end}")
        } else {
            write!(out, "[{start},{end}]")
        }
    }
}
