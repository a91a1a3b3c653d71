//! `skillgate scenario init`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::arguments::SourceFlags;
use super::console_io::answer;
use crate::exercise::subject::Subject;
use crate::exercise::{commands, suite};
use crate::lock;
use crate::model::text::{command_line, printable};
use crate::report::out_folder;

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate scenario init examples/v1 --out invoices-suite")]
pub struct Scenario {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Write the commands and inputs that skillgate works out for a skill as a suite to edit
    #[command(after_help = "Example:\n  skillgate scenario init examples/v1 --out invoices-suite")]
    Init {
        /// The skill
        #[arg(value_name = "SRC")]
        source: String,
        /// A new or empty folder [default: NAME-scenarios]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        source_flags: SourceFlags,
    },
}

impl Scenario {
    pub fn run(self, json: bool) -> Result<u8> {
        let Action::Init {
            source,
            source_flags,
            out,
        } = self.action;
        let skill = source_flags.open_one(&source)?;
        let subject = Subject::read(None, &skill);
        let commands = commands::work_out(&subject);
        ensure!(
            !commands.is_empty(),
            "{} has no script, hook or load-time command, so there is nothing for a scenario to run",
            skill.source
        );
        let folder =
            out.unwrap_or_else(|| format!("{}-scenarios", lock::name_for(&skill.name)).into());
        let suite = suite::write(
            &out_folder::prepare(Some(&folder), skill.folder.as_slice())?,
            &skill,
            &commands,
            &subject.new_reading.surface,
        )?;
        let next = command_line(&[
            "skillgate",
            "compare",
            "--old",
            &skill.source,
            "--new",
            &skill.source,
            "--scenario",
            &suite.to_string_lossy(),
        ]);
        let text = format!(
            "Wrote {}. Edit the commands and inputs, add a verifier, then try it:\n  {}\n",
            suite.display(),
            printable(&next)
        );
        answer(json, &serde_json::json!({"suite": suite}), &text).map(|()| 0)
    }
}
