//! Finds the restrictions that an update drops or widens.

use std::collections::BTreeSet;

use crate::model::names::tool_covers;
use crate::model::restriction::{Limit, Restricted, Restriction, Restrictions};
use crate::model::text::excerpt;
use crate::model::{Basis, Effect, Evidence, Finding, Kind, Rule, Surface, Target, file_name};

const MAX_LABEL_CHARACTERS: usize = 200;
/// Later entries of a list cover only themselves.
const MAX_PATTERNS: usize = 64;

pub fn lifted(old: &Restrictions, new: &Restrictions, skill: &str, digest: &str) -> Vec<Finding> {
    let mut gained = Surface::default();
    for (subject, before) in old {
        let Some(after) = successor(subject, old, new) else {
            continue;
        };
        for (key, earlier) in &before.keys {
            let later = after.keys.get(key);
            let key = if *subject == earlier.file {
                format!("{subject}: {key}")
            } else {
                key.clone()
            };
            for how in loosenings(&earlier.limit, later.map(|it| &it.limit)) {
                let label = excerpt(&format!("{key} {how}"), MAX_LABEL_CHARACTERS);
                let effect = Effect::with(Kind::AgentGrant, Target::Lifted(label));
                gained.add(effect, Basis::Source, evidence(earlier, later));
            }
        }
    }
    let finding = |(effect, support)| Finding {
        blocking: true,
        ..Finding::new(skill, digest, effect, support, Rule::of(effect))
    };
    gained.iter().map(finding).collect()
}

/// What became of `subject`, which may have moved to another folder. `None` if it is gone.
fn successor<'a>(
    subject: &str,
    old: &Restrictions,
    new: &'a Restrictions,
) -> Option<&'a Restricted> {
    let is_moved = |other: &str| file_name(other) == file_name(subject) && !old.contains_key(other);
    new.get(subject)
        .or_else(|| Some(new.iter().find(|(other, _)| is_moved(other))?.1))
}

fn loosenings(before: &Limit, after: Option<&Limit>) -> Vec<String> {
    match (before, after) {
        (Limit::Bans(old), None) if old.is_empty() => Vec::new(),
        (Limit::Present(old), Some(Limit::Present(new))) if new >= old => Vec::new(),
        (Limit::Bans(old), Some(Limit::Bans(new))) => beyond(old, new)
            .map(|entry| format!("no longer has {entry}"))
            .collect(),
        (Limit::Only(old), Some(Limit::Only(new))) => beyond(new, old)
            .map(|entry| format!("now takes {entry}"))
            .collect(),
        _ => vec!["no longer restricts".into()],
    }
}

/// Those of `entries` that none of `others` takes in.
fn beyond<'a>(entries: &'a [String], others: &'a [String]) -> impl Iterator<Item = &'a String> {
    let exact: BTreeSet<_> = others.iter().collect();
    let is_covered = move |entry: &String| {
        exact.contains(entry)
            || others
                .iter()
                .take(MAX_PATTERNS)
                .any(|other| tool_covers(other, entry))
    };
    entries.iter().filter(move |entry| !is_covered(entry))
}

fn evidence(earlier: &Restriction, later: Option<&Restriction>) -> Evidence {
    let detail = format!(
        "the old version restricted it at {}:{}",
        earlier.file, earlier.line
    );
    match later {
        Some(later) => Evidence::at(&later.file, later.line, detail),
        None => Evidence::removed_at(&earlier.file, earlier.line, detail),
    }
}
