//! Copilot CLI, in its own words and in those that it uses for hooks from Claude Code's settings.

use anyhow::Result;
use serde_json::{Value, json};

use super::Event;
use super::adapter::Adapter;
use super::fields::{decoded, first_text, folder_in, served_name};

pub struct Copilot;

impl Adapter for Copilot {
    /// Claude Code sends no time.
    fn recognises(&self, document: &Value) -> bool {
        document.get("toolName").is_some() || document.get("timestamp").is_some()
    }

    fn read(&self, event: &mut Event, document: &Value) -> Result<()> {
        event.started_in = folder_in("COPILOT_PROJECT_DIR");
        let is_call = match document["hook_event_name"].as_str() {
            Some(name) => name.eq_ignore_ascii_case("PreToolUse"),
            None => document.get("toolResult").is_none(),
        };
        match first_text(document, ["toolName", "tool_name"]) {
            Some(tool) if is_call => {
                let input = document.get("toolArgs").unwrap_or(&document["tool_input"]);
                // Only a server's tool has a dash in its name.
                let served = tool.rsplit_once('-').map(|it| served_name(it.0, it.1));
                event.read_call(served.as_deref().unwrap_or(tool), &decoded(input))
            }
            _ if !is_call && document.get("hook_event_name").is_none() => Ok(()),
            _ => event.read_hook(document, "PreToolUse"),
        }
    }

    fn refuse(&self, reason: &str) -> Option<Value> {
        Some(json!({"permissionDecision": "deny", "permissionDecisionReason": reason}))
    }

    fn ask(&self, event: &Event, reason: &str) -> Option<Value> {
        let reply = json!({"permissionDecision": "ask", "permissionDecisionReason": reason});
        event.input.as_ref().map(|_| reply)
    }

    fn rewrite(&self, event: &Event, command: &str) -> Option<Value> {
        Some(json!({"modifiedArgs": event.input_with(command)?}))
    }
}
