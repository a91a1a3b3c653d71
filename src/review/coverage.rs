//! How far each changed script ran, and when that is less than was asked for.

use std::collections::BTreeMap;

use super::options::Options;
use crate::account::LinesRun;
use crate::exercise::subject::Subject;
use crate::exercise::watched::Reported;
use crate::exercise::{Exercised, TaskOrigin, Trial};
use crate::model::account::Cause;
use crate::model::{Coverage, CoverageState, text};
use crate::skill::language::Language;

pub struct Measure<'a> {
    pub subject: &'a Subject<'a>,
    pub tasks: &'a [Exercised<'a>],
    pub options: &'a Options,
    /// A line that ran on made-up values may not have done what it does on real ones.
    pub with_directed: bool,
}

impl Measure<'_> {
    fn trials(&self) -> impl Iterator<Item = &Trial> {
        let counts =
            |task: &&Exercised| self.with_directed || !matches!(task.origin, TaskOrigin::Directed);
        self.tasks
            .iter()
            .filter(counts)
            .flat_map(|task| task.new.all())
    }

    pub fn lines_run(&self) -> LinesRun {
        let mut lines_run = LinesRun::new();
        for (file, lines) in self
            .subject
            .watched
            .iter()
            .filter(|_| !self.tasks.is_empty())
        {
            let reported = Reported::by(self.trials(), file, &self.subject.watched);
            // A script that ran with no hook in its interpreter says nothing about its lines.
            if reported.was_followed || !self.trials().any(|trial| trial.used_files.contains(file))
            {
                let ran = lines.keys().map(|line| (*line, reported.ran(*line)));
                lines_run.insert(file.clone(), ran.collect());
            }
        }
        lines_run
    }

    pub fn coverage(&self, lines_run: &LinesRun) -> Vec<Coverage> {
        let entry = |(file, language): (&str, &Language)| {
            let lines = lines_run.get(file).cloned().unwrap_or_default();
            let changed_lines_run = lines.values().filter(|ran| **ran).count();
            let (state, reason) = match (self.how_it_ran(file, &lines), self.why_unread(file)) {
                (Ok(_), _) if !lines.is_empty() => (
                    CoverageState::Ran,
                    format!(
                        "{changed_lines_run} of {} ran",
                        text::count(lines.len(), "changed line")
                    ),
                ),
                (Ok(()), _) => (
                    CoverageState::Ran,
                    "it was part of a run that succeeded".into(),
                ),
                (Err(_), None) if self.options.static_only => {
                    (CoverageState::Read, "nothing was run (--static)".into())
                }
                (Err(None), None) => (CoverageState::Read, self.why_no_run(language)),
                (Err(Some(failure)), None) => (CoverageState::Read, failure),
                (Err(_), Some(cause)) => (CoverageState::Unread, cause),
            };
            Coverage {
                skill: self.subject.new.name.clone(),
                file: file.into(),
                state,
                reason,
                changed_lines: lines.len(),
                changed_lines_run,
            }
        };
        self.subject.changes.scripts().map(entry).collect()
    }

    /// The error says how its runs ended, if it had any.
    fn how_it_ran(&self, file: &str, lines: &BTreeMap<u32, bool>) -> Result<(), Option<String>> {
        let started = |trial: &&Trial| trial.used_files.contains(file);
        // Imports and definitions run even in a script that dies at once, so they do not speak for other changes.
        let is_action = |line: &u32| !self.subject.watched[file][line].is_declaration;
        let has_actions = lines.keys().any(is_action);
        let did_something = lines
            .iter()
            .any(|(line, ran)| *ran && (is_action(line) || !has_actions));
        if did_something
            || self
                .trials()
                .filter(started)
                .any(|trial| trial.succeeded() && !trial.only_printed_usage)
        {
            return Ok(());
        }
        let describe = |trial: &Trial| {
            if trial.only_printed_usage {
                "it only printed its usage".into()
            } else {
                format!("its run {}", trial.failure())
            }
        };
        Err(self
            .trials()
            .filter(started)
            .min_by_key(|trial| trial.only_printed_usage)
            .map(describe))
    }

    fn why_unread(&self, file: &str) -> Option<String> {
        if let Some(cause) = self.subject.new_reading.unread.get(file) {
            return Some(cause.to_string());
        }
        let gap = self
            .subject
            .gaps
            .get(file)?
            .iter()
            .find(|gap| gap.cause == Cause::Syntax)?;
        Some(format!("line {} could not be parsed", gap.line))
    }

    fn why_no_run(&self, language: &Language) -> String {
        match language {
            Language::Components => "it needs a bundler to run".into(),
            _ if !self.options.scenarios.is_empty() => "no scenario uses it".into(),
            _ => format!(
                "no run used it: {} is missing or cannot run it",
                language.interpreter()
            ),
        }
    }

    /// Reading is enough for a PASS, unless a scenario or `--require-run` asks for runs.
    pub fn doubt(&self, coverage: &[Coverage]) -> Option<String> {
        let (mut missed, mut any_ran) = (Vec::new(), false);
        for entry in coverage {
            let change = &self.subject.changes.0[&entry.file];
            if entry.state == CoverageState::Ran {
                any_ran = true;
            } else if change.language != Some(Language::Components) {
                missed.push(format!("{} ({})", entry.file, entry.reason));
            }
        }
        let lead = match self.options {
            _ if missed.is_empty() || self.options.static_only => return None,
            options if !any_ran && (options.require_run || !options.scenarios.is_empty()) => {
                "No changed script ran"
            }
            options if options.require_run => "Not every changed script ran, as --require-run asks",
            _ => return None,
        };
        Some(format!("{lead}: {}.", text::enumerate(missed, 3)))
    }
}
