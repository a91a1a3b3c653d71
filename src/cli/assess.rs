//! `skillgate assess` and `skillgate emit`: one version, with nothing to compare it with.

use anyhow::Result;
use clap::Args;

use super::arguments::{ReviewFlags, RunnerFlags, SourceFlags};
use super::console_io::{Progress, print};
use super::session;
use crate::emit::{Format, emit};
use crate::report;
use crate::review::outline::ReportKind;
use crate::review::{Options, Reviewer};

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
        session::review(&self.review, ReportKind::Assessment, vec![self.source.into()], assess)?.finish(json)
    }
}

/// Print a least-privilege policy for a skill
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate emit examples/v2 --format egress-allowlist")]
pub struct Emit {
    #[arg(value_name = "SRC")]
    source: String,
    #[arg(long, value_enum, default_value = "policy")]
    format: Format,
    /// Only read the skill; needs no sandbox
    #[arg(long = "static")]
    static_only: bool,
    #[command(flatten)]
    source_flags: SourceFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

impl Emit {
    pub fn run(self, json: bool) -> Result<u8> {
        let skill = self.source_flags.open_one(&self.source)?;
        let options =
            Options { static_only: self.static_only, runner: self.runner.options(&[])?, ..Options::default() };
        let (evidence, progress) = (crate::storage::TemporaryFolder::new()?, Progress::new());
        let review =
            Reviewer::new(options, evidence.path().into(), &|activity| progress.show(activity)).assess(&skill, &[])?;
        progress.clear();
        let mut emitted = emit(&skill.name, &review.surface, self.format);
        for doubt in &review.report.uncertainties {
            emitted.document += &format!("# May be incomplete. {}\n", crate::model::text::printable(doubt));
        }
        print(&if json { report::json(&emitted)? } else { emitted.document }).map(|()| 0)
    }
}
