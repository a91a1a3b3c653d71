//! `skillgate compare`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::arguments::ReviewFlags;
use super::console_io::{Progress, print};
use crate::lock::{self, Lockfile, Pin};
use crate::model::{Status, sha256};
use crate::report::{self, out_folder, terminal};
use crate::review::outline::ReportKind;
use crate::review::{self, Reviewer};
use crate::skill::{Skill, folder};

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

fn open(path: &Path) -> Result<Skill> {
    let skill = folder::freeze(path)?;
    ensure!(skill.main_file().is_some(), "{} has no SKILL.md; name the skill's own folder", path.display());
    Ok(skill)
}

impl Compare {
    pub fn run(self, json: bool) -> Result<u8> {
        let (old, new, options) = (open(&self.old)?, open(&self.new)?, self.review.options()?);
        let inputs: Vec<_> =
            options.scenarios.iter().flat_map(|scenario| scenario.inputs.clone()).chain([self.old, self.new]).collect();
        let out = out_folder::prepare(self.review.out.as_deref(), &inputs)?;
        let progress = Progress::new();
        let review = Reviewer::new(options, out.clone(), &|activity| progress.show(activity)).compare(&old, &new)?;
        progress.clear();
        let report = review::combine(ReportKind::Comparison, vec![review.report]);
        let document = report::write_all(&report, &out)?;
        if report.status == Status::Pass {
            let pin =
                Pin { evidence_sha256: Some(sha256(&document)), ..Pin::new(&new, &review.surface, "comparison-pass") };
            report::write(
                &out,
                lock::FILE_NAME,
                &report::json(&Lockfile { skills: [(new.name, pin)].into(), ..Lockfile::default() })?,
            )?;
        }
        print(&if json { document } else { terminal::render(&report, &out) })?;
        Ok(report.status.exit_code())
    }
}
