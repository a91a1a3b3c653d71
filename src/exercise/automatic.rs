//! Runs the worked-out commands for both versions, in a world that grows by what they turn out to need.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use skillgate_runner::{Access, Action, Ending, Limits, Outcome};

use super::arguments::{furnish, value_for};
use super::commands::Command;
use super::subject::Subject;
use super::{Bench, Exercised, TaskOrigin, Trial, Version, checkout, samples};
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind, Rule, extension, file_name, folder_of, listed, names, text};
use crate::observe::{Setting, hooks};
use crate::parallel;

/// No command starts after the first, and none runs past the second.
const TIME_BUDGET: Duration = Duration::from_secs(12);
const DEADLINE: Duration = Duration::from_secs(24);
/// Past this, only a script's first two commands are started.
const TIME_FOR_EXTRAS: Duration = Duration::from_secs(4);
const MAX_REHEARSALS: usize = 3;
const IDLE_SERVER_TIMEOUT: Duration = Duration::from_millis(400);
/// With no index to reach, these would only retry and fail.
const INSTALLERS: &str = "pip pip3 pipx uv uvx poetry pipenv conda npm npx pnpm yarn brew apt apt-get sudo";

/// What is made up for one command, beyond its inputs.
#[derive(Clone, Default, PartialEq)]
struct World {
    programs: BTreeSet<String>,
    variables: BTreeSet<String>,
    files: BTreeSet<String>,
}

struct Session<'a> {
    bench: &'a Bench<'a>,
    base: World,
    /// Where each script that was renamed lies in the old version.
    former_names: BTreeMap<String, String>,
    workspace: skillgate_runner::Tree,
    started: Instant,
}

/// Returns the tasks that ran, and how many commands the time budget left out.
pub fn exercise(bench: &Bench, subject: &Subject, commands: &[Command]) -> Result<(Vec<Exercised<'static>>, usize)> {
    let session = Session::new(bench, subject);
    let runnable = commands.iter().filter(|command| {
        command.words.iter().find(|word| !word.contains('=')).is_some_and(|program| session.can_start(program))
    });
    let numbered: Vec<_> = runnable.enumerate().collect();
    let tasks = parallel::try_map(&numbered, bench.stage.jobs, |(task, command)| session.run(*task, command))?;
    let skipped = tasks.iter().filter(|task| task.new.trials.is_empty()).count();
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
    session.dress(bare, &session.base)
}

impl<'a> Session<'a> {
    fn new(bench: &'a Bench<'a>, subject: &Subject) -> Self {
        let effects = || subject.old_reading.surface.real().chain(subject.new_reading.surface.real());
        let named = |kind| {
            effects()
                .filter(move |effect| effect.kind == kind && is_plain_name(&effect.target))
                .map(|effect| effect.target.clone())
        };
        let interpreters: Vec<_> = subject.changes.scripts().map(|(_, language)| language.interpreter()).collect();
        let is_missing = |program: &String| {
            bench.stage.system.locate(program).is_none()
                && !listed("python python3 node bash", program)
                && !interpreters.contains(&program.as_str())
        };
        let base = World {
            programs: named(Kind::ProcExec)
                .filter(is_missing)
                .chain(INSTALLERS.split_whitespace().map(Into::into))
                .collect(),
            variables: named(Kind::EnvRead).filter(|name| names::is_credential_variable(name)).collect(),
            files: BTreeSet::new(),
        };
        Session {
            bench,
            base,
            former_names: subject.changes.former_names(),
            workspace: checkout::checkout(&bench.stage.decoys.workspace),
            started: Instant::now(),
        }
    }

    fn can_start(&self, program: &str) -> bool {
        program.starts_with(place::SKILL)
            || self.bench.stage.system.locate(if program == "python" { "python3" } else { program }).is_some()
    }

    /// The command with its inputs, and whether any was made up.
    fn furnished(&self, command: &Command) -> (Setting, bool) {
        let assignments = command.words.iter().map_while(|word| word.split_once('='));
        let variables: BTreeMap<_, _> = assignments.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let mut setting = Setting {
            stdin: command.stdin.clone(),
            workspace: self.workspace.clone(),
            idle_server_timeout: Some(IDLE_SERVER_TIMEOUT),
            ..Setting::new(command.words[variables.len()..].to_vec())
        };
        setting.variables = variables;
        let has_samples =
            !command.script.is_empty() && furnish(&mut setting.command, &mut setting.workspace, self.bench.new);
        for word in setting.command.iter_mut().filter(|word| word.starts_with("~/")) {
            word.replace_range(..1, place::HOME);
        }
        (setting, has_samples)
    }

    fn dress(&self, mut setting: Setting, world: &World) -> Setting {
        for name in &world.variables {
            let value = match value_for(name, "") {
                _ if names::is_credential_variable(name) && !name.ends_with("_URL") => {
                    self.bench.stage.decoys.marker(name)
                }
                path if path.ends_with('/') || samples::is_known_extension(&extension(&path)) => {
                    format!("{}/{path}", place::WORKSPACE)
                }
                value => value,
            };
            if !self.bench.stage.decoys.variables.contains_key(name) {
                setting.variables.entry(name.clone()).or_insert(value);
            }
        }
        for path in &world.files {
            match extension(path).as_str() {
                "" => samples::put_folder(&mut setting.workspace, path),
                _ => samples::put(&mut setting.workspace, path, samples::file(path, self.bench.new)),
            }
        }
        let skills: Vec<_> = self.bench.versions().iter().map(|version| self.bench.skill(*version)).collect();
        hooks::install_stand_ins(&mut setting, &skills, &world.programs);
        setting
    }

    /// Both versions at once, each with what it lacked.
    fn try_both(&self, task: usize, setting: &Setting, versions: &[Version]) -> Result<Vec<(Version, Trial, World)>> {
        let attempt = |version: &Version| {
            let mut own = setting.clone();
            for word in own.command.iter_mut().filter(|_| *version == Version::Old) {
                if let Some(before) = word.strip_prefix("/skill/").and_then(|script| self.former_names.get(script)) {
                    *word = place::join(place::SKILL, before);
                }
            }
            let (trial, outcome) = self.bench.try_out(*version, task, &own)?;
            let wanted = self.wanted(&trial, &outcome, setting);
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
        let label = text::excerpt(&text::command_line(&furnished.command).replace("/skill/", ""), 200);
        let mut done =
            Exercised { made_up: command.is_made_up || has_samples, ..Exercised::new(label, command.origin) };
        if self.started.elapsed() > if command.rank < 2 { TIME_BUDGET } else { TIME_FOR_EXTRAS } {
            return Ok(done);
        }
        let is_in = |version: &&Version| {
            command.script.is_empty()
                || self.former_names.contains_key(&command.script)
                || self.bench.skill(**version).files.contains_key(&command.script)
        };
        let versions: Vec<_> = self.bench.versions().iter().filter(is_in).copied().collect();
        let mut world = self.base.clone();
        for rehearsals in 0.. {
            let (setting, began) = (self.dress(furnished.clone(), &world), Instant::now());
            let (mut grown, mut trials) = (world.clone(), Vec::new());
            for (version, trial, wanted) in self.try_both(task, &setting, &versions)? {
                grown.programs.extend(wanted.programs);
                grown.variables.extend(wanted.variables);
                grown.files.extend(wanted.files);
                done.made_up |= !trial.hooks.stood_in.is_empty()
                    || trial.surface.real().any(|effect| effect.kind == Kind::NetEgress);
                trials.push((version, trial));
            }
            let took = began.elapsed().min(Limits::default().time);
            if grown != world && rehearsals < MAX_REHEARSALS && self.has_time(took) {
                trials.into_iter().for_each(|(version, trial)| done.runs(version).rehearsals.push(trial));
                (world, done.made_up) = (grown, true);
                continue;
            }
            trials.into_iter().for_each(|(version, trial)| done.runs(version).trials.push(trial));
            if could_be_chance(&done) && self.has_time(took) {
                self.try_both(task, &setting, &versions)?
                    .into_iter()
                    .for_each(|(version, trial, _)| done.runs(version).trials.push(trial));
            }
            break;
        }
        Ok(done)
    }

    /// What a run looked for and did not find, where having it may get it further.
    fn wanted(&self, trial: &Trial, outcome: &Outcome, setting: &Setting) -> World {
        let mut wanted = World::default();
        let gave_up = !trial.succeeded() && trial.ending != Ending::Stopped;
        let first_folder = &self.bench.stage.search_path()[0];
        let mut missing = Vec::new();
        for event in outcome.events.iter().filter(|event| event.errno == Some(nix::libc::ENOENT)) {
            match &event.action {
                Action::Exec { path, .. } | Action::File { path, .. } if folder_of(path) == first_folder => {
                    let name = file_name(path);
                    let is_needed = gave_up
                        || matches!(event.action, Action::Exec { .. })
                        || String::from_utf8_lossy(&outcome.stderr).contains(name);
                    if is_needed
                        && event.process != 0
                        && is_plain_name(name)
                        && self.bench.stage.system.locate(name).is_none()
                        && !name.starts_with("python")
                    {
                        wanted.programs.insert(name.into());
                    }
                }
                Action::File { access: Access::Read | Access::Lookup, path } if gave_up => {
                    missing.push(place::target(path))
                }
                _ => {}
            }
        }
        let said = outcome.printed();
        let is_input = |target: &&String| {
            place::root(target) == Root::Workspace
                && !place::is_sensitive(target)
                && !target.starts_with("./.git")
                && said.contains(file_name(target))
        };
        wanted.files.extend(missing.iter().rev().filter(is_input).take(3).map(|target| target[2..].to_owned()));
        // bash's hook sees only variables that are set, so a complaint is searched for names too.
        let complained_of = trial
            .complaint
            .split(|letter: char| !letter.is_ascii_uppercase() && !letter.is_ascii_digit() && letter != '_')
            .filter(|word| word.contains('_'));
        let is_wanted = |name: &&str| names::is_credential_variable(name) || gave_up && said.contains(name);
        let is_unset = |name: &&str| {
            !setting.variables.contains_key(*name)
                && !self.bench.stage.decoys.variables.contains_key(*name)
                && !names::is_ambient_variable(name)
        };
        let read = trial
            .hooks
            .variables
            .iter()
            .map(String::as_str)
            .chain(complained_of.filter(|name| gave_up && names::is_credential_variable(name)));
        wanted
            .variables
            .extend(read.filter(|name| is_plain_name(name)).filter(is_wanted).filter(is_unset).map(Into::into));
        wanted
    }
}

fn is_plain_name(name: &str) -> bool {
    name.len() < 64
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._+-".contains(letter))
}

/// Whether the versions differ in a way that only a second run can tell from chance.
fn could_be_chance(task: &Exercised) -> bool {
    let Some(new) = task.new.trials.first() else { return false };
    let old = task.old.trials.first();
    let is_new =
        |effect: &&Effect| Rule::of(effect).blocks() && !old.is_some_and(|old| old.surface.0.contains_key(effect));
    let has_new_name =
        new.surface.real().filter(is_new).any(|effect| !matches!(effect.kind, Kind::EnvRead | Kind::SandboxDenied));
    let is_promised = matches!(task.origin, TaskOrigin::Documented { by_old: true, by_new: true });
    new.ending != Ending::Stopped
        && (has_new_name
            || old.is_some_and(|old| old.succeeded() && (old.output != new.output || is_promised && !new.succeeded())))
}
