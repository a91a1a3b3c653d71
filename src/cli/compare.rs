//! `skillgate compare`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::arguments::ReviewFlags;
use super::session;
use crate::model::Status;
use crate::model::text::command_line;
use crate::review::collections::{self, Shard};
use crate::review::outline::ReportKind;
use crate::{skill, source};

#[derive(Args)]
#[command(after_help = "\
SRC is a folder (a skill, or many), an archive (.zip, .tar.gz, .skill), GIT-URL[#REF[:PATH]], OWNER/REPO, \
a forge's folder URL, npm:NAME@VERSION, pypi:NAME@VERSION, or a clictl spec.

Examples:
  skillgate compare --old examples/v1 --new examples/v2
  skillgate compare --new .claude/skills --against main")]
pub struct Compare {
    /// The version that you trust
    #[arg(long, value_name = "SRC", required_unless_present = "against")]
    old: Option<String>,
    /// The update
    #[arg(long, value_name = "SRC")]
    new: String,
    /// Take the old version from this revision of the checkout that --new is in
    #[arg(long, value_name = "REF", conflicts_with = "old")]
    against: Option<String>,
    /// Split the skills into N shards and review only shard K; join the reports with `merge`
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Compare {
    pub fn run(self, json: bool) -> Result<u8> {
        let mut new = self.review.source.open(&self.new)?;
        let old = match &self.against {
            Some(reference) => {
                let old = source::open_revision(Path::new(&self.new), reference)?;
                new.treat_as_checkout(source::submodules_in_checkout(Path::new(&self.new))?);
                old
            }
            None => source::open(
                self.old.as_deref().unwrap_or_default(),
                &self.review.source.baseline_trust(),
            )?,
        };
        let pairs = collections::pair(&old, &new)?;
        let inputs = self
            .old
            .iter()
            .chain([&self.new])
            .map(PathBuf::from)
            .collect();
        let mut outcome =
            session::review(&self.review, ReportKind::Comparison, inputs, |reviewer| {
                reviewer.compare_all(&old, &new, &pairs, self.shard)
            })?;
        if let Some(shard) = self.shard {
            outcome.mark_as_shard(shard, pairs.iter().map(|pair| pair.name()));
            outcome.report.conclude();
        }
        let shown = skill::without_credentials(&self.new);
        match (outcome.report.status, new.is_single()) {
            (Status::Hold, true) => {
                let scenario = self
                    .review
                    .scenario
                    .as_ref()
                    .map(|file| file.to_string_lossy());
                let mut words = vec!["skillgate", "accept", "--new", &shown];
                words.extend(scenario.iter().flat_map(|file| ["--scenario", file]));
                words.extend(self.review.static_only.then_some("--static"));
                outcome.suggest("to approve it for a pinned skill", command_line(&words))
            }
            (Status::Inconclusive, true) => outcome.suggest(
                "to give it real inputs",
                command_line(&["skillgate", "scenario", "init", &shown]),
            ),
            _ => {}
        }
        outcome.finish(json)
    }
}
