//! The commands that either version's documentation shows.

use std::collections::{BTreeMap, BTreeSet};

use super::leaves_workspace;
use crate::exercise::TaskOrigin;
use crate::exercise::arguments::fill;
use crate::exercise::subject::Subject;
use crate::model::{listed, place};
use crate::surface::Invocation;

/// Each distinct command of either version whose script the new one has.
pub fn all<'a>(subject: &'a Subject) -> Vec<(&'a Invocation, TaskOrigin<'static>)> {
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
    let (old, new) = (
        &subject.old_reading.invocations,
        &subject.new_reading.invocations,
    );
    let (by_old, by_new, mut seen) = (promised(old), promised(new), BTreeSet::new());
    let usable = new.iter().chain(old).filter(|invocation| {
        subject.new.files.contains_key(&invocation.script)
            && !invocation
                .command
                .iter()
                .any(|word| listed("-h --help", word))
    });
    let describe = |invocation: &'a Invocation| {
        let identity = identity(invocation);
        let origin = match (by_old.contains(&identity), by_new.contains(&identity)) {
            (false, false) => TaskOrigin::WorkedOut,
            (by_old, by_new) => TaskOrigin::Documented { by_old, by_new },
        };
        // What nobody is told to run must not be what makes a skill read a secret.
        let is_wanted = !matches!(origin, TaskOrigin::WorkedOut)
            || !leaves_workspace(&identity[1.min(identity.len())..]);
        (is_wanted && seen.insert(identity)).then_some((invocation, origin))
    };
    usable.filter_map(describe).collect()
}

/// Orders commands so that the first few differ most: by subcommand or first option, new ones leading.
pub fn spread_by_subcommand(commands: &mut [&(&Invocation, TaskOrigin)]) {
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
