//! `tools.toml`: the tools that agents call.

use serde::Deserialize;
use serde_json::Value;

use crate::{Page, Words};

pub static TOOLS: Page<Tools> = page!("tools");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    pub path_keys: Words,
    pub list_keys: Words,
    pub folder_keys: Words,
    pub patch_keys: Words,
    pub idle_events: Words,
    pub remarks: Words,
    pub patch_heads: Words,
    #[serde(rename = "tool")]
    pub known: Vec<Tool>,
    pub others: Others,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub names: Words,
    pub does: Job,
    /// Without this argument it does something else.
    pub only_with: Option<String>,
    /// With another `command` it does something else.
    pub only_for: Option<String>,
    pub example: Example,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    Skill,
    Shell,
    Read,
    /// It reads what lies beneath a folder, by default the working one.
    Search,
    List,
    Write,
    Patch,
    Fetch,
    /// It hands its input to a service of the agent's own.
    Ask,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub input: Value,
    pub subject: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Others {
    pub writes: Words,
    pub sends: Words,
    pub runs: Words,
    pub paths: Words,
}
