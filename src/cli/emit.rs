//! `skillgate emit`.

use anyhow::Result;
use clap::Args;

use super::arguments::SourceFlags;
use super::console_io::{Progress, print};
use super::pins::LockFlag;
use super::runner_flags::RunnerFlags;
use crate::emit::{Format, emit};
use crate::lock::names_for;
use crate::lock::withheld::Withheld;
use crate::model::Effect;
use crate::model::text::printable;
use crate::report;
use crate::review::{Options, Reviewer};
use crate::skill::Skill;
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
    #[command(flatten)]
    lock: LockFlag,
}

impl Emit {
    /// By each pin of this content, of this folder or of this name, since a withholding outlasts a version.
    fn withheld_from(&self, skill: &Skill) -> Result<Vec<Withheld>> {
        let lock = self.lock.locate()?;
        let path = skill.folder.as_deref().map(|folder| lock.portable(folder));
        let mut pins = lock.read()?.skills;
        pins.retain(|name, pin| {
            pin.sha256 == skill.digest
                || path.is_some() && pin.path == path
                || names_for(&skill.name).contains(name)
        });
        Ok(pins.values().map(Withheld::in_whole_grants).collect())
    }
    pub fn run(self, json: bool) -> Result<u8> {
        let skill = self.source_flags.open_one(&self.source)?;
        let options = Options {
            static_only: self.static_only,
            runner: self.runner.options(&[])?,
            ..Options::default()
        };
        let (evidence, progress) = (TemporaryFolder::new()?, Progress::new());
        let mut review = Reviewer::new(options, evidence.path().into(), &|activity| {
            progress.show(activity)
        })
        .assess(&skill, &[])?;
        progress.clear();
        let (withheld, found) = (self.withheld_from(&skill)?, review.surface.0.len());
        let is_left = |effect: &Effect| {
            !withheld
                .iter()
                .any(|it| it.refusing(effect.kind, effect.text()).is_some())
        };
        review.surface.0.retain(|effect, _| is_left(effect));
        let mut emitted = emit(&skill.name, &review.surface, self.format);
        if review.surface.0.len() < found {
            emitted.document += "# What its pin withholds is left out.\n";
        }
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
