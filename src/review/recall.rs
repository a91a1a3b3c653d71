//! Keeps the review of two versions in the cache, under a key that holds all that it was made from.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::options::Options;
use super::outline::Cached;
use super::packages::Equipped;
use super::result::Review;
use crate::exercise::journal::Record;
use crate::exercise::scenario::Scenario;
use crate::exercise::subject::Subject;
use crate::model::account::Cause;
use crate::model::{Finding, Reason, Target, extension};
use crate::observe::{Stage, decoys};
use crate::policy::ReviewPolicy;
use crate::skill::{Provenance, Skill};
use crate::storage::cache::{Cache, fingerprint};

#[derive(Serialize, Deserialize)]
struct KeptReview {
    record: Record,
    /// The `Review` with its `Unprinted`s. As JSON, since a report leaves out fields, which postcard cannot.
    document: String,
}

/// What decisions and answers need of a finding, and a report does not hold.
#[derive(Serialize, Deserialize)]
struct Unprinted {
    reason: Option<Reason>,
    aim: Option<Target>,
    functions: Vec<Option<u32>>,
}

impl Unprinted {
    fn of(finding: &Finding) -> Self {
        Unprinted {
            reason: finding.reason.clone(),
            aim: finding.aim.clone(),
            functions: finding.evidence.iter().map(|it| it.function).collect(),
        }
    }

    fn return_to(self, finding: &mut Finding) {
        (finding.reason, finding.aim) = (self.reason, self.aim);
        for (evidence, function) in finding.evidence.iter_mut().zip(self.functions) {
            evidence.function = function;
        }
    }
}

/// Runs can be compared only if they had the same markers, so the seed of those is an entry too.
pub fn decoy_seed(cache: &Cache) -> Result<String> {
    const KEY: &str = "decoys";
    match cache.load(KEY) {
        Some(seed) => Ok(seed),
        None => decoys::random_seed().inspect(|seed| cache.store(KEY, seed)),
    }
}

/// `None` if the review depends on something that no key can hold.
pub fn key(options: &Options, versions: &Equipped, neighbours: &[&str]) -> Option<String> {
    // Each field is named, so that a new one cannot be forgotten.
    let Options {
        scenarios,
        static_only,
        require_run,
        deps,
        advisories: None,
        policy,
        runner,
        model: None,
        cache: _,
    } = options
    else {
        return None;
    };
    // The rest says who may sign and where skills may come from. In `ci` it names a temporary folder.
    let mut policy = policy.clone();
    policy.sources = Default::default();
    policy.review = ReviewPolicy {
        instructions: policy.review.instructions,
        deps: policy.review.deps,
        ..ReviewPolicy::default()
    };
    let scenarios = Vec::from_iter(scenarios.iter().map(|scenario| {
        let Scenario {
            name,
            file,
            workspace,
            checks,
            replay,
            inputs: _,
        } = scenario;
        (name, format!("{file:?} {replay:?}"), workspace, checks)
    }));
    let Equipped {
        old,
        new,
        doubts,
        warnings,
    } = versions;
    let skills = old.iter().chain([new]).map(|it| identify(it));
    fingerprint(&(
        skills.collect::<Option<Vec<_>>>()?,
        (doubts, warnings, neighbours),
        (scenarios, static_only, require_run, deps),
        format!("{policy:?} {runner:?}"),
    ))
}

/// It leaves out where the content came from, which `provenance::attribute` adds to every review afresh.
fn identify(skill: &Skill) -> Option<String> {
    // Bytecode is read with the help of whichever Python is installed.
    let mut paths = skill.files.keys().chain(skill.litter.keys());
    if paths.any(|path| extension(path) == "pyc") {
        return None;
    }
    let provenance = Provenance {
        origin: None,
        history: None,
        trust: None,
        ..skill.provenance.clone()
    };
    let (names, provenance) = (skill.names(), format!("{provenance:?}"));
    fingerprint(&(&skill.digest, &skill.litter, names, provenance))
}

/// Whether reading came to its end, as it would on a faster or a slower machine.
pub fn was_read_in_time(subject: &Subject) -> bool {
    let readings = [&subject.old_reading, &subject.new_reading];
    let of_files = readings.into_iter().flat_map(|it| it.unread.values());
    let of_lines = subject.gaps.values().flatten().map(|gap| &gap.cause);
    !of_files.chain(of_lines).any(|it| *it == Cause::TooLong)
}

pub fn store(cache: &Cache, key: &str, review: &Review, record: Record) {
    let unprinted = Vec::from_iter(review.report.findings.iter().map(Unprinted::of));
    if let Ok(document) = serde_json::to_string(&(review, unprinted)) {
        debug_assert!(
            parse(&document).is_none_or(|kept| format!("{kept:?}") == format!("{review:?}")),
            "the cache loses a part of this review"
        );
        cache.store(key, &KeptReview { record, document });
    }
}

/// Also writes the evidence of its runs to `out`.
pub fn load<'s>(
    cache: &Cache,
    key: &str,
    out: &Path,
    stage: impl FnOnce() -> Option<&'s Stage>,
) -> Option<Review> {
    let KeptReview { record, document } = cache.load(key)?;
    let mut review = parse(&document).filter(|_| record.is_current(stage))?;
    record.restore_evidence(out).ok()?;
    let now = format!("{:.3}", jiff::Timestamp::now());
    let reviewed_at = std::mem::replace(&mut review.pin.as_mut()?.accepted_at, now);
    let skill = review.report.skills.first_mut()?;
    skill.cached = Some(Cached {
        reviewed_at: Some(reviewed_at),
        runs: skill.runs.len(),
    });
    Some(review)
}

fn parse(document: &str) -> Option<Review> {
    let (mut review, unprinted): (Review, Vec<Unprinted>) = serde_json::from_str(document).ok()?;

    for (finding, unprinted) in review.report.findings.iter_mut().zip(unprinted) {
        unprinted.return_to(finding);
    }
    Some(review)
}
