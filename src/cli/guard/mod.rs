//! `skillgate guard`.

mod log;
mod project;
mod servers;
mod status;
mod suggest;
mod waiting;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use self::project::project;
use self::servers::Rewritten;
use super::arguments::PolicyFlag;
use super::console_io::{answer, complain};
use super::exit_codes::ERROR;
use crate::guard::settings::{self, Agent};
use crate::host::{self, all_on_host};
use crate::model::text::printable_path;
use crate::policy::{self, Mode};
use crate::storage;

/// Set up and inspect the hook that gates an agent's tool calls
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate guard install --project")]
pub struct Guard {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add the hook to the agent's settings
    #[command(after_help = "Example:\n  skillgate guard install --project")]
    Install {
        #[command(flatten)]
        scope: Scope,
        /// Also put `skillgate mcp run` before each of this project's MCP servers
        #[arg(long)]
        mcp: bool,
    },
    /// Remove the hook from the agent's settings, and restore this project's MCP servers
    #[command(after_help = "Example:\n  skillgate guard uninstall --project")]
    Uninstall(Scope),
    /// Say what is and is not gated here
    #[command(after_help = "Example:\n  skillgate guard status")]
    Status,
    /// Show or set what happens to a call that breaks a rule; pins are checked in every mode
    #[command(after_help = "Example:\n  skillgate guard mode enforce")]
    Mode {
        /// The mode to set; without one, it is shown
        mode: Option<Mode>,
        #[command(flatten)]
        policy: PolicyFlag,
    },
    Log(log::Log),
    /// Show the calls that wait for you, because their agent cannot ask
    #[command(after_help = "Example:\n  skillgate guard pending")]
    Pending,
    /// Let one waiting call through, once
    #[command(after_help = "Example:\n  skillgate guard approve 3f9c01b7e2")]
    Approve {
        /// As the refusal or `guard pending` gives it
        id: String,
    },
}

#[derive(Args)]
struct Scope {
    /// This project's settings instead of your own
    #[arg(long)]
    project: bool,
    /// Whose settings [default: Claude Code, and each other agent that is in use]
    #[arg(long, value_enum)]
    agent: Vec<Agent>,
}

impl Scope {
    fn apply(
        &self,
        json: bool,
        words: [&str; 2],
        change: impl Fn(Agent, &std::path::Path) -> Result<bool>,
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

impl Guard {
    pub fn run(self, json: bool) -> Result<u8> {
        match self.action {
            Action::Install { scope, mcp } => {
                // A project's settings are shared with people whose binary lies elsewhere.
                let own = host::own_path();
                let is_on_path = all_on_host("skillgate")
                    .next()
                    .and_then(|found| found.canonicalize().ok())
                    == Some(own.clone().into());
                let shared = if is_on_path { "skillgate" } else { &own };
                let binary = if scope.project { shared } else { &own };
                scope.apply(
                    json,
                    ["the hook was already in", "added the hook to"],
                    |agent, file| settings::install(agent, file, binary),
                    || {
                        if mcp {
                            servers::rewrite(Some(shared))
                        } else {
                            Ok(Rewritten::default())
                        }
                    },
                )
            }
            Action::Uninstall(scope) => scope.apply(
                json,
                ["there was no hook in", "removed the hook from"],
                settings::uninstall,
                || servers::rewrite(None),
            ),
            Action::Status => status::show(json),
            Action::Mode { mode, policy } => {
                let found = policy.locate();
                let file = found.clone().map_or_else(
                    || project().map(|folder| folder.join(policy::file::FILE_NAME)),
                    Ok,
                )?;
                if let Some(mode) = mode {
                    let rewrite = |text: Option<String>| {
                        policy::file::with_mode(&file, text.as_deref().unwrap_or_default(), mode)
                    };
                    storage::edit(&file, |text| rewrite(text).map(Some))?;
                }
                let file = mode.map(|_| file).or(found);
                let mode = policy::file::load(file.as_deref())?.guard.mode;
                let place = file
                    .as_ref()
                    .map_or("the default".into(), |file| printable_path(file));
                answer(
                    json,
                    &json!({"mode": mode, "policy": file}),
                    &format!("{mode} ({place})\n"),
                )
                .map(|()| 0)
            }
            Action::Log(log) => log.run(json),
            Action::Pending => waiting::pending(json),
            Action::Approve { id } => waiting::approve(&id, json),
        }
    }
}
