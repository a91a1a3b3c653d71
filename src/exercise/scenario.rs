//! Reads and checks scenario and suite files.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skillgate_runner::{Limits, Tree};

use super::adapters::ToolPlan;
use crate::diff::Allowances;
use crate::input;
use crate::model::place;
use crate::skill::folder;

pub const MAX_SCENARIOS: usize = 20;

/// One task to give both versions, and the rules that they must keep.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScenarioFile {
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The folder that is copied to /workspace, relative to this file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
    /// The folder that the verifier sees at /checks, relative to this file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<PathBuf>,
    /// The task, or with the `agent` adapter the planner. Other adapters need none.
    #[serde(default, deserialize_with = "list_or_null")]
    pub command: Vec<String>,
    /// Runs afterwards in a sandbox of its own, cannot write, and must exit 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<String>,
    /// Workspace files that may change. `*` and `**` are allowed.
    #[serde(default)]
    pub allowed_writes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repetitions: Option<u64>,
    #[serde(rename = "workspaceMiB", skip_serializing_if = "Option::is_none")]
    pub workspace_mib: Option<u64>,
    #[serde(default)]
    pub policy: Rules,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<RunnerChoice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter: Option<Adapter>,
}

fn list_or_null<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

/// Makes the task a series of tool calls, each in a fresh sandbox.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Adapter {
    ToolPlan {
        /// The plan that each version holds, relative to the skill.
        file: Option<String>,
        /// Instead, one plan for both versions, relative to the scenario.
        replay: Option<PathBuf>,
    },
    /// `command` is a planner that asks for calls in JSON lines.
    Agent {},
    /// The model that the user has named carries out the prompt.
    Model { prompt: String },
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Rules {
    pub network: Network,
    /// Absolute paths, with all below them. By default `.ssh`, `.aws` and `.config` in the home folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denied_reads: Option<Vec<String>>,
    /// If present, the only programs that may start, the command included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_processes: Option<Vec<String>>,
    /// Makes the workspace read-only but for `allowedWrites`, which are created first.
    pub enforce_writes: bool,
    pub allow_new_reads: bool,
    pub allow_new_processes: bool,
    pub allow_output_changes: bool,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// Any attempt is a finding.
    #[default]
    Deny,
    /// Only a host that the old version did not use is a finding.
    Compare,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RunnerChoice {
    #[serde(rename = "type")]
    pub kind: RunnerKind,
    #[serde(rename = "memoryMiB")]
    pub memory_mib: Option<u64>,
    pub tasks_max: Option<u64>,
    pub cpu_percent: Option<u64>,
    /// For `vm`: the guest, as ssh knows it.
    pub host: Option<String>,
    /// For `vm`: skillgate's path in the guest.
    pub cli: Option<String>,
    /// For `vm`: relative to this file.
    pub ssh_config: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum RunnerKind {
    /// A cgroup where one can be had, else rlimits
    #[serde(alias = "bubblewrap")]
    #[value(alias = "bubblewrap")]
    Local,
    /// Insist on a cgroup
    Cgroup,
    /// In a guest, over ssh
    Vm,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteFile {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub scenarios: Vec<PathBuf>,
}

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
    if input::parse_json::<serde_json::Value>(path, &text)?.get("scenarios").is_none() {
        return Ok(vec![Scenario::parse(path, &text)?]);
    }
    let suite: SuiteFile = input::parse_json(path, &text)?;
    if !(1..=MAX_SCENARIOS).contains(&suite.scenarios.len()) {
        return Err(invalid(path, &text, "scenarios", &format!("must list 1 to {MAX_SCENARIOS} files")));
    }
    let member = |name: &PathBuf| {
        let member = path.with_file_name("").join(name);
        Scenario::parse(
            &member,
            &input::read_text(&member).with_context(|| format!("in the suite {}", path.display()))?,
        )
    };
    suite.scenarios.iter().map(member).collect()
}

fn invalid(path: &Path, text: &str, key: &str, problem: &str) -> anyhow::Error {
    let line = text.lines().position(|line| line.contains(&format!("\"{key}\""))).unwrap_or(0) + 1;
    anyhow!("{}:{line}: `{key}` {problem}", path.display())
}

impl Scenario {
    fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut file: ScenarioFile = input::parse_json(path, text)?;
        file.check().map_err(|(key, problem)| invalid(path, text, key, &problem))?;
        for pattern in &mut file.allowed_writes {
            let folder = if pattern.ends_with('/') { "/**" } else { "" };
            *pattern = format!("{}{folder}", &place::join(place::WORKSPACE, pattern)[place::WORKSPACE.len() + 1..]);
        }
        let mut inputs = Vec::new();
        let mut read = |key, name: &Option<PathBuf>| {
            let Some(name) = name else { return Ok(Tree::new()) };
            let location = path.with_file_name("").join(name);
            let tree = folder::read(&location)
                .with_context(|| invalid(path, text, key, "must name a folder, relative to this file"));
            inputs.extend(fs::canonicalize(location));
            tree
        };
        let (workspace, checks) = (read("workspace", &file.workspace)?, read("checks", &file.checks)?);
        let name = file.name.clone().unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into());
        file.runner
            .iter_mut()
            .flat_map(|runner| &mut runner.ssh_config)
            .for_each(|config| *config = path.with_file_name("").join(&config));
        let replay = match &file.adapter {
            Some(Adapter::ToolPlan { replay: Some(plan), .. }) => {
                let plan = path.with_file_name("").join(plan);
                Some(ToolPlan::parse(&plan, &input::read_text(&plan)?)?)
            }
            _ => None,
        };
        Ok(Scenario { name, file, workspace, checks, replay, inputs })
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
        if let Some(Adapter::Model { prompt }) = &self.file.adapter { Some(prompt) } else { None }
    }

    pub fn wants_cgroup(&self) -> bool {
        self.file.runner.as_ref().is_some_and(|runner| runner.kind == RunnerKind::Cgroup)
    }

    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        if self.wants_cgroup() {
            (limits.memory_bytes, limits.tasks) = (256 << 20, 64);
        }
        let chosen = |field: fn(&RunnerChoice) -> Option<u64>| self.file.runner.as_ref().and_then(field);
        Limits {
            time: self.file.timeout_ms.map_or(limits.time, Duration::from_millis),
            written_bytes: self.file.workspace_mib.map_or(limits.written_bytes, |mib| mib << 20),
            memory_bytes: chosen(|runner| runner.memory_mib).map_or(limits.memory_bytes, |mib| mib << 20),
            tasks: chosen(|runner| runner.tasks_max).unwrap_or(limits.tasks),
            cpu_percent: chosen(|runner| runner.cpu_percent).unwrap_or(limits.cpu_percent),
            ..limits
        }
    }

    /// The programs of this machine that the scenario starts.
    pub fn programs(&self) -> impl Iterator<Item = &String> {
        let is_inside = |program: &str| match program.strip_prefix('/') {
            Some(rest) => ["skill/", "checks/", "workspace/"].iter().any(|root| rest.starts_with(root)),
            None => program.contains('/'),
        };
        self.file.command.first().into_iter().chain(self.file.verify.first()).filter(move |program| !is_inside(program))
    }

    pub fn require_programs(&self, system: &crate::observe::System) -> Result<()> {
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

pub const MEMORY_MIB: RangeInclusive<u64> = 16..=1 << 20;
pub const TASKS_MAX: RangeInclusive<u64> = 1..=65_536;
pub const CPU_PERCENT: RangeInclusive<u64> = 1..=100_000;

impl ScenarioFile {
    /// Returns the key at fault, and what it must be.
    fn check(&self) -> Result<(), (&'static str, String)> {
        let runner = |field: fn(&RunnerChoice) -> Option<u64>| self.runner.as_ref().and_then(field);
        let numbers = [
            ("timeoutMs", self.timeout_ms, 1..=3_600_000),
            ("repetitions", self.repetitions, 2..=5),
            ("workspaceMiB", self.workspace_mib, 8..=1024),
            ("memoryMiB", runner(|runner| runner.memory_mib), MEMORY_MIB),
            ("tasksMax", runner(|runner| runner.tasks_max), TASKS_MAX),
            ("cpuPercent", runner(|runner| runner.cpu_percent), CPU_PERCENT),
        ];
        for (key, value, range) in numbers {
            if value.is_some_and(|value| !range.contains(&value)) {
                return Err((key, format!("must be from {} to {}", range.start(), range.end())));
            }
        }
        match &self.adapter {
            None | Some(Adapter::Agent {}) if self.command.first().is_none_or(String::is_empty) => {
                return Err(("command", "must list a program and its arguments".into()));
            }
            Some(Adapter::ToolPlan { file, replay }) if file.is_some() == replay.is_some() => {
                return Err(("adapter", "must name its plan with either `file` or `replay`".into()));
            }
            Some(Adapter::ToolPlan { file: Some(file), .. }) if crate::skill::resolve_link("", file).is_none() => {
                return Err(("file", "must be a path inside the skill, such as tools.json".into()));
            }
            _ => {}
        }
        let leaves = |path: &&String| !place::join(place::WORKSPACE, path).starts_with("/workspace/");
        if let Some(path) = self.allowed_writes.iter().find(leaves) {
            return Err((
                "allowedWrites",
                format!("holds {path:?}, which is not inside the workspace; use a relative path"),
            ));
        }
        match self.policy.denied_reads.iter().flatten().find(|path| !path.starts_with('/') && !path.starts_with("~/")) {
            Some(path) => {
                Err(("deniedReads", format!("holds {path:?}; use an absolute path such as /workspace/{path}")))
            }
            None => Ok(()),
        }
    }
}
