//! `skillgate run`: real work, or a scenario's task, with the copy of a skill that was just verified.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use serde_json::json;

use super::arguments::{PolicyFlag, RunnerFlags};
use super::console_io::{Progress, answer, complain, inform, warn};
use super::model_flags::ModelFlags;
use super::pins::{LockFlag, describe_drift, existing_pin, refuse_drift};
use crate::confined::{self, Grants, Work};
use crate::exercise::subject::Subject;
use crate::exercise::watched::Watched;
use crate::exercise::{Version, scenario, scripted};
use crate::guard::{self, Chosen};
use crate::lock::Pin;
use crate::lock::file::LockPath;
use crate::model::text::{command_line, printable};
use crate::model::{Kind, Pattern, Status};
use crate::report::{self, out_folder};
use crate::review::{Options, Reviewer};
use crate::skill::{declared, folder};

/// What `run -- COMMAND` exits with when the fault is not the command's, as `env` and `docker run` do.
pub const NOT_RUN: u8 = 125;
const MAX_REFUSALS_SHOWN: usize = 20;

/// Run a command with a pinned skill, confined to the project and to what was accepted
#[derive(Args)]
#[command(
    override_usage = "skillgate run [OPTIONS] --skill <DIR> -- <COMMAND>...\n       skillgate run [OPTIONS] --skill <DIR> --scenario <FILE>"
)]
#[command(after_help = "\
With a COMMAND, the exit code is the command's, or 125 if skillgate refuses or fails.

Examples:
  skillgate run --skill .claude/skills/invoices -- python3 /skill/scripts/total.py
  skillgate run --skill examples/v1 --name invoices --scenario examples/task/scenario.json")]
pub struct Run {
    #[arg(long, value_name = "DIR")]
    skill: PathBuf,
    /// The pin [default: the skill's folder]
    #[arg(long)]
    name: Option<String>,
    /// Grant this too, such as net.egress:api.example.com, env.read:NAME or fs.read:~/data
    #[arg(long, value_name = "EFFECT", conflicts_with = "scenario")]
    allow: Vec<Pattern>,
    /// Instead of a command, do this scenario's task once in a review's sandbox
    #[arg(long, value_name = "FILE", required_unless_present = "command", conflicts_with = "command")]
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

    /// Stdout is the command's, so all that we have to say goes to stderr.
    fn run_command(self, json: bool) -> Result<u8> {
        if std::env::args_os().rev().nth(self.command.len()).is_none_or(|word| word != "--") {
            let (skill, command) = (self.skill.to_string_lossy(), command_line(&self.command));
            complain(&anyhow!(
                "the command must follow `--`: skillgate run --skill {} -- {command}",
                command_line(&[&skill])
            ));
            return Ok(NOT_RUN);
        }
        let (skill, lock) = (folder::freeze(&self.skill)?, LockPath::locate(self.lock.lock.as_deref())?);
        let (skill, (name, mut pin)) = match confined::matching_pin(&lock, self.name.as_deref(), &skill) {
            Some(found) => (skill, found),
            None => {
                let found = existing_pin(&self.lock.open()?, self.name.as_deref(), &skill)?;
                // Opening the lockfile may have finished an update that was cut short.
                (if found.1.sha256 == skill.digest { skill } else { folder::freeze(&self.skill)? }, found)
            }
        };
        if skill.digest != pin.sha256 {
            let differences = describe_drift(&pin, &skill).1;
            bail!(
                "DRIFT: {} is not the pinned version of {name} ({}); review it with `skillgate accept`",
                skill.source,
                differences.lines().map(str::trim).collect::<Vec<_>>().join(", ")
            );
        }
        // The Node implementation recorded no surface.
        if pin.files.is_empty() {
            pin = Pin::new(&skill, &Subject::read(None, &skill).new_reading.surface, &pin.basis);
        }
        let here = std::env::current_dir()?;
        let chosen = Chosen { lock: Some(lock.file.clone()), policy: self.policy.locate() };
        if let Some(reason) = guard::blocked_in_command(&self.command, &here, &self.skill, &chosen)?.first() {
            bail!("the command uses another skill, and {reason}");
        }
        if self.allow.iter().any(|pattern| pattern.0.kind == Kind::NetListen) {
            warn("net.listen opens no port of this machine; only the run itself can connect to its servers");
        }
        let declared = [declared::read(&skill).0, pin.declared].concat();
        let work = Work {
            skill: &skill,
            project: confined::project(lock.project(), here),
            settings: chosen.policy.into_iter().chain([lock.file]).collect(),
            grants: Grants::new(&name, &pin.surface, self.allow, self.policy.load(&[self.skill])?)
                .narrowed_to(&declared),
            options: self.runner.options(&[])?,
            command: self.command,
        };
        let done = work.run()?;
        if json {
            inform(
                &json!({"status": "EXECUTED", "name": name, "code": done.code, "refusals": done.refusals}).to_string(),
            );
            return Ok(done.code);
        }
        for refusal in done.refusals.iter().take(MAX_REFUSALS_SHOWN) {
            let remedy =
                refusal.allow.as_ref().map(|effect| format!("; to let it: --allow {}", command_line(&[effect])));
            inform(&format!("skillgate: refused: {}{}", refusal.what, remedy.unwrap_or_default()));
        }
        if done.refusals.len() > MAX_REFUSALS_SHOWN {
            inform(&format!("skillgate: refused {} more; --json lists them", done.refusals.len() - MAX_REFUSALS_SHOWN));
        }
        Ok(done.code)
    }

    fn run_scenario(&self, file: &Path, json: bool) -> Result<u8> {
        let skill = folder::freeze(&self.skill)?;
        let (name, pin) = existing_pin(&self.lock.open()?, self.name.as_deref(), &skill)?;
        if skill.digest != pin.sha256 {
            return refuse_drift(&name, &pin, &skill, json);
        }
        let scenarios = scenario::load(file)?;
        let model = ModelFlags::default().model(&scenarios, false)?;
        let options = Options { runner: self.runner.options(&scenarios)?, scenarios, model, ..Options::default() };
        let inputs: Vec<_> =
            options.scenarios.iter().flat_map(|scenario| scenario.inputs.clone()).chain([self.skill.clone()]).collect();
        let (out, progress, unwatched) =
            (out_folder::prepare(self.out.as_deref(), &inputs)?, Progress::new(), Watched::new());
        let show = |activity: &str| progress.show(activity);
        let reviewer = Reviewer::new(options, out.clone(), &show);
        let bench = reviewer.bench(None, &skill, &unwatched)?;
        let (mut tasks, mut status, mut reasons) = (Vec::new(), Status::Pass, Vec::new());
        for (index, scenario) in reviewer.options.scenarios.iter().enumerate() {
            scenario.require_programs(&bench.stage.system)?;
            let trial = scripted::attempt(&bench, Version::New, index, scenario, reviewer.options.model.as_ref())?;
            let broken = trial.violations.iter().map(|(effect, rule)| format!("{effect}: {rule}"));
            let faults: Vec<_> =
                broken.chain((!trial.succeeded()).then(|| format!("{}: {}", scenario.name, trial.failure()))).collect();
            status = status.max(if !faults.is_empty() {
                Status::Hold
            } else if trial.holes.is_empty() {
                Status::Pass
            } else {
                Status::Inconclusive
            });
            reasons.extend(faults.into_iter().chain(trial.holes.iter().cloned()));
            let effects: Vec<_> = trial.surface.real().map(ToString::to_string).collect();
            let isolation = json!({"landlockAbi": trial.isolation.landlock_abi, "seccomp": trial.isolation.seccomp, "limits": trial.isolation.limits.name()});
            tasks.push(json!({"name": scenario.name, "succeeded": trial.succeeded(), "effects": effects, "runs": trial.records, "calls": trial.calls, "isolation": isolation}));
        }
        progress.clear();
        let word = if status == Status::Pass { "EXECUTED".into() } else { status.to_string() };
        let document = json!({"schema": "skillgate.execution/1", "status": word, "name": name, "sha256": skill.digest, "reasons": reasons, "scenarios": tasks});
        report::write(&out, "execution.json", &report::json(&document)?)?;
        let details: String = reasons.iter().map(|reason| format!("  {}\n", printable(reason))).collect();
        answer(
            json,
            &document,
            &format!("{word}  {}\n{details}Evidence: {}\n", printable(&name), printable(&out.to_string_lossy())),
        )?;
        Ok(status.exit_code())
    }
}
