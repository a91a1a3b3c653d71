//! Says how content differs from its pin.

use std::collections::BTreeSet;

use serde::Serialize;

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
    let now = file_entries(skill);
    let paths: BTreeSet<_> = pin
        .files
        .keys()
        .chain(now.keys())
        .filter(|path| !pin.files.is_empty() && pin.files.get(*path) != now.get(*path))
        .collect();
    let describe = |path: &String| {
        let change = match (pin.files.get(path), now.get(path)) {
            (None, _) => "added",
            (_, None) => "removed",
            (Some(pinned), Some(found))
                if pinned.trim_end_matches(" executable")
                    == found.trim_end_matches(" executable") =>
            {
                "executable bit only"
            }
            (Some(pinned), _)
                if skill.files[path].content().is_some_and(|content| {
                    other_line_ends(content)
                        .iter()
                        .any(|hash| pinned.starts_with(hash))
                }) =>
            {
                "line ends only"
            }
            _ => "changed",
        };
        Difference {
            file: path.clone(),
            change,
        }
    };
    paths.into_iter().map(describe).collect()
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
