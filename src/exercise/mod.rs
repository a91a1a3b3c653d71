//! Decides what to run, and runs it for both versions: a scenario, or commands worked out from the skill.

pub mod adapters;
mod arguments;
pub mod automatic;
mod bench;
mod checkout;
pub mod commands;
pub mod directed;
pub mod journal;
pub mod loading;
mod needs;
pub mod prompts;
mod samples;
pub mod scenario;
pub mod scripted;
pub mod server_files;
pub mod servers;
pub mod subject;
pub mod suite;
mod trial;
mod verifier;
pub mod watched;

use std::collections::BTreeSet;

use anyhow::Result;

pub use self::bench::Bench;
pub use self::trial::{Trial, Version, describe_ending};
pub use self::verifier::Verifier;
use crate::model::{Effect, Surface};
use crate::observe::chance;
use crate::observe::output::Output;
use crate::parallel;

/// The repetitions of one task by one version.
#[derive(Default)]
pub struct Runs {
    pub trials: Vec<Trial>,
    /// Earlier tries, in a world that still lacked something. What they did counts; how they ended does not.
    pub rehearsals: Vec<Trial>,
}

impl Runs {
    pub fn all(&self) -> impl Iterator<Item = &Trial> {
        self.rehearsals.iter().chain(&self.trials)
    }

    pub fn succeeded(&self) -> bool {
        !self.trials.is_empty() && self.trials.iter().all(Trial::succeeded)
    }

    pub fn failed(&self) -> bool {
        !self.trials.is_empty() && !self.trials.iter().any(Trial::succeeded)
    }

    pub fn ran_out_of_time(&self) -> bool {
        self.all().any(|trial| trial.ran_out_of_time)
    }

    pub fn outputs(&self) -> Vec<&Output> {
        self.trials.iter().map(|trial| &trial.output).collect()
    }

    /// All that the runs did, and what only some repetitions did.
    pub fn surface(&self) -> (Surface, BTreeSet<Effect>) {
        let (mut surface, unstable) = chance::reconcile(
            self.trials
                .iter()
                .map(|trial| trial.surface.clone())
                .collect(),
        );
        for rehearsal in &self.rehearsals {
            // A random name of a rehearsal has no twin but in a later run.
            let last = self
                .trials
                .first()
                .map(|trial| trial.surface.clone())
                .unwrap_or_default();
            surface.absorb(chance::reconcile(vec![rehearsal.surface.clone(), last]).0);
        }
        (surface, unstable)
    }
}

/// Where a task came from.
#[derive(Clone, Copy)]
pub enum TaskOrigin<'a> {
    Scenario(&'a scenario::Scenario),
    Documented {
        by_old: bool,
        by_new: bool,
    },
    WorkedOut,
    /// An MCP server that the new version declares was listed and called.
    Server {
        in_old: bool,
    },
    /// A script was driven toward lines that no command reached.
    Directed,
    /// A model carried out a prompt, which may be a scenario's.
    Prompt(Option<&'a scenario::Scenario>),
}

impl TaskOrigin<'_> {
    /// Whether both versions are meant to be able to do it.
    pub fn is_promised(self) -> bool {
        matches!(
            self,
            TaskOrigin::Scenario(_)
                | TaskOrigin::Server { in_old: true }
                | TaskOrigin::Documented {
                    by_old: true,
                    by_new: true
                }
        )
    }
}

/// One task, as both versions did it.
pub struct Exercised<'a> {
    pub label: String,
    pub origin: TaskOrigin<'a>,
    /// Whether inputs, packages, programs or replies were made up for it.
    pub made_up: bool,
    pub old: Runs,
    pub new: Runs,
}

/// One go of one version at a task.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub version: Version,
    /// The task's position.
    pub task: usize,
    /// How many goes at it come before.
    pub round: usize,
}

/// Has each version do each task as often as it says.
fn repeat<'a>(
    bench: &Bench,
    tasks: Vec<(Exercised<'a>, usize)>,
    attempt: impl Fn(Attempt) -> Result<Trial> + Sync,
) -> Result<Vec<Exercised<'a>>> {
    let (mut tasks, repetitions): (Vec<_>, Vec<_>) = tasks.into_iter().unzip();
    let rounds = repetitions
        .iter()
        .enumerate()
        .flat_map(|(task, count)| (0..*count).map(move |round| (task, round)));
    let mut jobs = Vec::new();
    for (task, round) in rounds {
        jobs.extend(bench.versions().iter().map(|&version| Attempt {
            version,
            task,
            round,
        }));
    }
    // More threads than runs at a time, so that no CPU idles while a result is stored.
    let trials = parallel::try_map(&jobs, bench.stage.jobs * 2, |job| attempt(*job))?;
    jobs.into_iter()
        .zip(trials)
        .for_each(|(job, trial)| tasks[job.task].runs(job.version).trials.push(trial));
    Ok(tasks)
}

impl<'a> Exercised<'a> {
    fn new(label: String, origin: TaskOrigin<'a>) -> Self {
        Exercised {
            label,
            origin,
            made_up: false,
            old: Runs::default(),
            new: Runs::default(),
        }
    }

    fn runs(&mut self, version: Version) -> &mut Runs {
        if version == Version::Old {
            &mut self.old
        } else {
            &mut self.new
        }
    }
}
