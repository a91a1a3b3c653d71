//! OpenCode runs no commands as hooks, so it gets a plugin that runs ours.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::storage;

const PLUGIN: &str = include_str!("opencode.js");
const MARK: &str = "// Written by `skillgate guard install`";
const PROGRAM: &str = "const PROGRAM = ";

pub fn plugin(binary: &str) -> String {
    let line = |program: &str| format!("{PROGRAM}{};", json!(program));
    PLUGIN.replacen(&line("skillgate"), &line(binary), 1)
}

/// The program that a plugin runs, if it is ours.
pub fn program_in(text: &str) -> Option<String> {
    let mut lines = text.strip_prefix(MARK)?.lines();
    serde_json::from_str(
        lines
            .find_map(|line| line.strip_prefix(PROGRAM))?
            .trim_end_matches(';'),
    )
    .ok()
}

pub fn install(file: &Path, binary: &str) -> Result<bool> {
    storage::edit(file, |before| {
        ensure!(
            before.as_deref().is_none_or(|text| text.starts_with(MARK)),
            "{} is not skillgate's, and was left as it is; rename it first",
            file.display()
        );
        Ok(Some(plugin(binary)).filter(|after| Some(after) != before.as_ref()))
    })
}
