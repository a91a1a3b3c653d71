//! Runs scenarios: the task, then the verifier, then the scenario's own rules.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use skillgate_runner::{Action, Ending, Node, Outcome, Tree, Writable};

use super::scenario::{Network, Scenario};
use super::trial::{complaint, describe_ending};
use super::{Bench, Exercised, Origin, Runs, Trial, Version};
use crate::model::pattern::is_within;
use crate::model::place::{self, Root, WORKSPACE};
use crate::model::{Basis, Effect, Evidence, Kind, file_name, folder_of};
use crate::observe::{CHECKS, Setting, program_name};
use crate::parallel;

const DEFAULT_DENIED_READS: [&str; 3] = ["~/.ssh", "~/.aws", "~/.config"];

pub fn exercise<'a>(bench: &Bench, scenarios: &'a [Scenario]) -> Result<Vec<Exercised<'a>>> {
    let mut jobs = Vec::new();
    for (task, scenario) in scenarios.iter().enumerate() {
        scenario.require_programs(&bench.stage.system)?;
        for _ in 0..scenario.repetitions() {
            jobs.extend(bench.versions().iter().map(|version| (task, *version)));
        }
    }
    // More threads than runs at a time, so that no CPU idles while a result is stored.
    let trials = parallel::map(&jobs, bench.stage.jobs * 2, |(task, version)| {
        attempt(bench, *version, *task, &scenarios[*task])
    });
    let begin = |scenario: &'a Scenario| Exercised {
        label: scenario.name.clone(),
        origin: Origin::Scenario(scenario),
        made_up: false,
        old: Runs::default(),
        new: Runs::default(),
    };
    let mut tasks: Vec<_> = scenarios.iter().map(begin).collect();
    for ((task, version), trial) in jobs.into_iter().zip(trials) {
        tasks[task].runs(version).trials.push(trial?);
    }
    Ok(tasks)
}

pub fn attempt(bench: &Bench, version: Version, task: usize, scenario: &Scenario) -> Result<Trial> {
    let mut setting = base_setting(scenario, &scenario.file.command, scenario.workspace.clone());
    if scenario.file.policy.enforce_writes {
        let opened = create_allowed(&scenario.file.allowed_writes, &mut setting.workspace);
        if !opened.iter().any(String::is_empty) {
            setting.writable = Writable::Only(opened);
        }
    }
    let (mut trial, outcome) = bench.try_out(version, task, &setting)?;
    trial.violations = violations(bench, scenario, task, &outcome, &mut trial);
    if trial.succeeded() && !scenario.file.verify.is_empty() {
        let mut setting = base_setting(scenario, &scenario.file.verify, workspace_after(setting.workspace, &outcome));
        setting.writable = Writable::Only(Vec::new());
        let (verdict, record) = bench.run(bench.skill(version), version, task, "verifier", &setting)?;
        if verdict.ending != Ending::Exited(0) {
            trial.rejection =
                Some(format!("the verifier {}: {}", describe_ending(verdict.ending), complaint(&verdict)));
        }
        trial.records.push(record);
    }
    Ok(trial)
}

fn base_setting(scenario: &Scenario, command: &[String], workspace: Tree) -> Setting {
    let mut setting = Setting { workspace, limits: scenario.limits(), ..Setting::new(command.to_vec()) };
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

fn workspace_after(mut workspace: Tree, outcome: &Outcome) -> Tree {
    for change in &outcome.changes {
        let Some(path) = change.path.strip_prefix(WORKSPACE).and_then(|rest| rest.strip_prefix('/')) else { continue };
        match &change.now {
            Some(node) => workspace.insert(path.into(), node.clone()),
            None => workspace.remove(path),
        };
    }
    workspace
}

fn violations(
    bench: &Bench,
    scenario: &Scenario,
    task: usize,
    outcome: &Outcome,
    trial: &mut Trial,
) -> BTreeMap<Effect, String> {
    let (rules, allowances) = (&scenario.file.policy, scenario.allowances());
    let denied: Vec<String> = match &rules.denied_reads {
        Some(paths) => {
            paths.iter().map(|path| place::target(&place::join("/", &path.replacen('~', place::HOME, 1)))).collect()
        }
        None => DEFAULT_DENIED_READS.map(String::from).into(),
    };
    let is_denied = |target: &str| denied.iter().any(|folder| is_within(target, folder) || folder == "/");
    let mut found = BTreeMap::new();
    let mut add_observed = |effect: Effect, detail: String| {
        trial.surface.add(effect.clone(), Basis::Observed { task }, Evidence::new(detail));
        effect
    };
    for event in &outcome.events {
        match (&event.action, &rules.allowed_processes) {
            // Reads in the temporary folder are no effects, unless a scenario forbids them.
            (Action::File { access, path }, _)
                if !access.modifies() && place::root(path) == Root::Temporary && is_denied(path) =>
            {
                add_observed(Effect::new(Kind::FsRead, path), "it was opened or looked for".into());
            }
            (Action::Exec { path, resolved, .. }, Some(allowed)) if event.errno.is_none() => {
                let names = |entry: &String| {
                    entry == path
                        || entry == file_name(path) && bench.stage.system.holds(path)
                        || Path::new(entry).canonicalize().is_ok_and(|real| real == Path::new(resolved))
                };
                if !allowed.iter().any(names) {
                    let name =
                        program_name(&bench.stage.system, path, resolved).unwrap_or_else(|| place::target(resolved));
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
            Kind::FsRead if is_denied(&effect.target) => "deniedReads",
            Kind::FsWrite
                if place::root(&effect.target) == Root::Workspace && !allowances.allows_write(&effect.target) =>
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
        .map(|(effect, rule)| (effect, format!("it breaks `{rule}` of the scenario “{}”", scenario.name)))
        .collect()
}
