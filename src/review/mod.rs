//! The pipeline: read, run, diff and decide. It returns one value that every report renders.

mod calls;
pub mod collections;
mod coverage;
mod diffs;
mod grounds;
mod instructions;
mod observations;
mod options;
pub mod outline;
mod packages;
mod presentation;
mod provenance;
mod repetitions;
mod risk;
mod sentences;
mod servers;
mod sites;
mod structure;
mod summary;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use self::coverage::Measure;
use self::observations::Observations;
pub use self::options::Options;
pub use self::outline::Report;
use self::outline::{FileDiff, Isolation, SkillChange, SkillReport};
use self::packages::Equipped;
pub use self::summary::combine;
use crate::account::Account;
use crate::diff::{Comparison, TaskFacts};
use crate::exercise::scenario::Scenario;
use crate::exercise::servers::Served;
use crate::exercise::subject::Subject;
use crate::exercise::watched::Watched;
use crate::exercise::{
    Bench, Exercised, automatic, commands, directed, loading, prompts, scripted,
};
use crate::lock::Pin;
use crate::model::text::{count, enumerate};
use crate::model::{Effect, Finding, Reason, Status, Surface};
use crate::observe::{Programs, Stage};
use crate::parallel;

use crate::policy::Instructions;
use crate::policy::declared::{Side, mark_undeclared, widenings};
use crate::skill::{Skill, declared};

/// What all reviews of one invocation share.
pub struct Reviewer<'a> {
    pub options: Options,
    /// Where the evidence of runs goes.
    pub out: PathBuf,
    progress: &'a (dyn Fn(&str) + Sync),
    stage: OnceLock<Result<Stage>>,
}

/// The review of one skill.
#[derive(Default)]
pub struct Review {
    /// Its sentences do not name the skill, and it has no summary until it has been through [`combine`].
    pub report: Report,
    /// All that the new version does or can do.
    pub surface: Surface,
    /// What pinning the reviewed bytes would record. Absent for a skill that was removed.
    pub pin: Option<Pin>,
    /// All that a policy may call the skill.
    pub names: Vec<String>,
    /// Hidden text as decoded, by where it was found.
    pub payloads: Vec<(String, String)>,
}

#[derive(Default)]
struct Exercises<'a> {
    tasks: Vec<Exercised<'a>>,
    served: Vec<Served>,
    doubts: Vec<String>,
}

impl<'a> Reviewer<'a> {
    pub fn new(options: Options, out: PathBuf, progress: &'a (dyn Fn(&str) + Sync)) -> Self {
        Reviewer {
            options,
            out,
            progress,
            stage: OnceLock::new(),
        }
    }

    pub fn jobs(&self) -> usize {
        self.options
            .runner
            .jobs
            .unwrap_or_else(|| skillgate_runner::usable_cpus().len())
            .max(1)
    }

    /// Set up on first use, so that a review with nothing to run needs no sandbox.
    pub fn stage(&self) -> Result<&Stage> {
        let stage = self.stage.get_or_init(|| {
            let programs = match &self.options.scenarios[..] {
                [] => Programs::Basic,
                all => {
                    Programs::Installed(all.iter().flat_map(Scenario::programs).cloned().collect())
                }
            };
            Stage::new(self.options.runner.clone(), &programs)
        });
        stage.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn bench<'b>(
        &'b self,
        old: Option<&'b Skill>,
        new: &'b Skill,
        watched: &'b Watched,
    ) -> Result<Bench<'b>> {
        Ok(Bench::new(
            self.stage()?,
            (old, new),
            watched,
            &self.out,
            self.progress,
        ))
    }

    pub fn compare(&self, old: &Skill, new: &Skill) -> Result<Review> {
        self.review(Some(old), new, &[])
    }

    /// `neighbours` are the other skills of the same source.
    pub fn assess(&self, skill: &Skill, neighbours: &[&str]) -> Result<Review> {
        self.review(None, skill, neighbours)
    }

    pub fn read<'b>(&self, old: Option<&'b Skill>, new: &'b Skill) -> Subject<'b> {
        (self.progress)(&format!("reading {}", new.name));
        // The sandbox is set up meanwhile, where it is certain to be needed.
        parallel::join(
            || Subject::read(old, new),
            || (!self.options.scenarios.is_empty()).then(|| self.stage().is_ok()),
        )
        .0
    }

    fn exercise(&self, subject: &Subject) -> Result<Exercises<'_>> {
        let bench = || self.bench(subject.old, subject.new, &subject.watched);
        let (scenarios, model, mut done) = (
            &self.options.scenarios,
            self.options.model.as_ref(),
            Exercises::default(),
        );
        if !scenarios.is_empty() {
            done.tasks = scripted::exercise(&bench()?, scenarios, model)?;
        } else if !self.options.static_only
            && (!subject.changes.0.is_empty() || subject.has_other_packages())
        {
            let commands = commands::work_out(subject);
            if !commands.is_empty() || !subject.new_reading.servers.is_empty() {
                let (mut tasks, skipped) = automatic::exercise(&bench()?, subject, &commands)?;
                let (visits, served) =
                    crate::exercise::servers::exercise(&bench()?, subject, tasks.len())?;
                tasks.extend(visits);
                done.served = served;
                let directed = directed::exercise(&bench()?, subject, &commands, &tasks)?;
                done.tasks = tasks;
                done.tasks.extend(directed);
                if !skipped.is_empty() {
                    done.doubts.push(format!(
                        "Time ran out before {} could run: {}.",
                        count(skipped.len(), "command"),
                        enumerate(skipped, 3)
                    ));
                }
            }
            match model.map(|model| (model, prompts::choose(model, subject))) {
                Some((_, prompts)) if prompts.is_empty() => done.doubts.push(
                    "The model was not asked: there is no evals/evals.json with a prompt; give one with --prompt."
                        .into(),
                ),
                Some((model, prompts)) => {
                    done.tasks.extend(prompts::exercise(&bench()?, subject, model, &prompts, done.tasks.len())?)
                }
                None => {}
            }
        }
        if subject.has_other_packages() {
            let (tasks, doubts) = loading::exercise(&bench()?, subject, done.tasks.len())?;
            done.tasks.extend(tasks);
            done.doubts.extend(doubts);
        }
        Ok(done)
    }

    fn review(&self, old: Option<&Skill>, new: &Skill, neighbours: &[&str]) -> Result<Review> {
        let equipped = match self.options.fetches_packages() {
            true => {
                (self.progress)(&format!("fetching the packages of {}", new.name));
                Equipped::with_packages(old, new)
            }
            false => Equipped::with_stand_ins(old, new),
        };
        let (old, new) = (equipped.old.as_deref(), &*equipped.new);
        let mut subject = self.read(old, new);
        let is_unchanged =
            old.is_some_and(|old| old.is_same_as(new)) && !subject.has_other_packages();
        let Exercises {
            tasks,
            served,
            doubts,
        } = self.exercise(&subject)?;
        let servers = servers::weigh(&mut subject, &tasks, &served);
        let observed = Observations::of(&tasks);
        let (mut before, mut after) = (
            std::mem::take(&mut subject.old_reading.surface),
            std::mem::take(&mut subject.new_reading.surface),
        );
        before.absorb(observed.old);
        after.absorb(observed.new);
        // A pin records what a version is, and what follows depends on the version before it.
        let pin = Some(Pin::new(new, &after, self.basis_of_a_pass()));
        let judgement = sentences::judge(&subject, &tasks);
        before.absorb(judgement.reworded);
        after.absorb(judgement.found);
        after.absorb(servers.growth);
        before.absorb(packages::already_held(old, new, &after));

        let ((old_declared, old_problems), (new_declared, mut problems)) = (
            old.map(declared::read).unwrap_or_default(),
            declared::read(new),
        );
        let known_problems: Vec<_> = problems
            .extract_if(.., |problem| old_problems.contains(problem))
            .collect();
        let sides = [
            Side {
                surface: &before,
                declared: &old_declared,
            },
            Side {
                surface: &after,
                declared: &new_declared,
            },
        ];
        let mut findings = self.findings(
            &subject,
            sides,
            &observed.facts,
            observed.forbidden,
            &servers.diffs,
        );
        let inventories = versions::inventories(&subject);
        let changed_packages = versions::changes(&inventories);
        let feed = self.options.advisories.as_ref();
        let advised =
            feed.map(|it| versions::advisories(it, &self.options.policy, &subject, inventories));
        let advised = advised.unwrap_or_default();
        findings.extend(advised.findings);
        let (newly_hidden, still_hidden) = provenance::hidden_content(old, new);
        let Subject {
            changes,
            new_reading: reading,
            gaps,
            ..
        } = &subject;
        let measure = |with_directed| Measure {
            subject: &subject,
            tasks: &tasks,
            options: &self.options,
            with_directed,
        };
        let (all, unforced) = (measure(true), measure(false));
        let (lines_run, run_unforced) = (all.lines_run(), unforced.lines_run());
        let coverage = all.coverage(&lines_run);
        let mut account = Account::of(changes, reading, &lines_run);
        account.add_gaps(gaps, &run_unforced);
        let uncertainties = [
            account.doubts(),
            observed.uncertainties,
            unforced
                .doubt(&unforced.coverage(&run_unforced))
                .into_iter()
                .collect(),
            newly_hidden,
            advised.doubts,
            problems,
            equipped.doubts,
            doubts,
            servers.doubts,
            repetitions::doubts(&findings, &observed.repeated),
        ]
        .concat();

        let stand_ins: BTreeSet<_> = tasks
            .iter()
            .flat_map(|task| task.new.all())
            .flat_map(|trial| &trial.hooks.stood_in)
            .cloned()
            .collect();
        let runs = presentation::runs(&tasks);
        let mut files = servers.diffs;
        files.splice(
            ..0,
            old.into_iter()
                .flat_map(|old| diffs::of(old, new, changes, &account, &lines_run)),
        );
        let skill = SkillReport {
            change: old.map_or(SkillChange::Added, |_| {
                if is_unchanged {
                    SkillChange::Unchanged
                } else {
                    SkillChange::Changed
                }
            }),
            reach: presentation::reach(&before, &after, &runs),
            cited: diffs::cited(new, &findings, &files),
            files,
            packages: changed_packages,
            upstream: provenance::upstream(old, new),
            uncertainties: uncertainties.clone(),
            structure: old
                .is_none()
                .then(|| structure::of(new, reading, neighbours)),
            runs,
            read_first: judgement.notable,
            calls: calls::tables(&tasks),
            repeated: observed.repeated,
            stand_ins: stand_ins.into_iter().collect(),
            ..presentation::skill(old, new)
        };
        let guest = self
            .options
            .runner
            .guest
            .as_ref()
            .map(|guest| guest.host.clone());
        let mut report = Report {
            rests_on: grounds::grounds(&subject, &tasks, &coverage, &skill, &self.options),
            warnings: [
                reading.warnings.clone(),
                still_hidden,
                known_problems,
                equipped.warnings,
            ]
            .concat(),
            isolation: Isolation {
                guest: guest.filter(|_| observed.isolation.seccomp.is_some()),
                ..observed.isolation
            },
            skills: vec![skill],
            uncertainties,
            findings,
            coverage,
            changes: account.entries(&new.name),
            ..Report::default()
        };
        report
            .warnings
            .extend(self.options.policy.idle_allowances(new));
        report.warnings.extend(servers.warnings);
        report.rests_on.extend(servers.grounds);
        report.warnings.extend(advised.warnings);
        report.rests_on.extend(advised.ground);
        report.decide();
        Ok(Review {
            report,
            surface: after,
            pin,
            names: old
                .into_iter()
                .chain([new])
                .flat_map(Skill::names)
                .collect(),
            payloads: subject.new_reading.payloads,
        })
    }

    /// `forbidden` is what broke a scenario's rules. The policy has the last word.
    fn findings(
        &self,
        subject: &Subject,
        [before, after]: [Side; 2],
        tasks: &[TaskFacts],
        mut forbidden: BTreeMap<Effect, Reason>,
        offers: &[FileDiff],
    ) -> Vec<Finding> {
        let (skill, digest) = (subject.new.name.as_str(), subject.new.digest.as_str());
        let mut policy = self.options.policy.clone();
        // An update must not shed a rule by changing its header.
        for version in subject.old.into_iter().chain([subject.new]) {
            policy.recognise(skill, version.names());
        }
        forbidden.extend(policy.forbidden(skill, after.surface));
        let mut findings = Comparison {
            skill,
            digest,
            old: before.surface,
            new: after.surface,
            tasks,
            forbidden: &forbidden,
        }
        .findings();
        mark_undeclared(&mut findings, before, after, skill, digest);
        findings.extend(widenings(before.declared, after.declared, skill, digest));
        let (old, new) = (&subject.old_reading, &subject.new_reading);
        findings.extend(crate::diff::lifted(
            &old.restrictions,
            &new.restrictions,
            skill,
            digest,
        ));
        if subject.old.is_none() {
            risk::rank(&mut findings);
        }
        policy.apply(&mut findings);
        if policy.review.instructions == Instructions::Hold {
            findings.extend(instructions::changed(subject, offers));
        }
        findings.extend(
            subject
                .old
                .and_then(|old| provenance::changed_signer(old, subject.new)),
        );
        sites::describe(&mut findings, old, new);
        findings
    }

    fn basis_of_a_pass(&self) -> &'static str {
        match &self.options.scenarios[..] {
            _ if self.options.static_only => "static-pass",
            [] => "comparison-pass",
            _ => "scenario-pass",
        }
    }
}

impl Report {
    /// Sets the status of the report of one skill.
    pub fn decide(&mut self) {
        self.status = match self.findings.iter().any(|finding| finding.blocking) {
            true => Status::Hold,
            false if self.uncertainties.is_empty() => Status::Pass,
            false => Status::Inconclusive,
        };
        self.skills
            .iter_mut()
            .for_each(|skill| skill.status = self.status);
    }
}
