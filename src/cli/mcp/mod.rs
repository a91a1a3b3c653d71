//! `skillgate mcp`.

mod confine;
mod pin;
mod run;
pub mod status;

use anyhow::Result;
use clap::{Args, Subcommand};

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate mcp pin sums -- python3 server.py")]
pub struct Mcp {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Pin(pin::Pin),
    Run(run::Run),
    #[command(hide = true)]
    Confine(confine::Confine),
}

impl Mcp {
    pub fn run(self, json: bool) -> Result<u8> {
        match self.action {
            Action::Pin(command) => command.run(json),
            Action::Run(command) => command.run(),
            Action::Confine(command) => command.run(),
        }
    }
}
