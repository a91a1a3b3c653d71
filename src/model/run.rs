//! What a report says about one run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::{command_line, excerpt};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunRecord {
    /// Runs with one number were given the same task.
    pub task: usize,
    /// `old` or `new`.
    pub version: String,
    pub command: String,
    pub ending: String,
    /// With `.stdout`, `.stderr` or `.events.jsonl` added, a file beside the report.
    pub files: String,
    /// The first programs that it started, each followed by its descendants.
    pub processes: Vec<ProcessRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessRecord {
    pub depth: usize,
    pub command: String,
}

/// One tool call that an adapter made.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct CallRecord {
    pub name: String,
    pub command: Vec<String>,
    pub ending: String,
}

impl CallRecord {
    pub fn describe(&self) -> String {
        let ending = if self.ending == "exited 0" {
            String::new()
        } else {
            format!(" ({})", self.ending)
        };
        format!(
            "{}: {}{ending}",
            excerpt(&self.name, 60),
            excerpt(&command_line(&self.command), 400)
        )
    }
}
