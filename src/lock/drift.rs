//! Says how content differs from its pin.

use std::collections::BTreeSet;

use serde::Serialize;
use skillgate_runner::Node;

use super::{Pin, file_entries};
use crate::model::sha256;
use crate::skill::Skill;

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    pub file: String,
    /// `added`, `removed`, `changed`, `line ends only` or `executable bit only`.
    pub change: &'static str,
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
            (None, _) => "added",
            (_, None) => "removed",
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
fn describe_change(before: &str, after: &str, file: &Node) -> &'static str {
    if before.trim_end_matches(" executable") == after.trim_end_matches(" executable") {
        return "executable bit only";
    }
    let hashes = file.content().map(|content| other_line_ends(content));
    if hashes.iter().flatten().any(|hash| before.starts_with(hash)) {
        "line ends only"
    } else {
        "changed"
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
