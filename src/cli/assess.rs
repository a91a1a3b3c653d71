//! `skillgate assess`: one version, with nothing to compare it with.

use anyhow::Result;
use clap::Args;

use super::arguments::ReviewFlags;
use super::session;
use crate::review::Reviewer;
use crate::review::outline::ReportKind;

/// Show the structure and the reach of skills that you have not used before
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate assess examples/v2")]
pub struct Assess {
    /// A skill, or a folder of skills
    #[arg(value_name = "SRC")]
    source: String,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Assess {
    pub fn run(self, json: bool) -> Result<u8> {
        let collection = self.review.source.open(&self.source)?;
        let assess = |reviewer: &Reviewer| reviewer.assess_all(&collection, &collection.members);
        session::review(
            &self.review,
            ReportKind::Assessment,
            vec![self.source.into()],
            assess,
        )?
        .finish(json)
    }
}
