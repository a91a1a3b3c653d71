//! Loads scenarios and suites, with the folders that they name.

pub mod format;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use skillgate_runner::{Limits, Tree};

use self::format::{Adapter, RunnerChoice, RunnerKind, ScenarioFile, SuiteFile};
use super::adapters::ToolPlan;
use crate::input;
use crate::model::{Allowances, place};
use crate::observe::System;
use crate::skill::folder;

pub const MAX_SCENARIOS: usize = 20;

/// A checked scenario, with its folders read.
pub struct Scenario {
    pub name: String,
    pub file: ScenarioFile,
    pub workspace: Tree,
    pub checks: Tree,
    /// The plan that both versions are given.
    pub replay: Option<ToolPlan>,
    /// Where the folders lie.
    pub inputs: Vec<PathBuf>,
}

/// Loads one scenario, or each of a suite.
pub fn load(path: &Path) -> Result<Vec<Scenario>> {
    let text = input::read_text(path)?;
    if input::parse_json::<serde_json::Value>(path, &text)?
        .get("scenarios")
        .is_none()
    {
        return Ok(vec![Scenario::parse(path, &text)?]);
    }
    let suite: SuiteFile = input::parse_json(path, &text)?;
    if !(1..=MAX_SCENARIOS).contains(&suite.scenarios.len()) {
        return Err(invalid(
            path,
            &text,
            "scenarios",
            &format!("must list 1 to {MAX_SCENARIOS} files"),
        ));
    }
    let member = |name: &PathBuf| {
        let member = path.with_file_name("").join(name);
        Scenario::parse(
            &member,
            &input::read_text(&member)
                .with_context(|| format!("in the suite {}", path.display()))?,
        )
    };
    suite.scenarios.iter().map(member).collect()
}

fn invalid(path: &Path, text: &str, key: &str, problem: &str) -> anyhow::Error {
    let line = text
        .lines()
        .position(|line| line.contains(&format!("\"{key}\"")))
        .unwrap_or(0)
        + 1;
    anyhow!("{}:{line}: `{key}` {problem}", path.display())
}

impl Scenario {
    fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut file: ScenarioFile = input::parse_json(path, text)?;
        file.check()
            .map_err(|(key, problem)| invalid(path, text, key, &problem))?;
        for pattern in &mut file.allowed_writes {
            let folder = if pattern.ends_with('/') { "/**" } else { "" };
            *pattern = format!(
                "{}{folder}",
                &place::join(place::WORKSPACE, pattern)[place::WORKSPACE.len() + 1..]
            );
        }
        let mut inputs = Vec::new();
        let mut read = |key, name: &Option<PathBuf>| {
            let Some(name) = name else {
                return Ok(Tree::new());
            };
            let location = path.with_file_name("").join(name);
            let tree = folder::read(&location).with_context(|| {
                invalid(path, text, key, "must name a folder, relative to this file")
            });
            inputs.extend(fs::canonicalize(location));
            tree
        };
        let (workspace, checks) = (
            read("workspace", &file.workspace)?,
            read("checks", &file.checks)?,
        );
        let name = file.name.clone().unwrap_or_else(|| {
            path.file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        });
        file.runner
            .iter_mut()
            .flat_map(|runner| &mut runner.ssh_config)
            .for_each(|config| *config = path.with_file_name("").join(&config));
        let replay = match &file.adapter {
            Some(Adapter::ToolPlan {
                replay: Some(plan), ..
            }) => {
                let plan = path.with_file_name("").join(plan);
                Some(ToolPlan::parse(&plan, &input::read_text(&plan)?)?)
            }
            _ => None,
        };
        Ok(Scenario {
            name,
            file,
            workspace,
            checks,
            replay,
            inputs,
        })
    }

    pub fn repetitions(&self) -> usize {
        self.file.repetitions.unwrap_or(2) as usize
    }

    pub fn allowances(&self) -> Allowances {
        let rules = &self.file.policy;
        Allowances {
            writes: self.file.allowed_writes.clone(),
            new_reads: rules.allow_new_reads,
            new_processes: rules.allow_new_processes,
            output_changes: rules.allow_output_changes,
        }
    }

    pub fn prompt(&self) -> Option<&str> {
        if let Some(Adapter::Model { prompt }) = &self.file.adapter {
            Some(prompt)
        } else {
            None
        }
    }

    pub fn wants_cgroup(&self) -> bool {
        self.file
            .runner
            .as_ref()
            .is_some_and(|runner| runner.kind == RunnerKind::Cgroup)
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        if self.wants_cgroup() {
            (limits.memory_bytes, limits.tasks) = (256 << 20, 64);
        }
        let chosen =
            |field: fn(&RunnerChoice) -> Option<u64>| self.file.runner.as_ref().and_then(field);
        Limits {
            time: self
                .file
                .timeout_ms
                .map_or(limits.time, Duration::from_millis),
            written_bytes: self
                .file
                .workspace_mib
                .map_or(limits.written_bytes, |mib| mib << 20),
            memory_bytes: chosen(|runner| runner.memory_mib)
                .map_or(limits.memory_bytes, |mib| mib << 20),
            tasks: chosen(|runner| runner.tasks_max).unwrap_or(limits.tasks),
            cpu_percent: chosen(|runner| runner.cpu_percent).unwrap_or(limits.cpu_percent),
            ..limits
        }
    }

    /// The programs of this machine that the scenario starts.
    pub fn programs(&self) -> impl Iterator<Item = &String> {
        let is_inside = |program: &str| match program.strip_prefix('/') {
            Some(rest) => ["skill/", "checks/", "workspace/"]
                .iter()
                .any(|root| rest.starts_with(root)),
            None => program.contains('/'),
        };
        self.file
            .command
            .first()
            .into_iter()
            .chain(self.file.verify.first())
            .filter(move |program| !is_inside(program))
    }

    pub fn require_programs(&self, system: &System) -> Result<()> {
        for program in self.programs() {
            if system.locate(program).is_none() {
                bail!(
                    "scenario “{}” starts {program}, which is not installed; install it, or bring it with --mount",
                    self.name
                );
            }
        }
        Ok(())
    }
}
