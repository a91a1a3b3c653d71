//! `skillgate run`: does a scenario's task once, with the copy that was just verified.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::arguments::RunnerFlags;
use super::console_io::Progress;
use super::pins::{LockFlag, answer, existing_pin, refuse_drift};
use crate::exercise::watched::Watched;
use crate::exercise::{Version, scenario, scripted};
use crate::model::Status;
use crate::model::text::printable;
use crate::report::{self, out_folder};
use crate::review::{Options, Reviewer};
use crate::skill::folder;

/// Run a scenario's task with a pinned skill, refusing if the skill has drifted
#[derive(Args)]
#[command(
    after_help = "Example:\n  skillgate run --skill examples/v1 --name invoices --scenario examples/task/scenario.json"
)]
pub struct Run {
    #[arg(long, value_name = "DIR")]
    skill: PathBuf,
    /// The pin [default: the skill's folder]
    #[arg(long)]
    name: Option<String>,
    #[arg(long, value_name = "FILE")]
    scenario: PathBuf,
    /// A new or empty folder for the evidence [default: one under $XDG_STATE_HOME/skillgate]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    runner: RunnerFlags,
}

impl Run {
    pub fn run(self, json: bool) -> Result<u8> {
        let skill = folder::freeze(&self.skill)?;
        let (name, pin) = existing_pin(&self.lock.open()?, self.name.as_deref(), &skill)?;
        if skill.digest != pin.sha256 {
            return refuse_drift(&name, &pin, &skill, json);
        }
        let options =
            Options { scenarios: scenario::load(&self.scenario)?, runner: self.runner.options(), ..Options::default() };
        let inputs: Vec<_> =
            options.scenarios.iter().flat_map(|scenario| scenario.inputs.clone()).chain([self.skill]).collect();
        let (out, progress, unwatched) =
            (out_folder::prepare(self.out.as_deref(), &inputs)?, Progress::new(), Watched::new());
        let show = |activity: &str| progress.show(activity);
        let reviewer = Reviewer::new(options, out.clone(), &show);
        let bench = reviewer.bench(None, &skill, &unwatched)?;
        let (mut tasks, mut status, mut reasons) = (Vec::new(), Status::Pass, Vec::new());
        for (index, scenario) in reviewer.options.scenarios.iter().enumerate() {
            scenario.require_programs(&bench.stage.system)?;
            let trial = scripted::attempt(&bench, Version::New, index, scenario)?;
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
            tasks.push(json!({"name": scenario.name, "succeeded": trial.succeeded(), "effects": effects, "runs": trial.records, "isolation": isolation}));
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
