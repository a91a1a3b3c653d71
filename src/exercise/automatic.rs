//! Runs the worked-out commands for both versions, in a world that grows by what they turn out to need.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use skillgate_runner::{Ending, Limits};

use super::arguments::furnish;
use super::commands::Command;
use super::needs::World;
use super::subject::Subject;
use super::{Bench, Exercised, Trial, Version, checkout};
use crate::model::{Effect, Kind, Rule, place, text};
use crate::observe::Setting;
use crate::parallel;

/// No command starts after the first, and none runs past the second.
const TIME_BUDGET: Duration = Duration::from_secs(12);
const DEADLINE: Duration = Duration::from_secs(24);
/// Past this, only a script's first two commands are started.
const TIME_FOR_EXTRAS: Duration = Duration::from_secs(4);
const MAX_REHEARSALS: usize = 3;
const IDLE_SERVER_TIMEOUT: Duration = Duration::from_millis(400);

struct Session<'a> {
    bench: &'a Bench<'a>,
    base: World,
    /// Where each script that was renamed lies in the old version.
    former_names: BTreeMap<String, String>,
    workspace: skillgate_runner::Tree,
    started: Instant,
}

/// Returns the tasks that ran, and how many commands the time budget left out.
pub fn exercise(
    bench: &Bench,
    subject: &Subject,
    commands: &[Command],
) -> Result<(Vec<Exercised<'static>>, usize)> {
    let session = Session::new(bench, subject);
    let runnable = commands.iter().filter(|command| {
        command
            .words
            .iter()
            .find(|word| !word.contains('='))
            .is_some_and(|program| session.can_start(program))
    });
    let numbered: Vec<_> = runnable.enumerate().collect();
    let tasks = parallel::try_map(&numbered, bench.stage.jobs, |(task, command)| {
        session.run(*task, command)
    })?;
    let skipped = tasks
        .iter()
        .filter(|task| task.new.trials.is_empty())
        .count();
    Ok((tasks, skipped))
}

/// The sample checkout, with stand-ins for what the skill names and this machine lacks. It has no command yet.
pub fn usual_setting(bench: &Bench, subject: &Subject) -> Setting {
    let session = Session::new(bench, subject);
    let bare = Setting {
        workspace: session.workspace.clone(),
        idle_server_timeout: Some(IDLE_SERVER_TIMEOUT),
        ..Setting::new(Vec::new())
    };
    session.base.dress(bench, bare)
}

impl<'a> Session<'a> {
    fn new(bench: &'a Bench<'a>, subject: &Subject) -> Self {
        Session {
            bench,
            base: World::named_by(bench, subject),
            former_names: subject.changes.former_names(),
            workspace: checkout::checkout(&bench.stage.decoys.workspace),
            started: Instant::now(),
        }
    }

    fn can_start(&self, program: &str) -> bool {
        program.starts_with(place::SKILL)
            || self
                .bench
                .stage
                .system
                .locate(if program == "python" {
                    "python3"
                } else {
                    program
                })
                .is_some()
    }

    /// The command with its inputs, and whether any was made up.
    fn furnished(&self, command: &Command) -> (Setting, bool) {
        let assignments = command.words.iter().map_while(|word| word.split_once('='));
        let variables: BTreeMap<_, _> = assignments
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        let mut setting = Setting {
            stdin: command.stdin.clone(),
            workspace: self.workspace.clone(),
            idle_server_timeout: Some(IDLE_SERVER_TIMEOUT),
            ..Setting::new(command.words[variables.len()..].to_vec())
        };
        setting.variables = variables;
        let has_samples = !command.script.is_empty()
            && furnish(&mut setting.command, &mut setting.workspace, self.bench.new);
        for word in setting
            .command
            .iter_mut()
            .filter(|word| word.starts_with("~/"))
        {
            word.replace_range(..1, place::HOME);
        }
        (setting, has_samples)
    }

    /// Both versions at once, each with what it lacked.
    fn try_both(
        &self,
        task: usize,
        setting: &Setting,
        versions: &[Version],
    ) -> Result<Vec<(Version, Trial, World)>> {
        let attempt = |version: &Version| {
            let mut own = setting.clone();
            for word in own.command.iter_mut().filter(|_| *version == Version::Old) {
                if let Some(before) = word
                    .strip_prefix("/skill/")
                    .and_then(|script| self.former_names.get(script))
                {
                    *word = place::join(place::SKILL, before);
                }
            }
            let (trial, outcome) = self.bench.try_out(*version, task, &own)?;
            let wanted = World::wanted_by(self.bench, &trial, &outcome, setting);
            Ok((*version, trial, wanted))
        };
        parallel::try_map(versions, versions.len(), attempt)
    }

    /// Whether a full run could still end in time. A run that the deadline cut short would look like a change.
    fn has_time(&self, estimate: Duration) -> bool {
        self.started.elapsed() + estimate * 2 < DEADLINE
    }

    fn run(&self, task: usize, command: &Command) -> Result<Exercised<'static>> {
        let (furnished, has_samples) = self.furnished(command);
        let label = text::excerpt(
            &text::command_line(&furnished.command).replace("/skill/", ""),
            200,
        );
        let mut done = Exercised {
            made_up: command.is_made_up || has_samples,
            ..Exercised::new(label, command.origin)
        };
        if self.started.elapsed()
            > if command.rank < 2 {
                TIME_BUDGET
            } else {
                TIME_FOR_EXTRAS
            }
        {
            return Ok(done);
        }
        let is_in = |version: &&Version| {
            command.script.is_empty()
                || self.former_names.contains_key(&command.script)
                || self
                    .bench
                    .skill(**version)
                    .files
                    .contains_key(&command.script)
        };
        let versions: Vec<_> = self
            .bench
            .versions()
            .iter()
            .filter(is_in)
            .copied()
            .collect();
        let mut world = self.base.clone();
        for rehearsals in 0.. {
            let (setting, began) = (world.dress(self.bench, furnished.clone()), Instant::now());
            let (mut grown, mut trials) = (world.clone(), Vec::new());
            for (version, trial, wanted) in self.try_both(task, &setting, &versions)? {
                grown.absorb(wanted);
                done.made_up |= !trial.hooks.stood_in.is_empty()
                    || trial
                        .surface
                        .real()
                        .any(|effect| effect.kind == Kind::NetEgress);
                trials.push((version, trial));
            }
            // A task that both versions promise must not be excused for breaking.
            if grown == world
                && !(command.origin.is_promised()
                    && trials.iter().any(|(_, trial)| trial.succeeded()))
            {
                trials
                    .iter()
                    .filter(|(_, trial)| !trial.succeeded())
                    .for_each(|(_, trial)| grown.yield_to(&trial.complaint));
            }
            let took = began.elapsed().min(Limits::default().time);
            if grown != world && rehearsals < MAX_REHEARSALS && self.has_time(took) {
                trials
                    .into_iter()
                    .for_each(|(version, trial)| done.runs(version).rehearsals.push(trial));
                (world, done.made_up) = (grown, true);
                continue;
            }
            trials
                .into_iter()
                .for_each(|(version, trial)| done.runs(version).trials.push(trial));
            if could_be_chance(&done) && self.has_time(took) {
                self.try_both(task, &setting, &versions)?
                    .into_iter()
                    .for_each(|(version, trial, _)| done.runs(version).trials.push(trial));
            }
            break;
        }
        Ok(done)
    }
}

/// Whether the versions differ in a way that only a second run can tell from chance.
fn could_be_chance(task: &Exercised) -> bool {
    let Some(new) = task.new.trials.first() else {
        return false;
    };
    let old = task.old.trials.first();
    let is_new = |effect: &&Effect| {
        Rule::of(effect).blocks() && !old.is_some_and(|old| old.surface.0.contains_key(effect))
    };
    let has_new_name = new
        .surface
        .real()
        .filter(is_new)
        .any(|effect| !matches!(effect.kind, Kind::EnvRead | Kind::SandboxDenied));
    new.ending != Ending::Stopped
        && (has_new_name
            || old.is_some_and(|old| {
                old.succeeded()
                    && (old.output != new.output || task.origin.is_promised() && !new.succeeded())
            }))
}
