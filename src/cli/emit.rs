//! `skillgate emit`.

use anyhow::Result;
use clap::Args;

use super::arguments::SourceFlags;
use super::console_io::{Progress, print};
use super::runner_flags::RunnerFlags;
use crate::emit::{Format, emit};
use crate::model::text::printable;
use crate::report;
use crate::review::{Options, Reviewer};
use crate::storage::temporary::TemporaryFolder;

/// Print a least-privilege policy for a skill
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate emit examples/v2 --format egress-allowlist")]
pub struct Emit {
    /// The skill
    #[arg(value_name = "SRC")]
    source: String,
    /// The tool that the policy is for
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
        let options = Options {
            static_only: self.static_only,
            runner: self.runner.options(&[])?,
            ..Options::default()
        };
        let (evidence, progress) = (TemporaryFolder::new()?, Progress::new());
        let review = Reviewer::new(options, evidence.path().into(), &|activity| {
            progress.show(activity)
        })
        .assess(&skill, &[])?;
        progress.clear();
        let mut emitted = emit(&skill.name, &review.surface, self.format);
        for doubt in &review.report.uncertainties {
            emitted.document += &format!("# May be incomplete. {}\n", printable(doubt));
        }
        print(&if json {
            report::json(&emitted)?
        } else {
            emitted.document
        })
        .map(|()| 0)
    }
}
