//! Says what the verdict on one skill rests on.

use super::options::Options;
use super::outline::{Cached, SkillReport};
use crate::exercise::subject::Subject;
use crate::exercise::{Exercised, TaskOrigin};
use crate::model::text::{count, enumerate};
use crate::model::{Coverage, CoverageState};

pub fn of_cache(cached: &Cached) -> String {
    let what = match &cached.reviewed_at {
        Some(time) => format!("This review of {time:.10}"),
        None => count(cached.runs, "run"),
    };
    format!("{what} came from the cache; --no-cache takes nothing from it.")
}

/// The first is about reading, and there always is one.
pub fn grounds(
    subject: &Subject,
    tasks: &[Exercised],
    coverage: &[Coverage],
    skill: &SkillReport,
    options: &Options,
) -> Vec<String> {
    let files = count(subject.new.files.len(), "file");
    let mut grounds = vec![match (subject.old, subject.changes.0.len()) {
        (None, _) => format!("A reading of its {files}."),
        (Some(_), 0) => format!("Both versions have the same {files}, byte for byte."),
        (Some(_), changed) => format!("A reading of both versions: {files}, {changed} changed."),
    }];
    grounds.extend(super::packages::ground(subject.old, subject.new));
    if options.static_only {
        grounds.push("Nothing was run (--static).".into());
    } else if tasks.is_empty() && !subject.changes.0.is_empty() {
        grounds.push("There was nothing to run.".into());
    }
    let (directed, tasks): (Vec<_>, Vec<_>) = tasks
        .iter()
        .partition(|task| matches!(task.origin, TaskOrigin::Directed));
    let (prompts, tasks): (Vec<_>, Vec<_>) = tasks
        .into_iter()
        .partition(|task| matches!(task.origin, TaskOrigin::Prompt(_)));
    if let Some((model, first)) = options.model.as_ref().zip(prompts.first()) {
        grounds.push(format!(
            "{} at {} carried out {}, {} for each version.",
            model.name,
            model.endpoint.authority,
            count(prompts.len(), "prompt"),
            count(first.new.trials.len(), "time")
        ));
    }
    let runs: usize = tasks
        .iter()
        .map(|task| task.old.all().count() + task.new.all().count())
        .sum();
    let scenarios: Vec<_> = tasks
        .iter()
        .filter(|task| matches!(task.origin, TaskOrigin::Scenario(_)))
        .collect();
    if !scenarios.is_empty() {
        let names = enumerate(scenarios.iter().map(|task| format!("“{}”", task.label)), 3);
        grounds.push(format!(
            "{} of {} ({names}), traced in fresh sandboxes.",
            count(runs, "run"),
            count(scenarios.len(), "scenario")
        ));
    } else if runs > 0 {
        grounds.push(format!(
            "{} of {}, traced in fresh sandboxes.",
            count(runs, "run"),
            count(
                tasks
                    .iter()
                    .filter(|task| !task.new.trials.is_empty())
                    .count(),
                "command"
            )
        ));
    }
    let directed: usize = directed
        .iter()
        .map(|task| task.old.trials.len() + task.new.trials.len())
        .sum();
    if directed > 0 {
        grounds.push(format!(
            "{} toward lines that no command reached.",
            count(directed, "directed run")
        ));
    }
    if runs + directed + prompts.len() > 0 && !coverage.is_empty() {
        let ran = coverage
            .iter()
            .filter(|entry| entry.state == CoverageState::Ran)
            .count();
        let (lines, lines_run) = coverage.iter().fold((0, 0), |(all, run), entry| {
            (all + entry.changed_lines, run + entry.changed_lines_run)
        });
        let (script, line) = match subject.old {
            Some(_) => ("changed script", "changed line"),
            None => ("script", "line"),
        };
        let detail = if lines > 0 {
            format!("; {lines_run} of {} ran", count(lines, line))
        } else {
            String::new()
        };
        let scripts = count(coverage.len(), script);
        grounds.push(format!("{ran} of {scripts} ran{detail}."));
    }
    if !skill.stand_ins.is_empty() {
        grounds.push(format!(
            "Stand-ins for what is not installed: {}.",
            enumerate(&skill.stand_ins, 12)
        ));
    }
    grounds
}
