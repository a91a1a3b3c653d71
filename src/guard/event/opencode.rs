//! OpenCode, whose events come from our own plugin, `settings/opencode.js`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::adapter::Adapter;
use super::fields::served_name;
use super::{Event, Invocation, tools};

pub struct OpenCode;

impl Adapter for OpenCode {
    fn recognises(&self, document: &Value) -> bool {
        document["agent"] == "opencode" && document.get("hook_event_name").is_some()
    }

    fn read(&self, event: &mut Event, document: &Value) -> Result<()> {
        event.started_in = document["cwd"].as_str().map(PathBuf::from);
        if document["hook_event_name"] == "command.execute.before" {
            let name = document["command"].as_str();
            let name = name.context("the event has no `command`")?;
            let typed = Invocation::Typed {
                name: name.into(),
                is_from_plugin: false,
            };
            event.read_typed(&format!("/{name}"), [typed]);
            return Ok(());
        }
        // A server's tool is called SERVER_TOOL.
        let tool = document["tool_name"].as_str();
        match tool
            .filter(|it| !tools::is_known(it))
            .and_then(|it| it.split_once('_'))
        {
            Some((server, tool)) => {
                event.read_call(&served_name(server, tool), &document["tool_input"])
            }
            None => event.read_hook(document, "tool.execute.before"),
        }
    }

    fn rewrite(&self, event: &Event, command: &str) -> Option<Value> {
        Some(json!({"args": event.input_with(command)?}))
    }
}
