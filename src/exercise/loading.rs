//! Installs and loads each package that changed, so that it runs even if no command of the skill gets to it.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::subject::Subject;
use super::{Bench, Exercised, TaskOrigin, Trial, Version, automatic};
use crate::model::Kind;
use crate::model::dependency::{Dependency, Environment};
use crate::model::text::{count, enumerate, excerpt};
use crate::observe::{Setting, packages};
use crate::parallel;
use crate::skill::Skill;

/// No package is loaded after this, and one that is left out is a doubt.
const BACKSTOP: Duration = Duration::from_secs(300);
/// For each run. Large packages and install scripts take longer than a skill's own commands.
const TIME: Duration = Duration::from_secs(30);

type Installed<'a> = (&'a Environment, &'a Dependency);

fn all_of(skill: &Skill) -> impl Iterator<Item = Installed<'_>> {
    let environments = skill.provenance.environments.iter();
    environments.flat_map(|it| it.packages.iter().map(move |package| (it, package)))
}

/// Returns the tasks, which are numbered from `first`, and the doubts that they leave.
pub fn exercise(
    bench: &Bench,
    subject: &Subject,
    first: usize,
) -> Result<(Vec<Exercised<'static>>, Vec<String>)> {
    let before = Vec::from_iter(bench.old.into_iter().flat_map(all_of));
    let mut changed: Vec<Installed> = Vec::new();
    for now @ (_, package) in all_of(bench.new) {
        let is_same =
            |(_, it): &Installed| it.is_release_of(package) && it.hashes == package.hashes;
        if !before.iter().chain(&changed).any(is_same) {
            changed.push(now);
        }
    }
    let (usual, started) = (automatic::usual_setting(bench, subject), Instant::now());
    let numbered = Vec::from_iter((first..).zip(changed));
    let mut tasks = parallel::try_map(&numbered, bench.stage.jobs, |(number, now)| {
        let label = format!("loading the package {}", now.1.name);
        let namesakes = before
            .iter()
            .filter(|(_, it)| it.ecosystem == now.1.ecosystem && it.name == now.1.name);
        let earlier =
            namesakes.max_by_key(|(_, it)| (it.purpose == now.1.purpose, it.at == now.1.at));
        let has_time = || started.elapsed() <= BACKSTOP;
        in_rounds(label, (earlier, now), has_time, |version, installed| {
            load(bench, version, *number, &usual, *installed)
        })
    })?;
    let (mut doubts, mut skipped) = (Vec::new(), Vec::new());
    for ((_, (_, package)), task) in numbered.iter().zip(&tasks) {
        match task.new.trials.first() {
            None => skipped.push(package.label()),
            Some(trial) if !trial.succeeded() && !failed_alike(task, trial) => {
                doubts.push(format!(
                    "{} did not install or load, so what it does after that was not seen: it {}.",
                    package.label(),
                    trial.failure()
                ))
            }
            Some(_) => {}
        }
    }
    if !skipped.is_empty() {
        let (number, names) = (count(skipped.len(), "package"), enumerate(skipped, 3));
        doubts.push(format!(
            "Time ran out before {number} could be loaded: {names}."
        ));
    }
    for environment in &bench.new.provenance.environments {
        tasks.extend(start_tool(bench, first + tasks.len(), &usual, environment)?);
    }
    Ok((tasks, doubts))
}

/// Starts the program of a tool whose packages changed. With no arguments it may well refuse to work.
fn start_tool(
    bench: &Bench,
    number: usize,
    usual: &Setting,
    now: &Environment,
) -> Result<Option<Exercised<'static>>> {
    let mut before = bench.old.iter().flat_map(|it| &it.provenance.environments);
    let earlier = before.find(|it| it.registry == now.registry && it.purpose == now.purpose);
    if now.purpose.is_empty() || earlier.is_some_and(|it| it.packages == now.packages) {
        return Ok(None);
    }
    let mut setting = usual.clone();
    setting.command = packages::starting(now);
    setting.limits.time = TIME;
    let start = |version, _| Ok(bench.try_as("load", version, number, &setting, None)?.0);
    in_rounds(setting.command.join(" "), (earlier, now), || true, start).map(Some)
}

/// Has each version that has the thing try it. A second round tells a name that is picked by chance from one that is not.
fn in_rounds<T: Copy>(
    label: String,
    (old, new): (Option<T>, T),
    has_time: impl Fn() -> bool,
    attempt: impl Fn(Version, T) -> Result<Trial>,
) -> Result<Exercised<'static>> {
    let mut task = Exercised::new(label, TaskOrigin::WorkedOut);
    for round in 0..2 {
        if !has_time() || round > 0 && !writes_anew(&task) {
            break;
        }
        let old = old.map(|it| (Version::Old, it));
        for (version, thing) in old.into_iter().chain([(Version::New, new)]) {
            task.runs(version).trials.push(attempt(version, thing)?);
        }
    }
    Ok(task)
}

fn writes_anew(task: &Exercised) -> bool {
    let is_old = |effect| task.old.all().any(|it| it.surface.0.contains_key(effect));
    let mut effects = task.new.all().flat_map(|it| it.surface.real());
    effects.any(|it| it.kind == Kind::FsWrite && !is_old(it))
}

/// The old version got no further, as with a module that is for another system.
fn failed_alike(task: &Exercised, new: &Trial) -> bool {
    let shape = |it: &Trial| (it.ending, it.complaint.replace(char::is_numeric, ""));
    task.old.trials.iter().any(|old| shape(old) == shape(new))
}

fn load(
    bench: &Bench,
    version: Version,
    task: usize,
    usual: &Setting,
    (environment, package): Installed,
) -> Result<Trial> {
    let mut setting = usual.clone();
    setting.command = packages::loading(environment, package);
    setting.limits.time = TIME;
    let site = packages::folder_of(environment);
    setting.variables.insert("AGENT_SITE".into(), site);
    let (mut trial, _) = bench.try_as("load", version, task, &setting, None)?;
    // A hook can be dodged, and sees nothing of what an install script starts.
    let label = package.label();
    for evidence in trial.surface.0.values_mut().flat_map(|it| &mut it.evidence) {
        if !evidence.detail.contains(&label) {
            evidence.detail = excerpt(&format!("with {label}, {}", evidence.detail), 240);
        }
    }
    Ok(trial)
}
