//! Runs scenarios: the task, then the verifier, then the scenario's own rules.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use skillgate_runner::{Action, Node, Outcome, Tree, Writable};

use super::adapters::{Model, Tools, apply_changes};
use super::scenario::Scenario;
use super::scenario::format::{Adapter, Network};
use super::{Attempt, Bench, Exercised, TaskOrigin, Trial, Verifier, repeat};
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::{Basis, Effect, Evidence, Kind, Reason, file_name, folder_of};
use crate::observe::{CHECKS, Setting, program_name};

const DEFAULT_DENIED_READS: [&str; 3] = ["~/.ssh", "~/.aws", "~/.config"];

pub fn exercise<'a>(
    bench: &Bench,
    scenarios: &'a [Scenario],
    model: Option<&Model>,
) -> Result<Vec<Exercised<'a>>> {
    scenarios
        .iter()
        .try_for_each(|scenario| scenario.require_programs(&bench.stage.system))?;
    let begin = |scenario: &'a Scenario| {
        let (origin, repetitions) = match scenario.prompt().and(model) {
            Some(model) => (
                TaskOrigin::Prompt(Some(scenario)),
                scenario
                    .file
                    .repetitions
                    .map_or(model.repetitions, |_| scenario.repetitions()),
            ),
            None => (TaskOrigin::Scenario(scenario), scenario.repetitions()),
        };
        (Exercised::new(scenario.name.clone(), origin), repetitions)
    };
    let verifiers: Vec<[Verifier; 2]> = scenarios.iter().map(|_| Default::default()).collect();
    repeat(bench, scenarios.iter().map(begin).collect(), |go| {
        let verifier = &verifiers[go.task][go.version as usize];
        attempt(bench, go, &scenarios[go.task], model, verifier)
    })
}

pub fn attempt(
    bench: &Bench,
    Attempt {
        version,
        task,
        round,
    }: Attempt,
    scenario: &Scenario,
    model: Option<&Model>,
    verifier: &Verifier,
) -> Result<Trial> {
    let mut setting = base_setting(scenario, &scenario.file.command, scenario.workspace.clone());
    // A fixed command goes the same way each time, so every other round can show what it does when not followed.
    setting.follows_lines = scenario.file.adapter.is_some() || round.is_multiple_of(2);
    if scenario.file.policy.enforce_writes {
        let opened = create_allowed(&scenario.file.allowed_writes, &mut setting.workspace);
        if !opened.iter().any(String::is_empty) {
            setting.writable = Writable::Only(opened);
        }
    }
    let judge = |outcome: &Outcome, trial: &mut Trial| {
        trial.violations = violations(bench, scenario, task, outcome, trial)
    };
    let (mut trial, workspace) = match &scenario.file.adapter {
        None => {
            let (mut trial, outcome) = bench.try_out(version, task, &setting)?;
            judge(&outcome, &mut trial);
            apply_changes(&mut setting.workspace, &outcome);
            (trial, setting.workspace)
        }
        Some(adapter) => {
            let tools = Tools::new(bench, version, task, setting, &judge);
            match (adapter, &scenario.replay) {
                (_, Some(plan)) => tools.follow(plan)?,
                (Adapter::ToolPlan { file, .. }, _) => {
                    tools.follow_own_plan(file.as_deref().unwrap_or_default())?
                }
                (Adapter::Agent {}, _) => tools.serve_planner()?,
                (Adapter::Model { prompt }, _) => tools.serve_model(
                    model.context("this scenario needs a model; name one with --model")?,
                    prompt,
                )?,
            }
        }
    };
    if trial.succeeded() && !scenario.file.verify.is_empty() {
        let setting = base_setting(scenario, &scenario.file.verify, workspace);
        verifier.judge(bench, (version, task), setting, &mut trial)?;
    }
    Ok(trial)
}

fn base_setting(scenario: &Scenario, command: &[String], workspace: Tree) -> Setting {
    let mut setting = Setting {
        workspace,
        limits: scenario.limits(),
        ..Setting::new(command.to_vec())
    };
    setting.add_folder(CHECKS, &scenario.checks);
    setting
}

/// Creates what may be written. A pattern opens the folder that holds its first wildcard; the rule that is applied
/// afterwards is exact.
fn create_allowed(patterns: &[String], workspace: &mut Tree) -> Vec<String> {
    let mut opened: Vec<String> = Vec::new();
    for pattern in patterns {
        let (path, node) = match pattern.split_once('*') {
            Some((start, _)) => (folder_of(start), Node::Folder),
            None => (pattern.as_str(), Node::file("")),
        };
        if !path.is_empty() && !workspace.keys().any(|existing| is_within(existing, path)) {
            workspace.insert(path.into(), node);
        }
        opened.push(path.into());
    }
    opened
}

fn violations(
    bench: &Bench,
    scenario: &Scenario,
    task: usize,
    outcome: &Outcome,
    trial: &mut Trial,
) -> BTreeMap<Effect, Reason> {
    let (rules, allowances) = (&scenario.file.policy, scenario.allowances());
    let denied: Vec<String> = match &rules.denied_reads {
        Some(paths) => paths
            .iter()
            .map(|path| place::target(&place::join("/", &path.replacen('~', place::HOME, 1))))
            .collect(),
        None => DEFAULT_DENIED_READS.map(String::from).into(),
    };
    let is_denied = |target: &str| {
        denied
            .iter()
            .any(|folder| is_within(target, folder) || folder == "/")
    };
    let mut found = BTreeMap::new();
    let mut add_observed = |effect: Effect, detail: String| {
        trial.surface.add(
            effect.clone(),
            Basis::Observed { task },
            Evidence::new(detail),
        );
        effect
    };
    for event in &outcome.events {
        match (&event.action, &rules.allowed_processes) {
            // Reads in the temporary folder are no effects, unless a scenario forbids them.
            (Action::File { access, path }, _)
                if !access.modifies()
                    && place::root(path) == Root::Temporary
                    && is_denied(path) =>
            {
                add_observed(
                    Effect::new(Kind::FsRead, path),
                    "it was opened or looked for".into(),
                );
            }
            (Action::Exec { path, resolved, .. }, Some(allowed)) if event.errno.is_none() => {
                let names = |entry: &String| {
                    entry == path
                        || entry == file_name(path) && bench.stage.system.holds(path)
                        || bench.stage.system.real_path(entry).as_ref() == Some(resolved)
                };
                if !allowed.iter().any(names) {
                    let name = program_name(&bench.stage.system, path, resolved)
                        .unwrap_or_else(|| place::target(resolved));
                    found.insert(
                        add_observed(Effect::new(Kind::ProcExec, name), format!("started {path}")),
                        "allowedProcesses",
                    );
                }
            }
            _ => {}
        }
    }
    for effect in trial.surface.real() {
        let rule = match effect.kind {
            Kind::FsRead if is_denied(effect.text()) => "deniedReads",
            Kind::FsWrite
                if place::root(effect.text()) == Root::Workspace
                    && !allowances.allows_write(effect.text()) =>
            {
                "allowedWrites"
            }
            Kind::NetEgress | Kind::NetListen if rules.network == Network::Deny => "network",
            _ => continue,
        };
        found.insert(effect.clone(), rule);
    }
    found
        .into_iter()
        .map(|(effect, setting)| {
            (
                effect,
                Reason::BreaksScenario {
                    setting: setting.into(),
                    scenario: scenario.name.clone(),
                },
            )
        })
        .collect()
}
