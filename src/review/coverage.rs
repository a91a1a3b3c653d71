//! How well each changed script was examined, and when that is too little for a PASS.

use std::collections::{BTreeMap, BTreeSet};

use super::Options;
use crate::exercise::watched::Watched;
use crate::exercise::{Exercised, Trial};
use crate::model::{Coverage, CoverageState, text};
use crate::skill::Skill;
use crate::skill::changes::Changes;
use crate::skill::language::Language;
use crate::surface::Reading;

/// Whether each watched line ran, for the files whose lines could be followed.
pub type LinesRun = BTreeMap<String, BTreeMap<u32, bool>>;

pub struct Measure<'a> {
    pub skill: &'a Skill,
    pub changes: &'a Changes,
    pub reading: &'a Reading,
    pub watched: &'a Watched,
    pub tasks: &'a [Exercised<'a>],
    pub options: &'a Options,
}

impl Measure<'_> {
    fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.tasks.iter().flat_map(|task| task.new.all())
    }

    pub fn lines_run(&self) -> LinesRun {
        let mut lines_run = LinesRun::new();
        for (file, lines) in self.watched.iter().filter(|_| !self.tasks.is_empty()) {
            let followed: Vec<_> = self
                .trials()
                .filter_map(|trial| trial.hooks.lines.get(file))
                .collect();
            let executed: BTreeSet<_> = followed.iter().copied().flatten().collect();
            // A script that ran with no hook in its interpreter says nothing about its lines.
            if !followed.is_empty() || !self.trials().any(|trial| trial.used_files.contains(file)) {
                let ran = lines.iter().map(|(line, watch)| {
                    (
                        *line,
                        executed.contains(line) || executed.contains(&watch.statement),
                    )
                });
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
                skill: self.skill.name.clone(),
                file: file.into(),
                state,
                reason,
                changed_lines: lines.len(),
                changed_lines_run,
            }
        };
        self.changes.scripts().map(entry).collect()
    }

    /// The error says how its runs ended, if it had any.
    fn how_it_ran(&self, file: &str, lines: &BTreeMap<u32, bool>) -> Result<(), Option<String>> {
        let started = |trial: &&Trial| trial.used_files.contains(file);
        // Imports and definitions run even in a script that dies at once, so they do not speak for other changes.
        let is_action = |line: &u32| !self.watched[file][line].is_declaration;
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
        let gaps = self
            .reading
            .outlines
            .get(file)
            .into_iter()
            .flat_map(|outline| &outline.gaps);
        let in_gap = || {
            gaps.filter_map(|gap| self.changes.0[file].lines.range(gap.clone()).next())
                .next()
        };
        self.reading
            .unread
            .get(file)
            .map(ToString::to_string)
            .or_else(|| in_gap().map(|line| format!("line {line} could not be parsed")))
    }

    fn why_no_run(&self, language: &Language) -> String {
        match language {
            Language::Components => "it needs a bundler to run".into(),
            _ if !self.options.scenarios.is_empty() => "no scenario uses it".into(),
            _ => format!(
                "no run used it: {} is missing or cannot run it, or the time budget ran out",
                language.interpreter()
            ),
        }
    }

    pub fn doubts(&self, coverage: &[Coverage]) -> Vec<String> {
        let is_other = |file: &&String| {
            self.changes.0.contains_key(*file) && !coverage.iter().any(|entry| entry.file == **file)
        };
        let unread_files = self
            .reading
            .unread
            .iter()
            .filter(|(file, _)| is_other(file))
            .map(|(file, cause)| (file.as_str(), cause.to_string()));
        let unread_scripts = coverage
            .iter()
            .filter(|entry| entry.state == CoverageState::Unread)
            .map(|entry| (entry.file.as_str(), entry.reason.clone()));
        let mut doubts: Vec<_> = unread_scripts
            .chain(unread_files)
            .map(|(file, cause)| {
                format!("{file} changed, and could be neither run nor read: {cause}.")
            })
            .collect();
        let is_runnable =
            |entry: &&Coverage| self.changes.0[&entry.file].language != Some(Language::Components);
        let runnable: Vec<_> = coverage.iter().filter(is_runnable).collect();
        let missed: Vec<_> = runnable
            .iter()
            .filter(|entry| entry.state == CoverageState::Read)
            .map(|entry| format!("{} ({})", entry.file, entry.reason))
            .collect();
        let none_ran = runnable
            .iter()
            .all(|entry| entry.state != CoverageState::Ran);
        if !self.options.static_only && !missed.is_empty() && (none_ran || self.options.require_run)
        {
            let lead = if none_ran {
                "No changed script ran"
            } else {
                "Not every changed script ran, as --require-run asks"
            };
            doubts.push(format!("{lead}: {}.", text::enumerate(missed, 3)));
        }
        doubts
    }
}
