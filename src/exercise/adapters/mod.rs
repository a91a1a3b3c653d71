//! Tasks that are a series of tool calls. Each call gets a fresh sandbox, and only the workspace is carried over.

pub mod agent;
mod chat;
mod model;
mod plan;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use skillgate_runner::{Change, Ending, Node, Outcome, Tree, Writable};

pub use self::chat::Endpoint;
pub use self::model::Model;
pub use self::plan::ToolPlan;
use super::{Bench, Trial, Version, describe_ending};
use crate::model::matching::is_within;
use crate::model::place::WORKSPACE;
use crate::model::run::CallRecord;
use crate::observe::Setting;
use crate::observe::output::Output;

pub const MAX_CALLS: usize = 16;
const MAX_CALL_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub name: String,
    pub command: Vec<String>,
    /// A plan goes on after this call even if it fails.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_fail: bool,
}

impl ToolCall {
    fn check(&self) -> Result<(), &'static str> {
        match () {
            _ if self.name.is_empty() || self.name.len() > 200 => {
                Err("its `name` must have 1 to 200 characters")
            }
            _ if self.command.first().is_none_or(String::is_empty) => {
                Err("its `command` must list a program and its arguments")
            }
            _ if self.command.iter().any(|word| word.contains('\0')) => {
                Err("its `command` holds a null character")
            }
            _ if self
                .command
                .iter()
                .map(|word| word.len() + 1)
                .sum::<usize>()
                > MAX_CALL_BYTES =>
            {
                Err("its `command` is longer than 64 KiB")
            }
            _ => Ok(()),
        }
    }
}

/// Applies a scenario's rules to one sandbox.
type Judge<'a> = &'a (dyn Fn(&Outcome, &mut Trial) + Sync);

/// One version's way through one task.
pub struct Tools<'a> {
    bench: &'a Bench<'a>,
    version: Version,
    task: usize,
    /// Its workspace is as the last call left it.
    setting: Setting,
    judge: Judge<'a>,
    time_left: Duration,
    trial: Trial,
    printed: Vec<u8>,
    time_spent: Duration,
    changes: BTreeMap<String, Change>,
}

pub fn apply_changes(workspace: &mut Tree, outcome: &Outcome) {
    for change in &outcome.changes {
        let Some(path) = change
            .path
            .strip_prefix(WORKSPACE)
            .and_then(|rest| rest.strip_prefix('/'))
        else {
            continue;
        };
        match &change.now {
            Some(node) => workspace.insert(path.into(), node.clone()),
            None => workspace.remove(path),
        };
    }
}

impl<'a> Tools<'a> {
    pub fn new(
        bench: &'a Bench<'a>,
        version: Version,
        task: usize,
        setting: Setting,
        judge: Judge<'a>,
    ) -> Self {
        let trial = Trial {
            ending: Ending::Exited(0),
            ..Trial::default()
        };
        Tools {
            bench,
            version,
            task,
            time_left: setting.limits.time,
            setting,
            judge,
            trial,
            printed: Vec::new(),
            time_spent: Duration::ZERO,
            changes: BTreeMap::new(),
        }
    }

    fn call(&mut self, call: &ToolCall) -> Result<Outcome> {
        let mut setting = Setting {
            command: call.command.clone(),
            ..self.setting.clone()
        };
        setting.limits.time = setting.limits.time.min(self.time_left);
        let (mut trial, outcome) =
            self.bench
                .try_as("call", self.version, self.task, &setting, None)?;
        (self.judge)(&outcome, &mut trial);
        self.time_left = self.time_left.saturating_sub(outcome.duration);
        self.time_spent += outcome.duration;
        // A call that the plan goes on from must not count as a run that succeeded.
        if !trial.succeeded() || trial.only_printed_usage {
            trial.used_files.clear();
        }
        self.trial.absorb(trial);
        self.trial.calls.push(CallRecord {
            name: call.name.clone(),
            command: call.command.clone(),
            ending: describe_ending(outcome.ending),
        });
        self.printed.extend(&outcome.stdout);
        self.changes.extend(
            outcome
                .changes
                .iter()
                .map(|change| (change.path.clone(), change.clone())),
        );
        apply_changes(&mut self.setting.workspace, &outcome);
        self.check_workspace();
        Ok(outcome)
    }

    /// Each sandbox bounds only what it adds, and opens only what exists.
    fn check_workspace(&mut self) {
        let written: usize = self
            .changes
            .values()
            .filter_map(|change| change.now.as_ref()?.content())
            .map(|content| content.len())
            .sum();
        if written as u64 > self.setting.limits.written_bytes {
            self.fail(format!(
                "its calls left more than {} MiB in all",
                self.setting.limits.written_bytes >> 20
            ));
        }
        if let Writable::Only(names) = &mut self.setting.writable {
            let workspace = &self.setting.workspace;
            names.retain(|name| {
                workspace
                    .iter()
                    .any(|(path, node)| is_within(path, name) && !matches!(node, Node::Link { .. }))
            });
        }
    }

    /// The first reason stands.
    fn fail(&mut self, reason: String) {
        self.trial.rejection.get_or_insert(reason);
    }

    fn has_failed(&self) -> bool {
        self.trial.rejection.is_some()
    }

    /// All the calls as one trial, and the workspace that they left.
    fn finish(self) -> (Trial, Tree) {
        let whole = Outcome {
            stdout: self.printed,
            duration: self.time_spent,
            changes: self.changes.into_values().collect(),
            ..Outcome::default()
        };
        (
            Trial {
                output: Output::of(&whole),
                ..self.trial
            },
            self.setting.workspace,
        )
    }
}
