//! Gemini CLI. It is never told to ask: when nobody attends it, it waits for ever, and its events do not tell.

use anyhow::Result;
use serde_json::{Value, json};

use super::Event;
use super::adapter::Adapter;
use super::fields::{folder_in, served_name};

pub struct Gemini;

impl Adapter for Gemini {
    fn recognises(&self, document: &Value) -> bool {
        let name = document["hook_event_name"].as_str().unwrap_or_default();
        name.starts_with("Before") || name.starts_with("After")
    }

    fn read(&self, event: &mut Event, document: &Value) -> Result<()> {
        event.started_in = folder_in("GEMINI_PROJECT_DIR");
        let served = ["server_name", "tool_name"].map(|key| document["mcp_context"][key].as_str());
        match served {
            [Some(server), Some(tool)] if document["hook_event_name"] == "BeforeTool" => {
                event.read_call(&served_name(server, tool), &document["tool_input"])
            }
            _ => event.read_hook(document, "BeforeTool"),
        }
    }

    fn rewrite(&self, event: &Event, command: &str) -> Option<Value> {
        Some(json!({"hookSpecificOutput": {"tool_input": event.input_with(command)?}}))
    }
}
