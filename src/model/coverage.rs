//! Whether a changed script ran, was only read, or neither.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How well one changed script was examined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub skill: String,
    pub file: String,
    pub state: CoverageState,
    pub reason: String,
    /// Changed lines that hold a statement.
    pub changed_lines: usize,
    pub changed_lines_run: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CoverageState {
    Ran,
    /// Parsed only.
    Read,
    Unread,
}

impl fmt::Display for CoverageState {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(["ran", "read", "unread"][*self as usize])
    }
}
