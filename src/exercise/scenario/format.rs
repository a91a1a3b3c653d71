//! What scenario and suite files may hold.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::place;
use crate::skill;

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

pub const MEMORY_MIB: RangeInclusive<u64> = 16..=1 << 20;
pub const TASKS_MAX: RangeInclusive<u64> = 1..=65_536;
pub const CPU_PERCENT: RangeInclusive<u64> = 1..=100_000;

impl ScenarioFile {
    /// Returns the key at fault, and what it must be.
    pub(super) fn check(&self) -> Result<(), (&'static str, String)> {
        let runner = |field: fn(&RunnerChoice) -> Option<u64>| self.runner.as_ref().and_then(field);
        let numbers = [
            ("timeoutMs", self.timeout_ms, 1..=3_600_000),
            ("repetitions", self.repetitions, 2..=5),
            ("workspaceMiB", self.workspace_mib, 8..=1024),
            ("memoryMiB", runner(|runner| runner.memory_mib), MEMORY_MIB),
            ("tasksMax", runner(|runner| runner.tasks_max), TASKS_MAX),
            (
                "cpuPercent",
                runner(|runner| runner.cpu_percent),
                CPU_PERCENT,
            ),
        ];
        for (key, value, range) in numbers {
            if value.is_some_and(|value| !range.contains(&value)) {
                return Err((
                    key,
                    format!("must be from {} to {}", range.start(), range.end()),
                ));
            }
        }
        match &self.adapter {
            None | Some(Adapter::Agent {}) if self.command.first().is_none_or(String::is_empty) => {
                return Err(("command", "must list a program and its arguments".into()));
            }
            Some(Adapter::ToolPlan { file, replay }) if file.is_some() == replay.is_some() => {
                return Err((
                    "adapter",
                    "must name its plan with either `file` or `replay`".into(),
                ));
            }
            Some(Adapter::ToolPlan {
                file: Some(file), ..
            }) if skill::resolve_link("", file).is_none() => {
                return Err((
                    "file",
                    "must be a path inside the skill, such as tools.json".into(),
                ));
            }
            _ => {}
        }
        let leaves =
            |path: &&String| !place::join(place::WORKSPACE, path).starts_with("/workspace/");
        if let Some(path) = self.allowed_writes.iter().find(leaves) {
            return Err((
                "allowedWrites",
                format!("holds {path:?}, which is not inside the workspace; use a relative path"),
            ));
        }
        match self
            .policy
            .denied_reads
            .iter()
            .flatten()
            .find(|path| !path.starts_with('/') && !path.starts_with("~/"))
        {
            Some(path) => Err((
                "deniedReads",
                format!("holds {path:?}; use an absolute path such as /workspace/{path}"),
            )),
            None => Ok(()),
        }
    }
}
