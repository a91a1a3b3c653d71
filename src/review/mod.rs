//! The pipeline: read, run, diff and decide. It returns one value that every report renders.

mod calls;
pub mod collections;
mod coverage;
mod diffs;
mod exercises;
mod grounds;
mod instructions;
mod observations;
mod options;
pub mod outline;
mod packages;
mod presentation;
mod provenance;
mod recall;
mod repetitions;
mod result;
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
use self::exercises::Exercises;
pub use self::options::Options;
pub use self::outline::Report;
use self::outline::{Cached, FileDiff, Isolation, SkillChange, SkillReport};
use self::packages::Equipped;
pub use self::result::Review;
pub use self::summary::combine;
use crate::account::Account;
use crate::diff::{Comparison, TaskFacts};
use crate::exercise::Bench;
use crate::exercise::journal::Journal;
use crate::exercise::scenario::Scenario;
use crate::exercise::subject::Subject;
use crate::exercise::watched::Watched;
use crate::lock::Pin;
use crate::model::{Effect, Finding, Reason, Surface};
use crate::observe::{Programs, RunnerOptions, Stage};
use crate::parallel;
use crate::policy::Instructions;
use crate::policy::declared::{Side, mark_undeclared, widenings};
use crate::skill::{Skill, declared};
use crate::storage::cache::Cache;

/// What all reviews of one invocation share.
pub struct Reviewer<'a> {
    pub options: Options,
    /// Where the evidence of runs goes.
    pub out: PathBuf,
    progress: &'a (dyn Fn(&str) + Sync),
    stage: OnceLock<Result<Stage>>,
}

/// A review that was just made.
struct Judged {
    review: Review,
    /// All that the new version does or can do.
    surface: Surface,
    /// Whether it would come out the same again, on a busy machine as on an idle one.
    is_repeatable: bool,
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
            let cache = self.options.usable_cache();
            let options = RunnerOptions {
                decoy_seed: cache.map(recall::decoy_seed).transpose()?,
                ..self.options.runner.clone()
            };
            Stage::new(options, &programs)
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

    /// An assessment that takes nothing from the cache, with all that the skill does or can do.
    pub fn survey(&self, skill: &Skill) -> Result<(Review, Surface)> {
        let judged = self.judge(&self.equip(None, skill), &[], None)?;
        Ok((judged.review, judged.surface))
    }

    fn read<'b>(&self, old: Option<&'b Skill>, new: &'b Skill) -> Subject<'b> {
        (self.progress)(&format!("reading {}", new.name));
        // The sandbox is set up meanwhile, where it is certain to be needed.
        parallel::join(
            || Subject::read(old, new),
            || (!self.options.scenarios.is_empty()).then(|| self.stage().is_ok()),
        )
        .0
    }

    fn equip<'b>(&self, old: Option<&'b Skill>, new: &'b Skill) -> Equipped<'b> {
        if !self.options.fetches_packages() {
            return Equipped::with_stand_ins(old, new);
        }
        (self.progress)(&format!("fetching the packages of {}", new.name));
        Equipped::with_packages(old, new)
    }

    fn review(&self, old: Option<&Skill>, new: &Skill, neighbours: &[&str]) -> Result<Review> {
        let equipped = self.equip(old, new);
        let mut review = match self.options.usable_cache() {
            Some(cache) => self.judge_unless_kept(cache, &equipped, neighbours)?,
            None => self.judge(&equipped, neighbours, None)?.review,
        };
        let report = &mut review.report;
        let cached = report.skills.iter().filter_map(|it| it.cached.as_ref());
        report.rests_on.splice(1..1, cached.map(grounds::of_cache));
        report
            .warnings
            .extend(self.options.policy.idle_allowances(new));
        provenance::attribute(report, old, new);
        Ok(review)
    }

    fn judge_unless_kept(
        &self,
        cache: &Cache,
        equipped: &Equipped,
        neighbours: &[&str],
    ) -> Result<Review> {
        let key = recall::key(&self.options, equipped, neighbours);
        // Only judging can say why each effect was dropped, which `-v` asks for.
        if let Some(key) = key
            .as_ref()
            .filter(|_| !tracing::enabled!(tracing::Level::DEBUG))
            && let Some(review) = recall::load(cache, key, &self.out, || self.stage().ok())
        {
            return Ok(review);
        }
        let journal = Journal::new(cache);
        let judged = self.judge(equipped, neighbours, Some(&journal))?;
        let record = journal.close(&self.out).filter(|_| judged.is_repeatable);
        if let Some((key, record)) = key.zip(record) {
            recall::store(cache, &key, &judged.review, record);
        }
        Ok(judged.review)
    }

    fn exercise(&self, subject: &Subject, journal: Option<&Journal>) -> Result<Exercises<'_>> {
        let bench = || {
            let bench = self.bench(subject.old, subject.new, &subject.watched)?;
            Ok(bench.with_journal(journal))
        };
        let done = Exercises::carry_out(subject, &self.options, bench)?;
        match journal.filter(|it| it.recalled() > 0 && done.could_differ_by_day()) {
            Some(journal) => journal.start_over(&self.out),
            None => return Ok(done),
        }
        Exercises::carry_out(subject, &self.options, bench)
    }

    /// All that this depends on must be in `recall::key`, or be noted by `journal`.
    fn judge(
        &self,
        equipped: &Equipped,
        neighbours: &[&str],
        journal: Option<&Journal>,
    ) -> Result<Judged> {
        let (old, new) = (equipped.old.as_deref(), &*equipped.new);
        let mut subject = self.read(old, new);
        let change = match old {
            None => SkillChange::Added,
            Some(old) if old.is_same_as(new) && !subject.has_other_packages() => {
                SkillChange::Unchanged
            }
            Some(_) => SkillChange::Changed,
        };
        let exercises = self.exercise(&subject, journal)?;
        let servers = servers::weigh(&mut subject, &exercises.tasks, &exercises.served);
        let is_repeatable = exercises.are_settled()
            && servers.doubts.is_empty()
            && recall::was_read_in_time(&subject);
        let Exercises {
            tasks,
            observed,
            doubts,
            ..
        } = exercises;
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
            equipped.doubts.clone(),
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
        let recalled = journal.map_or(0, Journal::recalled);
        let mut files = servers.diffs;
        files.splice(
            ..0,
            old.into_iter()
                .flat_map(|old| diffs::of(old, new, changes, &account, &lines_run)),
        );
        let skill = SkillReport {
            change,
            reach: presentation::reach(&before, &after, &runs),
            cited: diffs::cited(new, &findings, &files),
            files,
            packages: changed_packages,
            uncertainties: uncertainties.clone(),
            structure: old
                .is_none()
                .then(|| structure::of(new, reading, neighbours)),
            runs,
            read_first: judgement.notable,
            calls: calls::tables(&tasks),
            repeated: observed.repeated,
            stand_ins: stand_ins.into_iter().collect(),
            cached: (recalled > 0).then_some(Cached {
                reviewed_at: None,
                runs: recalled,
            }),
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
                feed.map_or_else(|| versions::unlisted(&subject), |_| Vec::new()),
                equipped.warnings.clone(),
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
        report.warnings.extend(servers.warnings);
        report.rests_on.extend(servers.grounds);
        report.warnings.extend(advised.warnings);
        report.rests_on.extend(advised.ground);
        report.decide();
        let review = Review {
            report,
            pin,
            names: old
                .into_iter()
                .chain([new])
                .flat_map(Skill::names)
                .collect(),
            payloads: subject.new_reading.payloads,
        };
        Ok(Judged {
            review,
            surface: after,
            is_repeatable,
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
