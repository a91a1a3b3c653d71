//! Cursor. It is reported to ignore a hook's question and its changed input, so neither is relied on.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::Event;
use super::adapter::Adapter;
use super::fields::{decoded, served_name};

pub struct Cursor;

/// Its events do not say which server a tool is of.
const UNKNOWN_SERVER: &str = "cursor";

impl Adapter for Cursor {
    fn recognises(&self, document: &Value) -> bool {
        document.get("cursor_version").is_some() || document.get("workspace_roots").is_some()
    }

    fn read(&self, event: &mut Event, document: &Value) -> Result<()> {
        event.started_in = document["workspace_roots"][0].as_str().map(PathBuf::from);
        if let Some(root) = &event.started_in {
            // The user's hooks start in `~/.cursor`, and `cwd` can be missing or empty.
            event.working_folder = root.join(document["cwd"].as_str().unwrap_or_default());
        }
        let tool = document["tool_name"].as_str().unwrap_or_default();
        let input = decoded(&document["tool_input"]);
        let name = document["hook_event_name"].as_str().unwrap_or_default();
        match (name, tool.strip_prefix("MCP:")) {
            ("beforeShellExecution", _) => event.read_call("Shell", document),
            ("beforeReadFile" | "beforeTabFileRead", _) => event.read_call("Read", document),
            ("beforeMCPExecution", served) | ("preToolUse", served @ Some(_)) => {
                event.read_call(&served_name(UNKNOWN_SERVER, served.unwrap_or(tool)), &input)
            }
            ("beforeSubmitPrompt", _) => {
                event.read_prompt(document, '/');
                Ok(())
            }
            _ => event.read_hook(document, "preToolUse"),
        }
    }

    fn refuse(&self, reason: &str) -> Option<Value> {
        Some(
            json!({"permission": "deny", "continue": false, "user_message": reason, "agent_message": reason}),
        )
    }

    /// Under `failClosed`, silence counts as a failure.
    fn pass(&self, event: &Event) -> Option<Value> {
        Some(match event.input {
            Some(_) => json!({"permission": "allow"}),
            None => json!({"continue": true}),
        })
    }
}
