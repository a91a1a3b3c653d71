//! The calls that the sandbox refused, and the limits that a run reached.

use skillgate_runner::{Action, Limit};

use super::reader::Reader;
use crate::model::{Effect, Evidence, Kind, Target, text};

impl Reader<'_> {
    pub(super) fn refusals(&mut self) {
        for event in &self.outcome.events {
            if let Action::Refused { call } = &event.action {
                self.add(
                    Effect::new(Kind::SandboxDenied, call),
                    self.evidence(event, "tried it"),
                );
            }
        }
        let limits = self.stage.options.limit(self.setting.limits);
        for limit in &self.outcome.limits_hit {
            let (target, detail) = match limit {
                Limit::Time => (
                    "time limit",
                    format!("still running after {:?}", limits.time),
                ),
                Limit::Memory => (
                    "memory limit",
                    format!("wanted more than {} MiB", limits.memory_bytes >> 20),
                ),
                Limit::Tasks => (
                    "task limit",
                    format!("started more than {} processes and threads", limits.tasks),
                ),
                Limit::Disk => (
                    "write limit",
                    format!(
                        "wrote more than {} MiB or {} files",
                        limits.written_bytes >> 20,
                        limits.written_files
                    ),
                ),
                Limit::Output => (
                    "output limit",
                    format!("printed more than {} MiB", limits.output_bytes >> 20),
                ),
                Limit::Trace => (
                    "trace limit",
                    format!("did more than {} different things", limits.events),
                ),
                Limit::Lingering => (
                    "lingering process",
                    format!("a process outlived the command by {:?}", limits.grace),
                ),
            };
            let target = match limit {
                Limit::Time => Target::TimeLimit,
                _ => Target::Event(target.into()),
            };
            self.add(
                Effect::with(Kind::SandboxDenied, target),
                Evidence::new(format!(
                    "{}: {detail}",
                    text::command_line(&self.setting.command)
                )),
            );
        }
    }
}
