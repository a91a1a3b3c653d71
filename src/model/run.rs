//! What a report says about one run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
