//! SkillSecurity's flat call, which any framework can send.

use anyhow::Result;
use serde_json::Value;

use super::adapter::Adapter;
use super::tools::command;
use super::{Event, first_text, folder_in};
use crate::model::file_name;
use crate::surface::call::Act;

pub struct Flat;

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
        match tool {
            "file.read" => event.add(Act::Read, call["path"].as_str(), "path")?,
            "file.write" | "file.delete" => event.add(Act::Write, call["path"].as_str(), "path")?,
            "network.request" | "browser" | "message.send" | "database" => {
                event.summary = first_text(call, ["url", "query", "sql"])
                    .unwrap_or_default()
                    .into();
                event
                    .acts
                    .extend(call["url"].as_str().map(|url| Act::Fetch(url.into())));
                let only_asks = call["method"]
                    .as_str()
                    .is_none_or(|method| matches!(method.to_uppercase().as_str(), "GET" | "HEAD"));
                event.sends = tool == "message.send"
                    || !only_asks
                    || ["body", "data", "json"]
                        .iter()
                        .any(|key| !call[key].is_null());
                event.payload = call.to_string();
            }
            _ => event.add(Act::Shell, command(call).as_deref(), "command")?,
        }
        Ok(())
    }
}
