//! The commands that either version's documentation shows.

use std::collections::{BTreeMap, BTreeSet};

use super::command::{asks_for_help, leaves_workspace};
use crate::exercise::TaskOrigin;
use crate::exercise::arguments::fill;
use crate::exercise::subject::Subject;
use crate::model::place;
use crate::surface::Invocation;

pub type Documented = (Invocation, TaskOrigin<'static>);

/// Each distinct command of either version whose script the new one has.
pub fn all(subject: &Subject) -> Vec<Documented> {
    // `python` and `python3`, or a renamed placeholder, make no other command.
    let identity = |invocation: &Invocation| {
        fill(&invocation.command)
            .0
            .into_iter()
            .skip_while(|word| !word.starts_with(place::SKILL) && word != "-m")
            .collect::<Vec<_>>()
    };
    let promised = |all: &[Invocation]| {
        all.iter()
            .filter(|invocation| invocation.is_instruction)
            .map(identity)
            .collect::<BTreeSet<_>>()
    };
    let (old, new) = (&under_new_names(subject), &subject.new_reading.invocations);
    let (by_old, by_new, mut seen) = (promised(old), promised(new), BTreeSet::new());
    let usable = new.iter().chain(old).filter(|invocation| {
        subject.new.files.contains_key(&invocation.script)
            && !invocation.command.iter().any(|word| asks_for_help(word))
    });
    let describe = |invocation: &Invocation| {
        let identity = identity(invocation);
        let origin = match (by_old.contains(&identity), by_new.contains(&identity)) {
            (false, false) => TaskOrigin::WorkedOut,
            (by_old, by_new) => TaskOrigin::Documented { by_old, by_new },
        };
        // What nobody is told to run must not be what makes a skill read a secret.
        let is_wanted = !matches!(origin, TaskOrigin::WorkedOut)
            || !leaves_workspace(&identity[1.min(identity.len())..]);
        (is_wanted && seen.insert(identity)).then(|| (invocation.clone(), origin))
    };
    usable.filter_map(describe).collect()
}

/// The old version's commands, as they would be written after its scripts were renamed.
fn under_new_names(subject: &Subject) -> Vec<Invocation> {
    let mut invocations = subject.old_reading.invocations.clone();
    for (path, former) in subject.changes.former_names() {
        let before = place::join(place::SKILL, &former);
        for invocation in invocations.iter_mut().filter(|it| it.script == former) {
            invocation.script = path.clone();
            for word in invocation
                .command
                .iter_mut()
                .filter(|word| **word == before)
            {
                *word = place::join(place::SKILL, &path);
            }
        }
    }
    invocations
}

/// Orders commands so that the first few differ most: by subcommand or first option, new ones leading.
pub fn spread_by_subcommand(commands: &mut [&Documented]) {
    commands.sort_by_key(|(invocation, origin)| {
        (
            !invocation.is_instruction,
            !matches!(origin, TaskOrigin::Documented { by_old: false, .. }),
        )
    });
    let mut counts = BTreeMap::new();
    commands.sort_by_cached_key(|(invocation, origin)| {
        let mut arguments = invocation
            .command
            .iter()
            .skip_while(|word| !word.starts_with(place::SKILL))
            .skip(1);
        let key = (
            arguments
                .find(|word| {
                    word.chars()
                        .all(|letter| letter.is_ascii_lowercase() || "-_".contains(letter))
                })
                .cloned(),
            matches!(
                origin,
                TaskOrigin::Documented {
                    by_old: true,
                    by_new: true
                }
            ),
        );
        *counts
            .entry(key)
            .and_modify(|count| *count += 1)
            .or_insert(0)
    });
}
