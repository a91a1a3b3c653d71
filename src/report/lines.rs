//! The lines that every format shows in the same words.

use std::collections::BTreeMap;

use crate::model::account::{FileAccount, LineKind};
use crate::model::text::{count, enumerate};
use crate::review::Report;
use crate::review::outline::{PackageChange, SkillReport};

pub const DECISIONS: &str = "Decisions";
pub const PACKAGES: &str = "Package versions";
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

/// `zod 3.22.0 → 3.23.8 (npm)` for each package that an update changes.
pub fn changed_packages(skill: &SkillReport) -> Vec<String> {
    let side = |versions: &[String]| match versions {
        [] => "none".into(),
        _ => versions.join(", "),
    };
    let line = |it: &PackageChange| {
        let indirect = if it.indirect { ", indirect" } else { "" };
        format!(
            "{} {} → {} ({}{indirect})",
            it.name,
            side(&it.old),
            side(&it.new),
            it.ecosystem.scheme()
        )
    };
    let changed = skill
        .packages
        .iter()
        .filter(|it| skill.old.is_some() && it.old != it.new);
    changed.map(line).collect()
}

/// `None` if no package floats.
pub fn describe_floating(skill: &SkillReport) -> Option<String> {
    let floating = skill.packages.iter().filter(|it| it.floats);
    let names = Vec::from_iter(floating.map(|it| format!("{}@{}", it.name, it.new.join("|"))));
    let verb = match names.len() {
        0 => return None,
        1 => "floats, so the pin cannot hold its version",
        _ => "float, so the pin cannot hold their versions",
    };
    Some(format!("{} {verb}.", enumerate(names, 4)))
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
