//! Reads the fields that several agents' events share.

use std::path::PathBuf;

use serde_json::Value;

pub fn first_text<'a>(
    fields: &'a Value,
    keys: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    keys.into_iter().find_map(|key| fields[key].as_str())
}

/// The server in `mcp__SERVER__NAME`.
pub fn server_of(name: &str) -> Option<&str> {
    Some(name.strip_prefix("mcp__")?.rsplit_once("__")?.0)
}

/// A server's tool, as Claude Code would call it.
pub fn served_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

/// Some agents send a tool's input as JSON within a string.
pub fn decoded(input: &Value) -> Value {
    let inner = input
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    inner.unwrap_or_else(|| input.clone())
}

pub fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
}
