//! Goes for the changed lines that no command reached, and drives the old version alike where that shows anything new.

mod aims;
mod credit;
mod edits;
mod functions;
mod guards;
mod javascript;
mod script;
mod shell;

use std::collections::BTreeSet;

use anyhow::Result;

use self::script::Script;
use super::automatic::Session;
use super::commands::Command;
use super::subject::Subject;
use super::watched::Reported;
use super::{Bench, Exercised, TaskOrigin, Trial, Version};
use crate::model::{Effect, Surface};
use crate::parallel;
use crate::skill::language::{self, Language};
use crate::surface::Cache;

/// For each version.
const MAX_SCRIPTS: usize = 40;

struct Director<'a> {
    session: Session<'a>,
    subject: &'a Subject<'a>,
    commands: &'a [Command],
    earlier: &'a [Exercised<'a>],
}

/// One task for each script that was driven. They are numbered after `earlier`, which came of `commands`.
pub fn exercise(
    bench: &Bench,
    subject: &Subject,
    commands: &[Command],
    earlier: &[Exercised],
) -> Result<Vec<Exercised<'static>>> {
    let director = Director {
        session: Session::new(bench, subject),
        subject,
        commands,
        earlier,
    };
    let aims = aims::worth_reaching(subject);
    let numbered: Vec<_> = (earlier.len()..).zip(&aims).take(MAX_SCRIPTS).collect();
    let mut tasks = parallel::try_map(&numbered, bench.stage.jobs, |(task, (file, lines))| {
        director.drive(Version::New, *task, file, |script| {
            director.reach(script, lines)
        })
    })?;

    let counterparts = director.counterparts(&tasks);
    let numbered: Vec<_> = (earlier.len() + tasks.len()..)
        .zip(&counterparts)
        .take(MAX_SCRIPTS)
        .collect();
    tasks.extend(parallel::try_map(
        &numbered,
        bench.stage.jobs,
        |(task, file)| {
            director.drive(Version::Old, *task, file, |script| {
                script.direct(&(1..=script.parsed.text.lines().count() as u32).collect())
            })
        },
    )?);
    Ok(tasks)
}

impl Director<'_> {
    fn drive(
        &self,
        version: Version,
        task: usize,
        file: &str,
        work: impl Fn(&Script) -> Result<Vec<Trial>>,
    ) -> Result<Exercised<'static>> {
        let mut done = Exercised::new(format!("{file}, directed"), TaskOrigin::Directed);
        let (bench, cache) = (self.session.bench, Cache::default());
        let skill = bench.skill(version);
        let can_run = |it: &Language| {
            !matches!(it, Language::Components | Language::PowerShell)
                && bench.stage.system.locate(it.interpreter()).is_some()
        };
        if let Some((language, text)) = language::of(skill, file)
            .filter(can_run)
            .zip(skill.text(file))
            && let Ok(parsed) = cache.script(&language, &text)
        {
            let script = Script {
                session: &self.session,
                version,
                task,
                file,
                language: &language,
                parsed: &parsed,
            };
            done.runs(version).trials = work(&script)?;
        }
        Ok(done)
    }

    fn reach(&self, script: &Script, lines: &BTreeSet<u32>) -> Result<Vec<Trial>> {
        let mut left = lines.clone();
        self.strike_off(
            script,
            &mut left,
            self.earlier.iter().flat_map(|task| task.new.all()),
        );
        let mut trials = match self.commands.iter().find(|it| it.script == script.file) {
            Some(usual) => script.unlock(usual, &left)?,
            None => Vec::new(),
        };
        self.strike_off(script, &mut left, trials.iter());
        if !left.is_empty() {
            trials.extend(script.direct(&left)?);
        }
        Ok(trials)
    }

    /// Keeps the lines of which `trials` may have left something out.
    fn strike_off<'t>(
        &self,
        script: &Script,
        lines: &mut BTreeSet<u32>,
        trials: impl Iterator<Item = &'t Trial>,
    ) {
        let reported = Reported::by(trials, script.file, &self.subject.watched);
        let root = script.parsed.tree.root_node();
        lines.retain(|line| !reported.ran(*line) || functions::can_hide_call(root, *line));
    }

    /// The old scripts that may do what only the new version's directed runs have shown so far.
    fn counterparts(&self, tasks: &[Exercised]) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        let Some(old) = self.subject.old else {
            return files;
        };
        let old_runs = self.earlier.iter().flat_map(|task| task.old.all());
        let known: Vec<&Surface> = old_runs
            .map(|trial| &trial.surface)
            .chain([&self.subject.old_reading.surface])
            .collect();
        let is_known = |effect: &Effect| {
            known
                .iter()
                .flat_map(|it| it.real())
                .any(|old| old.covers(effect))
        };
        let mut has_news = false;
        for (effect, support) in tasks
            .iter()
            .flat_map(|task| task.new.all())
            .flat_map(|trial| trial.surface.iter())
        {
            // What reading found is weighed against the old source, whatever a run shows.
            let was_read = self
                .subject
                .new_reading
                .surface
                .real()
                .any(|read| read == effect);
            if !is_known(effect) && !was_read {
                has_news = true;
                files.extend(support.evidence.iter().filter_map(|it| it.file.clone()));
            }
        }
        if has_news {
            files.extend(
                self.subject
                    .changes
                    .0
                    .values()
                    .filter_map(|change| change.former.clone()),
            );
        }
        files.retain(|file| {
            old.files.contains_key(file) && self.subject.old_reading.outlines.contains_key(file)
        });
        files
    }
}
