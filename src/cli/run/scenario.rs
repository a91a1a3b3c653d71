//! `skillgate run --scenario`: one version does a scenario's task once.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::Run;
use crate::cli::console_io::{Progress, answer};
use crate::cli::model_flags::ModelFlags;
use crate::cli::pins::drift::refuse_drift;
use crate::cli::pins::names::existing_pin;
use crate::cli::pins::plugins::freeze_for_pin;
use crate::cli::withdrawn::{heed, ledger_as_kept};
use crate::exercise::watched::Watched;
use crate::exercise::{Attempt, Verifier, Version, scenario, scripted};
use crate::model::Status;
use crate::model::text::{printable, printable_path};
use crate::report::{self, out_folder};
use crate::review::outline::Isolation;
use crate::review::{Options, Reviewer};

impl Run {
    pub(super) fn run_scenario(&self, file: &Path, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let (chosen, skill) =
            freeze_for_pin(&lock, &lock.read()?, self.name.as_deref(), &self.skill)?;
        let (name, pin) = existing_pin(&lock, chosen.as_deref(), &skill)?;
        if skill.digest != pin.sha256 {
            return refuse_drift(&name, &pin, &skill, json);
        }
        heed(ledger_as_kept(&lock, &self.policy)?.admit_pin(&name, &pin))?;
        let skill = self.equipped(skill, &name, &pin)?;
        let scenarios = scenario::load(file)?;
        let model = ModelFlags::default().model(&scenarios, false)?;
        let options = Options {
            runner: self.runner.options(&scenarios)?,
            scenarios,
            model,
            ..Options::default()
        };
        let inputs: Vec<_> = options
            .scenarios
            .iter()
            .flat_map(|scenario| scenario.inputs.clone())
            .chain([self.skill.clone()])
            .collect();
        let (out, progress, unwatched) = (
            out_folder::prepare(self.out.as_deref(), &inputs)?,
            Progress::new(),
            Watched::new(),
        );
        let show = |activity: &str| progress.show(activity);
        let reviewer = Reviewer::new(options, out.clone(), &show);
        let bench = reviewer.bench(None, &skill, &unwatched)?;
        let (mut tasks, mut status, mut reasons) = (Vec::new(), Status::Pass, Vec::new());
        for (index, scenario) in reviewer.options.scenarios.iter().enumerate() {
            scenario.require_programs(&bench.stage.system)?;
            let trial = scripted::attempt(
                &bench,
                Attempt {
                    version: Version::New,
                    task: index,
                    round: 0,
                },
                scenario,
                reviewer.options.model.as_ref(),
                &Verifier::default(),
            )?;
            let broken = trial
                .violations
                .iter()
                .map(|(effect, rule)| format!("{effect}: {rule}"));
            let faults: Vec<_> = broken
                .chain(
                    (!trial.succeeded()).then(|| format!("{}: {}", scenario.name, trial.failure())),
                )
                .collect();
            status = status.max(if !faults.is_empty() {
                Status::Hold
            } else if trial.holes.is_empty() {
                Status::Pass
            } else {
                Status::Inconclusive
            });
            reasons.extend(faults.into_iter().chain(trial.holes.iter().cloned()));
            let effects: Vec<_> = trial.surface.real().map(ToString::to_string).collect();
            tasks.push(json!({
                "name": scenario.name, "succeeded": trial.succeeded(), "effects": effects, "runs": trial.records,
                "calls": trial.calls, "isolation": Isolation::from(trial.isolation),
            }));
        }
        progress.clear();
        let word = if status == Status::Pass {
            "EXECUTED".into()
        } else {
            status.to_string()
        };
        let document = json!({
            "schema": "skillgate.execution/1",
            "status": word,
            "name": name,
            "sha256": skill.digest,
            "reasons": reasons,
            "scenarios": tasks,
        });
        report::write(&out, "execution.json", &report::json(&document)?)?;
        let details: String = reasons
            .iter()
            .map(|reason| format!("  {}\n", printable(reason)))
            .collect();
        answer(
            json,
            &document,
            &format!(
                "{word}  {}\n{details}Evidence: {}\n",
                printable(&name),
                printable_path(&out)
            ),
        )?;
        Ok(status.exit_code())
    }
}
