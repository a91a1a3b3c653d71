//! `skillgate run`: real work, or a scenario's task, with the copy of a skill that was just verified.

mod command;
mod scenario;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

pub(super) use self::command::report_refusals;
use super::arguments::PolicyFlag;
use super::lock_flag::LockFlag;
use super::runner_flags::RunnerFlags;
use crate::lock::Pin;
use crate::model::Pattern;
use crate::model::text::command_line;
use crate::skill::Skill;
use crate::{dependencies, parallel, surface};

#[derive(Args)]
#[command(
    override_usage = "skillgate run [OPTIONS] --skill <DIR> -- <COMMAND>...\n       skillgate run [OPTIONS] --skill \
        <DIR> --scenario <FILE>"
)]
#[command(after_help = "\
With a COMMAND, the exit code is the command's, or 125 if skillgate refuses or fails.

Examples:
  skillgate run --skill .claude/skills/invoices -- python3 /skill/scripts/total.py
  skillgate run --skill examples/v1 --name invoices --scenario examples/task/scenario.json")]
pub struct Run {
    /// The folder of a pinned skill; the run sees it at /skill
    #[arg(long, value_name = "DIR")]
    skill: PathBuf,
    /// The pin's name [default: that of the skill's folder]
    #[arg(long)]
    name: Option<String>,
    /// Grant this too, such as net.egress:api.example.com, env.read:NAME or fs.read:~/data
    #[arg(long, value_name = "EFFECT", conflicts_with = "scenario")]
    allow: Vec<Pattern>,
    /// The project that the command gets [default: the lockfile's folder if you are in it, else the working folder]
    #[arg(long, value_name = "DIR", conflicts_with = "scenario")]
    project: Option<PathBuf>,
    /// Give it exactly the Python and npm packages that its pin records
    #[arg(long)]
    deps: bool,
    /// Instead of a command, do this scenario's task once in a review's sandbox
    #[arg(
        long,
        value_name = "FILE",
        required_unless_present = "command",
        conflicts_with = "command"
    )]
    scenario: Option<PathBuf>,
    /// A new or empty folder for the scenario's evidence [default: one under $XDG_STATE_HOME/skillgate]
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    out: Option<PathBuf>,
    /// What to run, after `--`
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    runner: RunnerFlags,
}

impl Run {
    pub fn run(self, json: bool) -> Result<u8> {
        match &self.scenario {
            Some(file) => self.run_scenario(file, json),
            None => self.run_command(json),
        }
    }

    /// Under `--deps`, `skill` with the packages of its pin.
    fn equipped(&self, mut skill: Skill, name: &str, pin: &Pin) -> Result<Skill> {
        if !self.deps {
            return Ok(skill);
        }
        let asks_for_packages = || {
            let inventory = parallel::on_large_stack(|| surface::inventory(&skill));
            dependencies::are_asked_for(&skill, &inventory)
        };
        let folder = self.skill.to_string_lossy();
        ensure!(
            !pin.dependencies.is_empty() || !asks_for_packages(),
            "the pin of {name} records no packages; record them with `{}`",
            command_line(&[
                "skillgate",
                "accept",
                "--deps",
                "--new",
                &folder,
                "--name",
                name
            ])
        );
        skill.provenance.environments = dependencies::install(&pin.dependencies)
            .with_context(|| format!("cannot get the packages that the pin of {name} records"))?;
        Ok(skill)
    }
}
