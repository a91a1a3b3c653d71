//! Picks the lines that directed runs go for.

use std::collections::{BTreeMap, BTreeSet};

use crate::exercise::subject::Subject;

/// By file.
pub type Lines = BTreeMap<String, BTreeSet<u32>>;

/// Changed lines, the places of removals, and the lines where reading found a new target that it could not name.
pub fn worth_reaching(subject: &Subject) -> Lines {
    let mut lines = Lines::new();
    for (file, watched) in subject.watched.iter() {
        let own = lines.entry(file.clone()).or_default();
        own.extend(watched.keys());
        own.extend(
            subject
                .changes
                .0
                .get(file)
                .into_iter()
                .flat_map(|change| &change.removals),
        );
    }
    for (effect, support) in subject.new_reading.surface.iter() {
        if effect.is_definite() || subject.old_reading.surface.0.contains_key(effect) {
            continue;
        }
        for evidence in &support.evidence {
            if let Some((file, line)) = evidence.file.clone().zip(evidence.line) {
                lines.entry(file).or_default().insert(line);
            }
        }
    }
    lines
        .retain(|file, lines| subject.new_reading.outlines.contains_key(file) && !lines.is_empty());
    lines
}
