//! SkillSecurity's flat call, which any framework can send.

use anyhow::Result;
use serde_json::Value;

use super::Event;
use super::adapter::Adapter;
use super::fields::{first_text, folder_in};
use super::tools::{command, without};
use crate::model::file_name;
use crate::surface::call::Act;

pub struct Flat;

fn carries_data(request: &Value) -> bool {
    let only_asks = request["method"]
        .as_str()
        .is_none_or(|method| matches!(method.to_uppercase().as_str(), "GET" | "HEAD"));
    !only_asks
        || ["body", "data", "json"]
            .iter()
            .any(|key| !request[key].is_null())
}

/// A framework's own tool. Nothing says what it does but its name and those of its arguments.
fn read_function(event: &mut Event, name: &str, input: &Value) {
    (event.tool, event.arguments) = (name.into(), input.clone());
    let is_request = input["url"].is_string();
    event.sends = event.guess_tool(name, input, true) || is_request && carries_data(input);
    if event.sends || is_request || event.acts.is_empty() {
        event.payload = input.to_string();
    }
}

impl Adapter for Flat {
    fn recognises(&self, call: &Value) -> bool {
        call["tool"].is_string()
            && !call["hook_event_name"].is_string()
            && !call["tool_name"].is_string()
    }

    fn read(&self, event: &mut Event, call: &Value) -> Result<()> {
        let tool = call["tool"].as_str().unwrap_or_default();
        event.tool = tool.into();
        event.started_in = folder_in("CLAUDE_PROJECT_DIR");
        event.skill = call["skill_id"].as_str().map(|id| file_name(id).into());
        event.arguments = without(call, |key| matches!(key, "tool" | "session_id" | "cwd"));
        match (tool, call["name"].as_str()) {
            ("function", Some(name)) => read_function(event, name, &call["arguments"]),
            ("file.read", _) => event.add(Act::Read, call["path"].as_str(), "path")?,
            ("file.write" | "file.delete", _) => {
                event.add(Act::Write, call["path"].as_str(), "path")?
            }
            ("network.request" | "browser" | "message.send" | "database", _) => {
                event.summary = first_text(call, ["url", "query", "sql"])
                    .unwrap_or_default()
                    .into();
                event
                    .acts
                    .extend(call["url"].as_str().map(|url| Act::Fetch(url.into())));
                event.sends = tool == "message.send" || carries_data(call);
                event.payload = call.to_string();
            }
            _ => event.add(Act::Shell, command(call).as_deref(), "command")?,
        }
        Ok(())
    }
}
