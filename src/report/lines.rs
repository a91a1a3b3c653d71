//! The lines that every format shows in the same words.

use std::collections::BTreeMap;

use crate::model::account::{FileAccount, LineKind};
use crate::model::text::count;
use crate::review::Report;

pub const DECISIONS: &str = "Decisions";
pub const OTHER_REACH: &str = "Other reach";

/// `None` if nothing changed.
pub fn describe_account(files: &[FileAccount]) -> Option<String> {
    if files.is_empty() {
        return None;
    }
    let mut lines = BTreeMap::new();
    for (kind, number) in files.iter().flat_map(|file| &file.lines) {
        *lines.entry(*kind).or_default() += number;
    }
    let total = count(lines.values().sum(), "changed line");
    let kinds = if lines.is_empty() {
        String::new()
    } else {
        format!(" ({})", tally(&lines))
    };
    let gaps = match files.iter().map(|file| file.gaps.len()).sum() {
        0 => "no gap".into(),
        gaps => count(gaps, "gap"),
    };
    Some(format!(
        "Account: {total} in {}{kinds}, {gaps}.",
        count(files.len(), "file")
    ))
}

/// `3 inert, 12 ran, 1 in a gap`.
pub fn tally(lines: &BTreeMap<LineKind, usize>) -> String {
    let mut parts = Vec::new();
    for kind in LineKind::ALL {
        match lines.get(&kind) {
            Some(number) if kind == LineKind::Gap => parts.push(format!("{number} in a gap")),
            Some(number) => parts.push(format!("{number} {}", kind.name())),
            None => {}
        }
    }
    parts.join(", ")
}

pub fn describe_isolation(report: &Report) -> Option<String> {
    let isolation = &report.isolation;
    let guest = isolation
        .guest
        .as_ref()
        .map(|host| format!(", in the guest {host}"));
    Some(format!(
        "Isolation: namespaces, Landlock ABI {}, seccomp, limits by {}{}.",
        isolation.landlock_abi?,
        isolation.limits.as_ref()?,
        guest.unwrap_or_default()
    ))
}
