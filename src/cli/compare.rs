//! `skillgate compare`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::arguments::ReviewFlags;
use super::session;
use crate::review::collections;
use crate::review::outline::ReportKind;
use crate::skill::collection::Collection;

/// Report what the new version of a skill does that the old one did not
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate compare --old examples/v1 --new examples/v2")]
pub struct Compare {
    /// The version that you trust
    #[arg(long, value_name = "SRC")]
    old: PathBuf,
    /// The update
    #[arg(long, value_name = "SRC")]
    new: PathBuf,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Compare {
    pub fn run(self, json: bool) -> Result<u8> {
        let (old, new) = (Collection::in_folder(&self.old)?, Collection::in_folder(&self.new)?);
        let (pairs, options) = (collections::pair(&old, &new)?, self.review.options()?);
        let compare = |reviewer: &crate::review::Reviewer| reviewer.compare_all(&old, &new, &pairs, None);
        session::review(&self.review, options, ReportKind::Comparison, vec![self.old, self.new], compare)?.finish(json)
    }
}
