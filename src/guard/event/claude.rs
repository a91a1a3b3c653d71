//! Claude Code.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::adapter::Adapter;
use super::fields::{folder_in, server_of};
use super::{Event, Invocation};

pub struct Claude;

pub fn permission(decision: &str, reason: &str) -> Value {
    let output = json!({"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason});
    json!({"hookSpecificOutput": output})
}

fn command_name(document: &Value) -> Result<&str> {
    let name = document["command_name"].as_str();
    name.context("the event has no `command_name`")
}

fn typed(document: &Value) -> Result<Invocation> {
    Ok(Invocation::Typed {
        name: command_name(document)?.trim_start_matches('/').into(),
        is_from_plugin: document["command_source"] == "plugin",
    })
}

impl Adapter for Claude {
    fn recognises(&self, _document: &Value) -> bool {
        true
    }

    fn read(&self, event: &mut Event, document: &Value) -> Result<()> {
        event.started_in = folder_in("CLAUDE_PROJECT_DIR");
        match document["hook_event_name"].as_str() {
            Some("UserPromptExpansion") if document["expansion_type"] == "mcp_prompt" => {
                let name = command_name(document).unwrap_or_default();
                let server = server_of(name).unwrap_or(name);
                event.read_typed(&format!("/{name}"), [Invocation::Served(server.into())]);
            }
            Some("UserPromptExpansion") => {
                event.read_typed(&format!("/{}", command_name(document)?), [typed(document)?]);
            }
            Some("PreSkillShellCommand") => {
                event.read_hook(document, "PreToolUse")?;
                event.invocations.push(typed(document)?);
            }
            Some("UserPromptSubmit") => event.read_prompt(document, '$'),
            _ => event.read_hook(document, "PreToolUse")?,
        }
        Ok(())
    }

    fn ask(&self, event: &Event, reason: &str) -> Option<Value> {
        event.input.as_ref().map(|_| permission("ask", reason))
    }

    fn ask_rewritten(&self, event: &Event, reason: &str, command: &str) -> Option<Value> {
        let mut reply = permission("ask", reason);
        reply["hookSpecificOutput"]["updatedInput"] = event.input_with(command)?;
        Some(reply)
    }

    /// With no decision, since `allow` would skip the prompt.
    fn rewrite(&self, event: &Event, command: &str) -> Option<Value> {
        let output =
            json!({"hookEventName": "PreToolUse", "updatedInput": event.input_with(command)?});
        Some(json!({"hookSpecificOutput": output}))
    }
}
