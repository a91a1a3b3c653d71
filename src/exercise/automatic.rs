//! Runs the worked-out commands for both versions, in a world that grows by what they turn out to need.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use skillgate_runner::Ending;

use super::arguments::furnish;
use super::commands::Command;
use super::needs::World;
use super::subject::Subject;
use super::{Bench, Exercised, Trial, Version, checkout};
use crate::model::{Effect, Kind, Rule, Surface, place, text};
use crate::observe::{Setting, packages, stand_ins};
use crate::parallel;

/// No command starts after this. Counts bound the work; a command that this leaves out is a doubt.
const BACKSTOP: Duration = Duration::from_secs(120);
/// Where each round of commands starts. A round waits for the one before, to learn from it.
const FIRST_RANKS: [usize; 3] = [0, 1, 3];
pub(super) const MAX_REHEARSALS: usize = 3;
/// For one start of an MCP server, which has an SDK to load and all of its calls to get through.
pub(super) const SERVER_TIME: Duration = Duration::from_secs(40);
const IDLE_TIMEOUT: Duration = Duration::from_millis(400);

/// What the runs of one skill have in common.
pub(super) struct Session<'a> {
    pub bench: &'a Bench<'a>,
    base: World,
    /// What reading found in the new version.
    read: &'a Surface,
    /// Where each script that was renamed lies in the old version.
    former_names: BTreeMap<String, String>,
    workspace: skillgate_runner::Tree,
}

/// Returns the tasks, and the labels of those that there was no time for.
pub fn exercise(
    bench: &Bench,
    subject: &Subject,
    commands: &[Command],
) -> Result<(Vec<Exercised<'static>>, Vec<String>)> {
    let (session, started) = (Session::new(bench, subject), Instant::now());
    let (mut tasks, mut skipped) = (Vec::new(), Vec::new());
    // A script that waits for ever gets no further command.
    let mut stuck = BTreeSet::new();
    // A script's later commands start with what its earlier ones turned out to need.
    let mut equipped: BTreeMap<&str, World> = BTreeMap::new();
    let round_of = |command: &Command| FIRST_RANKS.partition_point(|rank| *rank <= command.rank);
    for round in commands.chunk_by(|one, next| round_of(one) == round_of(next)) {
        let runnable = round
            .iter()
            .filter(|it| session.can_start(it) && !stuck.contains(&it.script));
        let numbered: Vec<_> = (tasks.len()..).zip(runnable).collect();
        let done = parallel::try_map(&numbered, bench.stage.jobs, |(task, command)| {
            let world = equipped.get(command.script.as_str());
            let world = world.unwrap_or(&session.base).clone();
            session.run(*task, command, world, started.elapsed() < BACKSTOP)
        })?;
        for ((_, command), (task, world)) in numbered.into_iter().zip(done) {
            if !command.script.is_empty() {
                let known = equipped.entry(&command.script).or_default();
                known.absorb(world.equipment());
            }
            if task.new.ran_out_of_time() {
                stuck.insert(&command.script);
            } else if task.new.trials.is_empty() {
                skipped.push(task.label.clone());
            }
            tasks.push(task);
        }
    }
    Ok((tasks, skipped))
}

/// The sample checkout, with stand-ins for what the skill names and this machine lacks. It has no command yet.
pub fn usual_setting(bench: &Bench, subject: &Subject) -> Setting {
    let session = Session::new(bench, subject);
    let bare = Setting {
        workspace: session.workspace.clone(),
        idle_timeout: Some(IDLE_TIMEOUT),
        ..Setting::new(Vec::new())
    };
    session.base.dress(bench, bare)
}

impl<'a> Session<'a> {
    pub fn new(bench: &'a Bench<'a>, subject: &'a Subject) -> Self {
        Session {
            bench,
            read: &subject.new_reading.surface,
            base: World::named_by(bench, subject),
            former_names: subject.changes.former_names(),
            workspace: checkout::checkout(&bench.stage.decoys.workspace),
        }
    }

    fn can_start(&self, command: &Command) -> bool {
        let program = match command.words.iter().find(|word| !word.contains('=')) {
            Some(word) if word == "python" => "python3",
            Some(word) => word,
            None => return false,
        };
        let system = &self.bench.stage.system;
        program.starts_with(place::SKILL)
            || system.locate(program).is_some()
            || stand_ins::can_launch(system, program)
            || packages::provide(self.bench.new, program)
    }

    /// For a command that gets one try.
    pub fn setting_for(&self, command: &Command) -> Setting {
        self.base.dress(self.bench, self.furnished(command).0)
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
            idle_timeout: Some(IDLE_TIMEOUT),
            ..Setting::new(command.words[variables.len()..].to_vec())
        };
        setting.variables = variables;
        if command.starts_server {
            setting.limits.time = SERVER_TIME;
        }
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
                if let Some(before) = place::with_skill_link(word)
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

    /// Also returns what `world` grew into.
    fn run(
        &self,
        task: usize,
        command: &Command,
        mut world: World,
        has_time: bool,
    ) -> Result<(Exercised<'static>, World)> {
        let (furnished, has_samples) = self.furnished(command);
        let label = text::excerpt(
            &text::command_line(&furnished.command).replace(&format!("{}/", place::SKILL), ""),
            200,
        );
        let mut done = Exercised {
            made_up: command.is_made_up || has_samples,
            ..Exercised::new(label, command.origin)
        };
        if !has_time {
            return Ok((done, world));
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
        for rehearsals in 0.. {
            let setting = world.dress(self.bench, furnished.clone());
            let (mut grown, mut trials) = (world.clone(), Vec::new());
            for (version, trial, wanted) in self.try_both(task, &setting, &versions)? {
                grown.absorb(wanted);
                done.made_up |= !trial.hooks.stood_in.is_empty()
                    || world.served(&trial, &self.base)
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
            let is_stuck = trials.iter().any(|(_, trial)| trial.ran_out_of_time);
            if grown != world && rehearsals < MAX_REHEARSALS && !is_stuck {
                trials
                    .into_iter()
                    .for_each(|(version, trial)| done.runs(version).rehearsals.push(trial));
                (world, done.made_up) = (grown, true);
                continue;
            }
            trials
                .into_iter()
                .for_each(|(version, trial)| done.runs(version).trials.push(trial));
            let again = worth_repeating(&done, self.read, &versions);
            for (version, trial, _) in self.try_both(task, &setting, again)? {
                done.runs(version).trials.push(trial);
            }
            break;
        }
        Ok((done, world))
    }
}

/// Those of `versions` for which only a second run can tell a difference from chance.
pub(super) fn worth_repeating<'v>(
    task: &Exercised,
    read: &Surface,
    versions: &'v [Version],
) -> &'v [Version] {
    let new = task.new.trials.first();
    let Some(new) = new.filter(|new| new.ending != Ending::Stopped) else {
        return &[];
    };
    let old = task.old.trials.first();
    // A name that stands in the source was not picked by chance.
    let may_be_chance = |effect: &Effect| {
        Rule::of(effect).blocks()
            && !matches!(effect.kind, Kind::EnvRead | Kind::SandboxDenied)
            && !read.0.contains_key(effect)
            && !old.is_some_and(|old| old.surface.0.contains_key(effect))
    };
    if new.surface.real().any(may_be_chance) {
        return versions;
    }
    match old.filter(|old| old.succeeded()) {
        Some(_) if !new.succeeded() && task.origin.is_promised() => versions,
        Some(old) if !old.output.has_same_streams(&new.output) => versions,
        // Where the old version is steady, any difference is the new one's doing.
        Some(old) if new.succeeded() && old.output != new.output => &[Version::Old],
        _ => &[],
    }
}
