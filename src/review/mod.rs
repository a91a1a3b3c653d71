//! The pipeline: read, run, diff and decide. It returns one value that every report renders.

mod coverage;
mod observations;
pub mod outline;
mod presentation;
mod summary;

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use self::observations::Observations;
pub use self::outline::Report;
use self::outline::{ReportKind, SkillChange, SkillReport};
pub use self::summary::combine;
use crate::diff::Comparison;
use crate::exercise::scenario::Scenario;
use crate::exercise::{Bench, Exercised, automatic, scripted};
use crate::model::{Status, Surface};
use crate::observe::{RunnerOptions, Stage};
use crate::skill::Skill;
use crate::skill::changes::Changes;

#[derive(Default)]
pub struct Options {
    pub scenarios: Vec<Scenario>,
    pub require_run: bool,
    pub runner: RunnerOptions,
}

/// What all reviews of one invocation share.
pub struct Reviewer<'a> {
    pub options: Options,
    /// Where the evidence of runs goes.
    pub out: PathBuf,
    progress: &'a (dyn Fn(&str) + Sync),
    stage: OnceLock<Result<Stage>>,
}

/// The review of one skill.
pub struct Review {
    /// Its sentences do not name the skill, and it has no summary until it has been through [`combine`].
    pub report: Report,
    /// All that the new version does or can do.
    pub surface: Surface,
}

impl<'a> Reviewer<'a> {
    pub fn new(options: Options, out: PathBuf, progress: &'a (dyn Fn(&str) + Sync)) -> Self {
        Reviewer { options, out, progress, stage: OnceLock::new() }
    }

    /// Set up on first use, so that a review with nothing to run needs no sandbox.
    pub fn stage(&self) -> Result<&Stage> {
        let stage = self.stage.get_or_init(|| {
            let scenarios = &self.options.scenarios;
            let mut options = self.options.runner.clone();
            options.require_cgroup.get_or_insert(scenarios.iter().any(Scenario::wants_cgroup));
            Stage::new(options, &scenarios.iter().flat_map(Scenario::programs).cloned().collect::<Vec<_>>())
        });
        stage.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn bench<'b>(&'b self, old: Option<&'b Skill>, new: &'b Skill) -> Result<Bench<'b>> {
        Ok(Bench::new(self.stage()?, (old, new), &self.out, self.progress))
    }

    pub fn compare(&self, old: &Skill, new: &Skill) -> Result<Review> {
        let changes = Changes::between(Some(old), new);
        let tasks = self.exercise(old, new, &changes)?;
        let observed = Observations::of(&tasks);
        let comparison = Comparison {
            skill: &new.name,
            digest: &new.digest,
            old: &observed.old,
            new: &observed.new,
            tasks: &observed.facts,
            forbidden: &observed.forbidden,
        };
        let findings = comparison.findings();
        let coverage = coverage::measure(new, &changes, &tasks);
        let mut uncertainties = observed.uncertainties;
        uncertainties.extend(coverage::doubts(&coverage, &self.options));
        let status = match findings.iter().any(|finding| finding.blocking) {
            true => Status::Hold,
            false if uncertainties.is_empty() => Status::Pass,
            false => Status::Inconclusive,
        };
        let skill = SkillReport {
            change: if old.is_same_as(new) { SkillChange::Unchanged } else { SkillChange::Changed },
            status,
            reach: presentation::reach(&observed.old, &observed.new),
            files: presentation::diffs(Some(old), new, &changes),
            runs: presentation::runs(&tasks),
            ..presentation::skill(Some(old), new)
        };
        let report = Report {
            kind: ReportKind::Comparison,
            status,
            rests_on: summary::grounds(&tasks, &coverage),
            isolation: observed.isolation,
            skills: vec![skill],
            uncertainties,
            findings,
            coverage,
            ..Report::default()
        };
        Ok(Review { report, surface: observed.new })
    }

    fn exercise(&self, old: &Skill, new: &Skill, changes: &Changes) -> Result<Vec<Exercised<'_>>> {
        match &self.options.scenarios[..] {
            [] => automatic::exercise(&self.bench(Some(old), new)?, changes),
            scenarios => scripted::exercise(&self.bench(Some(old), new)?, scenarios),
        }
    }
}
