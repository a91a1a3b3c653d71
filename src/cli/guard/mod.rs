//! `skillgate guard`.

mod install;
mod log;
mod mode;
mod project;
mod servers;
mod status;
mod suggest;
mod waiting;

use anyhow::Result;
use clap::{Args, Subcommand};

use self::install::Scope;
use super::arguments::PolicyFlag;
use crate::policy::Mode;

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

impl Guard {
    pub fn run(self, json: bool) -> Result<u8> {
        match self.action {
            Action::Install { scope, mcp } => scope.install(mcp, json),
            Action::Uninstall(scope) => scope.uninstall(json),
            Action::Status => status::show(json),
            Action::Mode { mode, policy } => mode::show_or_set(mode, &policy, json),
            Action::Log(log) => log.run(json),
            Action::Pending => waiting::pending(json),
            Action::Approve { id } => waiting::approve(&id, json),
        }
    }
}
