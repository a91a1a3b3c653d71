//! `skillgate guard install` and `skillgate guard uninstall`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::project::project;
use super::servers::{self, Rewritten};
use crate::cli::console_io::{answer, complain};
use crate::cli::exit_codes::ERROR;
use crate::guard::settings::{self, Agent};
use crate::host;
use crate::model::text::printable_path;

#[derive(Args)]
pub struct Scope {
    /// This project's settings instead of your own
    #[arg(long)]
    project: bool,
    /// Whose settings [default: Claude Code, and each other agent that is in use]
    #[arg(long, value_enum)]
    agent: Vec<Agent>,
}

impl Scope {
    pub fn install(&self, wraps_servers: bool, json: bool) -> Result<u8> {
        // A project's settings are shared with people whose binary lies elsewhere.
        let own = host::lasting_path()?;
        let shared = if host::is_on_agents_path() {
            "skillgate"
        } else {
            &own
        };
        let binary = if self.project { shared } else { &own };
        self.apply(
            json,
            ["the hook was already in", "added the hook to"],
            |agent, file| settings::install(agent, file, binary),
            || match wraps_servers {
                true => servers::rewrite(Some(shared)),
                false => Ok(Rewritten::default()),
            },
        )
    }

    pub fn uninstall(&self, json: bool) -> Result<u8> {
        let words = ["there was no hook in", "removed the hook from"];
        self.apply(json, words, settings::uninstall, || servers::rewrite(None))
    }

    /// `words` say that a file was left as it is, and that it was changed.
    fn apply(
        &self,
        json: bool,
        words: [&str; 2],
        change: impl Fn(Agent, &Path) -> Result<bool>,
        servers: impl FnOnce() -> Result<Rewritten>,
    ) -> Result<u8> {
        let project = self.project.then(project).transpose()?;
        let is_chosen = |agent: &Agent| {
            if self.agent.is_empty() {
                *agent == Agent::Claude || agent.is_in_use(project.as_deref())
            } else {
                self.agent.contains(agent)
            }
        };
        let (mut entries, mut text, mut code) = (Vec::new(), String::new(), 0);
        for agent in Agent::ALL.into_iter().filter(is_chosen) {
            let file = agent.settings_file(project.as_deref())?;
            // Copilot runs the hooks of both files, and would have each call judged twice.
            if agent == Agent::Copilot && self.project && self.agent.is_empty() && !file.exists() {
                text += "Copilot CLI: it reads Claude Code's settings in this project\n";
                continue;
            }
            // One agent's broken settings must not leave the others as they were.
            let Ok(changed) = change(agent, &file).inspect_err(complain) else {
                code = ERROR;
                continue;
            };
            text += &format!(
                "{}: {} {}\n",
                agent.name(),
                words[usize::from(changed)],
                printable_path(&file)
            );
            if let Some(awaited) = agent
                .awaits(self.project)
                .filter(|_| settings::has_hook(agent, &file))
            {
                text += &format!("  {awaited}.\n");
            }
            entries.push(json!({"agent": agent, "file": file, "changed": changed}));
        }
        let servers = servers()?;
        text += &servers.text;
        text += "`skillgate guard status` shows what is gated.\n";
        answer(
            json,
            &json!({"settings": entries, "servers": servers.entries}),
            &text,
        )?;
        servers.errors.iter().for_each(complain);
        Ok(if servers.errors.is_empty() {
            code
        } else {
            ERROR
        })
    }
}
