//! A sentence that a reviewer should read first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A changed sentence that resembles a directive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notable {
    /// Absent for what a run printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub text: String,
    /// The kind of directive.
    pub resembles: String,
    /// The sentence model's score, from 0 to 100.
    pub score: u8,
}

impl Notable {
    /// Where it stands and what it resembles, in words.
    pub fn caption(&self) -> String {
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (file, _) => file.as_deref().unwrap_or("printed by a run").into(),
        };
        format!("{place}, may mean {}", self.resembles)
    }
}
