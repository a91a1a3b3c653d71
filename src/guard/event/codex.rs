//! Codex, whose hooks can only refuse.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::Event;
use super::adapter::Adapter;
use crate::{lock, lookup, policy};

pub struct Codex;

/// Codex names no project, but it starts its hooks there.
fn project() -> Option<PathBuf> {
    std::env::current_dir().ok().filter(|folder| {
        [lock::FILE_NAME, policy::file::FILE_NAME]
            .iter()
            .any(|name| lookup::setting_above(folder, name).is_some())
    })
}

impl Adapter for Codex {
    fn recognises(&self, document: &Value) -> bool {
        document.get("turn_id").is_some()
    }

    fn read(&self, event: &mut Event, document: &Value) -> Result<()> {
        event.started_in = project();
        if document["hook_event_name"] == "UserPromptSubmit" {
            event.read_prompt(document, '$');
            return Ok(());
        }
        event.read_hook(document, "PreToolUse")
    }
}
