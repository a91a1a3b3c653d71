//! Says how content differs from its pin.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use skillgate_runner::Node;

use super::{Pin, file_entries};
use crate::model::sha256;
use crate::skill::Skill;

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    pub file: String,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "String")]
pub enum Change {
    Added,
    Removed,
    Content,
    LineEnds,
    ExecutableBit,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Change::Added => "added",
            Change::Removed => "removed",
            Change::Content => "changed",
            Change::LineEnds => "line ends only",
            Change::ExecutableBit => "executable bit only",
        })
    }
}

impl From<Change> for String {
    fn from(change: Change) -> Self {
        change.to_string()
    }
}

/// If only line endings differ: the line of `.gitattributes` that keeps git from converting them.
pub fn gitattributes_line(pin: &Pin, skill: &Skill, differences: &[Difference]) -> Option<String> {
    if differences.is_empty() || differences.iter().any(|it| it.change != Change::LineEnds) {
        return None;
    }
    let is_in_project = |path: &String| !path.starts_with(['~', '/']) && !path.starts_with("../");
    let folder = pin
        .path
        .clone()
        .filter(is_in_project)
        .unwrap_or(format!("**/{}", skill.name));
    // These would end the pattern, or mean something in it.
    let pattern = folder.replace([' ', '\t', '\n', '"', '#', '!', '[', '\\'], "?");
    Some(format!("{pattern}/** -text"))
}

/// Empty if the pin lists no files, as those of the Node implementation do not.
pub fn differences(pin: &Pin, skill: &Skill) -> Vec<Difference> {
    if pin.files.is_empty() {
        return Vec::new();
    }
    let entries = file_entries(skill);
    let (pinned, now) = (pin.files.unpack(), entries.unpack());
    let paths: BTreeSet<&str> = pinned.keys().chain(now.keys()).copied().collect();
    let mut differences = Vec::new();
    for path in paths {
        let change = match (pinned.get(path), now.get(path)) {
            (before, after) if before == after => continue,
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            (Some(before), Some(after)) => describe_change(before, after, &skill.files[path]),
        };
        differences.push(Difference {
            file: path.into(),
            change,
        });
    }
    differences
}

/// `before` and `after` are entries as a pin has them, and `file` is what there is now.
fn describe_change(before: &str, after: &str, file: &Node) -> Change {
    if before.trim_end_matches(" executable") == after.trim_end_matches(" executable") {
        return Change::ExecutableBit;
    }
    let hashes = file.content().map(|content| other_line_ends(content));
    if hashes.iter().flatten().any(|hash| before.starts_with(hash)) {
        Change::LineEnds
    } else {
        Change::Content
    }
}

/// The hashes of `content` with LF and with CRLF.
fn other_line_ends(content: &[u8]) -> [String; 2] {
    let mut lines: Vec<_> = content.split(|byte| *byte == b'\n').collect();
    let ended = lines.len() - 1;
    lines[..ended]
        .iter_mut()
        .for_each(|line| *line = line.strip_suffix(b"\r").unwrap_or(line));
    [&b"\n"[..], b"\r\n"].map(|end| sha256(lines.join(end)))
}
