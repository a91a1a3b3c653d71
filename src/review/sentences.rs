//! Has the changed sentences judged: those that reading found, and those that the runs printed.

use std::collections::BTreeSet;

use crate::exercise::subject::Subject;
use crate::exercise::{Exercised, Runs, TaskOrigin};
use crate::model::Basis;
use crate::surface::Reading;
use crate::surface::prose::Passage;
use crate::wording::{self, Judgement};

/// Of each run. An agent is not handed more than this of a command's output either.
const MAX_PRINTED_BYTES: usize = 30_000;

pub fn judge(subject: &Subject, tasks: &[Exercised]) -> Judgement {
    let old = passages(
        &subject.old_reading,
        tasks.iter().map(|task| (task, &task.old)),
    );
    let new = passages(
        &subject.new_reading,
        tasks.iter().map(|task| (task, &task.new)),
    );
    wording::judge(subject.old.map(|_| &old[..]), &new)
}

fn passages<'a>(
    reading: &Reading,
    sides: impl Iterator<Item = (&'a Exercised<'a>, &'a Runs)>,
) -> Vec<Passage> {
    let (mut passages, mut seen) = (reading.passages.clone(), BTreeSet::new());
    for (task, (exercised, runs)) in sides.enumerate() {
        // What a model answers is not the skill's text.
        if matches!(exercised.origin, TaskOrigin::Prompt(_)) {
            continue;
        }
        for printed in runs.all().map(|trial| trial.output.printed()) {
            let printed = &printed[..printed.floor_char_boundary(MAX_PRINTED_BYTES)];
            if seen.insert(printed) {
                passages.extend(Passage::all_in(printed, 0, Basis::Observed { task }));
            }
        }
    }
    passages
}
