//! What every reviewing command does around the review itself: the folder, the progress and the reports.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::arguments::ReviewFlags;
use super::console_io::{Progress, print};
use super::policy_warnings;
use crate::lock::{self, Lockfile, Pin};
use crate::model::{Status, sha256, short_hash};
use crate::report::{self, out_folder, terminal};
use crate::review::collections::Shard;
use crate::review::outline::{NextStep, ReportKind, ShardReport};
use crate::review::{self, Report, Review, Reviewer};
use crate::storage::temporary;

pub struct Outcome {
    pub report: Report,
    pub out: PathBuf,
    /// What pinning each reviewed skill would record.
    pub pins: Vec<(String, Pin)>,
    /// `report.json`, once it is written.
    document: String,
}

/// `inputs` are the folders under review.
pub fn review(
    flags: &ReviewFlags,
    kind: ReportKind,
    mut inputs: Vec<PathBuf>,
    work: impl FnOnce(&Reviewer) -> Result<Vec<Review>>,
) -> Result<Outcome> {
    temporary::clear_abandoned_folders();
    let options = flags.options(&inputs)?;
    inputs.extend(
        options
            .scenarios
            .iter()
            .flat_map(|scenario| scenario.inputs.clone()),
    );
    let out = out_folder::prepare(flags.out.as_deref(), &inputs)?;
    let (progress, policy) = (Progress::new(), options.policy.clone());
    let reviews = work(&Reviewer::new(options, out.clone(), &|activity| {
        progress.show(activity)
    }))
    .inspect_err(|_| drop(fs::remove_dir(&out)))?;
    let (mut parts, mut pins, mut revealed) = (Vec::new(), Vec::new(), String::new());
    let mut names = BTreeSet::new();
    for review in reviews {
        names.extend(review.names);
        let name = review.report.subject();
        revealed.extend(
            review
                .payloads
                .iter()
                .map(|(place, payload)| format!("--- {name}: {place}\n{payload}\n")),
        );
        pins.extend(review.pin.map(|pin| (name, pin)));
        parts.push(review.report);
    }
    if let Some(path) = &flags.reveal {
        fs::write(path, revealed)
            .with_context(|| format!("cannot write {}; choose another --reveal", path.display()))?;
    }
    // A shard sees only its share of the skills.
    let is_shard = parts.iter().any(|part| part.shard.is_some());
    let names_skills = parts.len() != 1 || is_shard;
    let mut report = review::combine(kind, parts, names_skills);
    report.warnings.extend(match is_shard {
        true => policy.idle_rules(),
        false => policy_warnings::of(&policy, names),
    });
    Ok(Outcome::new(report, out, pins))
}

impl Outcome {
    pub fn new(report: Report, out: PathBuf, pins: Vec<(String, Pin)>) -> Self {
        Outcome {
            report,
            out,
            pins,
            document: String::new(),
        }
    }

    pub fn suggest(&mut self, purpose: &str, command: String) {
        self.report.next.push(NextStep {
            purpose: purpose.into(),
            command,
        });
    }

    /// `names` are those of all the skills, by which `merge` knows the shards of one comparison.
    pub fn mark_as_shard<'a>(
        &mut self,
        Shard { index, count }: Shard,
        names: impl Iterator<Item = &'a str>,
    ) {
        let set = short_hash(String::from_iter(names.flat_map(|name| [name, "\0"])));
        self.report.shard = Some(ShardReport { index, count, set });
    }

    /// Writes the reports, and on a PASS the lockfile that pins what passed.
    pub fn write(&mut self) -> Result<()> {
        self.document = report::write_all(&self.report, &self.out)?;
        let evidence = sha256(&self.document);
        self.pins
            .iter_mut()
            .for_each(|(_, pin)| pin.evidence_sha256 = Some(evidence.clone()));
        if self.report.status == Status::Pass {
            let lockfile = Lockfile {
                skills: self
                    .pins
                    .iter()
                    .map(|(name, pin)| (lock::name_for(name), pin.clone()))
                    .collect(),
                ..Lockfile::default()
            };
            report::write(&self.out, lock::FILE_NAME, &report::json(&lockfile)?)?;
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        terminal::render(&self.report, &self.out)
    }

    /// Writes and prints the reports, and returns the exit code.
    pub fn finish(mut self, json: bool) -> Result<u8> {
        self.write()?;
        print(&if json { self.document } else { self.text() })?;
        Ok(self.report.status.exit_code())
    }
}
