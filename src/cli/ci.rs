//! `skillgate ci`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::arguments::ReviewFlags;
use super::console_io::{answer, warn};
use super::pins::content::{ensure_source_allowed, offered_content, pinned_content, request_for};
use super::session;
use crate::dependencies;
use crate::gate::{Change, Judged, Rules, Sources};
use crate::lock::Pin;
use crate::lock::file::LockPath;
use crate::report;
use crate::review::collections::Shard;
use crate::review::outline::ReportKind;
use crate::skill::collection::{Collection, Folder};
use crate::skill::{Skill, folder};
use crate::source::base::Base;
use crate::source::upstream::{self, Wanted};
use crate::source::{self, Trust};
use crate::storage::cache::may_be_planted;

#[derive(Args)]
#[command(after_help = "\
It verifies the pins, compares each skill with the base, and checks each approval and each claim of the lockfile. \
The policy and the signers are the base's, so a change cannot allow itself.

Example:
  skillgate ci --base origin/main --out ../report")]
pub struct Ci {
    /// What the change goes into [default: what the CI system names, else the first parent of a merge commit]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Where skills that have no pin are looked for
    #[arg(long, value_name = "DIR", default_value = ".")]
    path: PathBuf,
    /// A lockfile to check besides each skills.lock.json
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Split the skills into N shards and review only shard K; join the reports with `merge`
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Ci {
    pub fn run(mut self, json: bool) -> Result<u8> {
        let here = std::env::current_dir()?;
        let base = Base::choose(&here, self.base.as_deref().filter(|it| !it.is_empty()))?;
        let rules = Rules::of(&base, &here, self.review.policy.policy.as_deref())?;
        self.review.policy.policy = Some(rules.policy_file.clone());
        let missing = || format!("cannot read {}; correct --path", self.path.display());
        let folder = self.path.canonicalize().with_context(missing)?;
        let skills = self.skills()?;
        let change = Change {
            base: &base,
            rules: &rules,
            sources: &Upstream(self.review.source.trust().limited_to(&rules.policy.sources)),
            folder: &folder,
            skills: &skills,
            lockfile: self.lock.as_deref(),
            shard: self.shard,
        };
        // A report in the checkout does no harm unless it lands in a skill.
        let inputs = skills.skills().map(|it| folder.join(&it.path)).collect();
        let mut verdict = None;
        let mut outcome =
            session::review(&self.review, ReportKind::Comparison, inputs, |reviewer| {
                if reviewer.options.fetches_packages() {
                    refuse_planted_packages()?;
                }
                let Judged {
                    gate,
                    reviews,
                    names,
                } = change.judge(reviewer)?;
                verdict = Some((gate, names));
                Ok(reviews)
            })?;
        let (gate, names) = verdict.context("nothing was judged")?;
        if let Some(shard) = self.shard {
            outcome.mark_as_shard(shard, names.iter().map(String::as_str));
        }
        report::gate::conclude(&gate, &mut outcome.report);
        outcome.write()?;
        let comment = report::gate::write(&gate, &outcome.report, &outcome.out)?;
        if let Some(file) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|it| !it.is_empty()) {
            append(file.as_ref(), &comment);
        }
        let mut document = serde_json::to_value(&outcome.report)?;
        document["gate"] = serde_json::to_value(&gate)?;
        let text = report::gate::text(&gate, &outcome.report, &outcome.out);
        answer(json, &document, &text).map(|()| outcome.report.status.exit_code())
    }

    /// There are none where `sync` has yet to restore them.
    fn skills(&self) -> Result<Collection> {
        let label = self.path.to_string_lossy();
        let store = Box::new(Folder(self.path.clone()));
        let mut skills = Collection::possibly_empty(store, &label, &folder::name_of(&self.path))?;
        if !skills.members.is_empty() {
            skills = self.review.source.open(&label)?;
        }
        skills.treat_as_checkout(source::submodules_in_checkout(&self.path)?);
        Ok(skills)
    }
}

/// Installed packages are known by the name of their folder, which a change could bring along.
fn refuse_planted_packages() -> Result<()> {
    if let Some(folder) = dependencies::cache::folder() {
        ensure!(
            !may_be_planted(&folder, &[]),
            "the cache of packages, {}, lies in the change under review; set XDG_CACHE_HOME to a folder outside it",
            folder.display()
        );
    }
    Ok(())
}

/// The verdict does not hang on the job's summary.
fn append(file: &Path, text: &str) {
    let opened = OpenOptions::new().create(true).append(true).open(file);
    if let Err(error) = opened.and_then(|mut it| it.write_all(text.as_bytes())) {
        warn(&format!(
            "cannot write the summary to {}: {error}",
            file.display()
        ));
    }
}

struct Upstream(Trust);

impl Sources for Upstream {
    fn pinned(&self, lock: &LockPath, name: &str, pin: &Pin) -> Result<Skill> {
        pinned_content(lock, name, pin, &self.0.sources)
    }

    fn admit(&self, lock: &LockPath, pin: &Pin) -> Result<()> {
        ensure_source_allowed(lock, pin, &self.0.sources)
    }

    fn published(&self, lock: &LockPath, name: &str, pin: &Pin, wanted: Wanted) -> Result<Skill> {
        let request = request_for(lock, name, pin, wanted)?;
        offered_content(upstream::fetch(&[request], &self.0, &|_| {}).remove(0))
    }
}
