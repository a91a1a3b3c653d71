//! `skillgate emit`.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::arguments::{PolicyFlag, SourceFlags};
use super::console_io::{Progress, answer, print, warn};
use super::lock_flag::LockFlag;
use super::pins::packages::{part, pinned_part};
use super::runner_flags::RunnerFlags;
use crate::emit::bill::{Part, bill};
use crate::emit::{Format, emit};
use crate::lock::names_for;
use crate::lock::withheld::Withheld;
use crate::model::Effect;
use crate::model::text::printable;
use crate::report;
use crate::review::{Options, Reviewer};
use crate::skill::Skill;
use crate::storage::temporary::TemporaryFolder;

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate emit examples/v2 --format egress-allowlist")]
pub struct Emit {
    /// The skill [default for cyclonedx: every pin]
    #[arg(value_name = "SRC")]
    source: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value = "policy")]
    format: Format,
    /// Read the skill without running it; needs no sandbox
    #[arg(long = "static")]
    static_only: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    source_flags: SourceFlags,
    #[command(flatten)]
    runner: RunnerFlags,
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

    /// A skill gets what was resolved for a pin of the same content.
    fn parts(&self) -> Result<Vec<Part>> {
        let lock = self.lock.locate()?;
        let pins = lock.read()?.skills;
        if let Some(source) = &self.source {
            let collection = self.source_flags.open(source)?;
            collection.prepare(&collection.members)?;
            let skills = collection.members.iter().map(|it| collection.freeze(it));
            let describe = |skill: Skill| {
                part(
                    &skill.name,
                    &skill,
                    pins.values().find(|it| it.sha256 == skill.digest),
                )
            };
            return skills.map(|skill| skill.map(describe)).collect();
        }
        ensure!(
            !pins.is_empty(),
            "{} has no pins; name a skill, or make pins with `skillgate pin`",
            lock.file.display()
        );
        let sources = self.policy.sources()?;
        pins.iter()
            .map(|(name, pin)| pinned_part(&lock, name, pin, &sources))
            .collect()
    }

    fn print_bill(&self) -> Result<u8> {
        let parts = self.parts()?;
        for part in &parts {
            for (file, cause) in &part.inventory.unlisted {
                warn(&format!(
                    "the bill lacks the packages in {file} of {}: {cause}",
                    part.name
                ));
            }
        }
        let is_of_one_skill = self.source.is_some() && parts.len() == 1;
        print(&report::json(&bill(&parts, is_of_one_skill))?).map(|()| 0)
    }

    pub fn run(self, json: bool) -> Result<u8> {
        if self.format == Format::Cyclonedx {
            return self.print_bill();
        }
        let source = self.source.as_ref();
        let source =
            source.context("name a skill; only --format cyclonedx describes a whole lockfile")?;
        let skill = self.source_flags.open_one(source)?;
        let options = Options {
            static_only: self.static_only,
            runner: self.runner.options(&[])?,
            ..Options::default()
        };
        let (evidence, progress) = (TemporaryFolder::new()?, Progress::new());
        let (review, mut surface) = Reviewer::new(options, evidence.path().into(), &|activity| {
            progress.show(activity)
        })
        .survey(&skill)?;
        progress.clear();
        let (withheld, found) = (self.withheld_from(&skill)?, surface.0.len());
        let is_left = |effect: &Effect| {
            !withheld
                .iter()
                .any(|it| it.refusing(effect.kind, effect.text()).is_some())
        };
        surface.0.retain(|effect, _| is_left(effect));
        let mut emitted = emit(&skill.name, &surface, self.format);
        if surface.0.len() < found {
            emitted.document += "# What its pin withholds is left out.\n";
        }
        for doubt in &review.report.uncertainties {
            emitted.document += &format!("# May be incomplete. {}\n", printable(doubt));
        }
        answer(json, &emitted, &emitted.document).map(|()| 0)
    }
}
