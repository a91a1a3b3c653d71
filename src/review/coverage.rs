//! How well each changed script was examined, and when that is too little for a PASS.

use super::Options;
use crate::exercise::{Exercised, Trial};
use crate::model::{Coverage, CoverageState, text};
use crate::skill::Skill;
use crate::skill::changes::Changes;

pub fn measure(skill: &Skill, changes: &Changes, tasks: &[Exercised]) -> Vec<Coverage> {
    let entry = |(file, _): (&str, _)| {
        let trials: Vec<&Trial> =
            tasks.iter().flat_map(|task| task.new.all()).filter(|trial| trial.used_files.contains(file)).collect();
        let (state, reason) = match trials.last() {
            _ if trials.iter().any(|trial| trial.succeeded() && !trial.only_printed_usage) => {
                (CoverageState::Ran, "it was part of a run that succeeded".into())
            }
            Some(trial) => (CoverageState::Unread, format!("its run {}", trial.failure())),
            None => (CoverageState::Unread, "no run used it".into()),
        };
        Coverage { skill: skill.name.clone(), file: file.into(), state, reason, changed_lines: 0, changed_lines_run: 0 }
    };
    changes.scripts().map(entry).collect()
}

pub fn doubts(coverage: &[Coverage], options: &Options) -> Vec<String> {
    let missed: Vec<_> = coverage.iter().filter(|entry| entry.state != CoverageState::Ran).collect();
    let matters = !missed.is_empty() && (options.require_run || missed.len() == coverage.len());
    let reasons = missed.iter().map(|entry| format!("{} ({})", entry.file, entry.reason));
    matters.then(|| format!("Changed scripts did not run: {}.", text::enumerate(reasons, 3))).into_iter().collect()
}
