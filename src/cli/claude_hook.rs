//! `skillgate claude-hook` and `claude-settings`, the commands of the Node implementation.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::console_io::{answer, print};
use super::hook::with_event;
use crate::guard::event::permission;
use crate::guard::original;
use crate::model::text::{printable, printable_path};
use crate::{host, storage};

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate claude-hook --config hook.json < event.json")]
pub struct ClaudeHook {
    /// The list of skills and their pins
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

impl ClaudeHook {
    pub fn run(self) -> Result<u8> {
        let reply = match with_event(move |event| Ok(original::check(&self.config, &event)))? {
            Ok(()) => json!({}),
            Err(reason) => permission("deny", &printable(&format!("skillgate: {reason:#}"))),
        };
        print(&format!("{reply}\n")).map(|()| 0)
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  skillgate claude-settings --config hook.json --out hook-settings.json"
)]
pub struct ClaudeSettings {
    /// The list of skills and their pins
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The settings to write, for `claude --settings`
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl ClaudeSettings {
    pub fn run(self, json: bool) -> Result<u8> {
        original::load(&self.config)?;
        let (config, out) = (
            std::path::absolute(&self.config)?,
            std::path::absolute(&self.out)?,
        );
        storage::create(
            &out,
            &format!(
                "{:#}\n",
                original::settings(&host::lasting_path()?, &config)
            ),
        )?;
        let text = format!(
            "CONFIGURED  start the agent with: claude --settings {}\n",
            printable_path(&out)
        );
        answer(
            json,
            &json!({"status": "CONFIGURED", "settings": out}),
            &text,
        )
        .map(|()| 0)
    }
}
