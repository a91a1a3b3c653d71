//! `skillgate assess`: one version, with nothing to compare it with.

use anyhow::{Context, Result};
use clap::Args;

use super::arguments::ReviewFlags;
use super::session;
use crate::lock::plugins::Installed;
use crate::review::Reviewer;
use crate::review::outline::ReportKind;

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate assess examples/v2")]
pub struct Assess {
    /// A skill or a folder of skills, or any other source that `add` takes
    #[arg(value_name = "SRC")]
    source: String,
    /// Take SRC, the folder of a plugin, as one unit with its marketplace entry
    #[arg(long)]
    whole: bool,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Assess {
    pub fn run(self, json: bool) -> Result<u8> {
        if self.whole {
            return self.assess_plugin(json);
        }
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

    fn assess_plugin(self, json: bool) -> Result<u8> {
        let found = Installed::at(self.source.as_ref()).with_context(|| {
            format!(
                "{} is not the folder of a plugin; check the path, or drop --whole",
                self.source
            )
        })?;
        let whole = self.review.source.admit(found.freeze(None)?)?;
        let assess = |reviewer: &Reviewer| Ok(vec![reviewer.assess(&whole, &[])?]);
        session::review(
            &self.review,
            ReportKind::Assessment,
            vec![found.folder],
            assess,
        )?
        .finish(json)
    }
}
