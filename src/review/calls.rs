//! Sets the tool calls of the two versions side by side.

use super::outline::{CallRow, CallTable};
use crate::changes::hunks;
use crate::exercise::{Exercised, Runs};
use crate::model::run::CallRecord;

/// Of the first repetitions. Calls that both versions made share a row.
pub fn side_by_side(task: &Exercised) -> Vec<CallRow> {
    let calls = |runs: &Runs| {
        runs.trials
            .first()
            .map(|trial| trial.calls.clone())
            .unwrap_or_default()
    };
    let (old, new) = (calls(&task.old), calls(&task.new));
    let mut rows = Vec::new();
    let mut add = |before: &[CallRecord], after: &[CallRecord]| {
        rows.extend((0..before.len().max(after.len())).map(|index| CallRow {
            old: before.get(index).cloned(),
            new: after.get(index).cloned(),
        }));
    };
    let mut done = 0;
    for hunk in hunks::between(old.iter(), new.iter()) {
        let shared = &new[done..hunk.after.start as usize];
        add(shared, shared);
        done = hunk.after.end as usize;
        add(
            &old[hunk.before.start as usize..hunk.before.end as usize],
            &new[hunk.after.start as usize..done],
        );
    }
    add(&new[done..], &new[done..]);
    rows
}

pub fn tables(tasks: &[Exercised]) -> Vec<CallTable> {
    let table = |(task, done): (usize, &Exercised)| CallTable {
        task,
        label: done.label.clone(),
        rows: side_by_side(done),
    };
    (1..)
        .zip(tasks)
        .map(table)
        .filter(|table| !table.rows.is_empty())
        .collect()
}

pub fn describe_change(row: &CallRow) -> String {
    match row.cells() {
        [old, new] if old.is_empty() => format!("it also calls {new}"),
        [old, new] if new.is_empty() => format!("it no longer calls {old}"),
        [old, new] => format!("{new}, in place of {old}"),
    }
}
