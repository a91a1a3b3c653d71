//! The command line: parses it, runs the command, and turns the result into an exit code.

mod accept;
mod add;
mod approval;
mod arguments;
mod assess;
mod ci;
mod claude_hook;
mod commands;
mod compare;
mod console_io;
mod doctor;
mod emit;
mod exit_codes;
mod guard;
mod help;
mod hook;
mod init;
mod install;
mod install_policy;
mod interview;
mod list;
mod lock_flag;
mod manual;
mod mcp;
mod merge;
mod model_flags;
mod outdated;
mod pause;
mod pin;
mod pins;
mod policy_warnings;
mod prune;
mod remove;
mod revoke;
mod rollback;
mod run;
mod runner_flags;
mod scenario;
mod session;
mod signing;
mod status;
mod sync;
mod update;
mod verify;
mod withdrawn;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::commands::{Cli, Command};
use self::console_io::{answer, complain};
use self::exit_codes::{DRIFT, ERROR, NOT_RUN};
use crate::model::Barred;

/// The exit code for our own failure. It is taken from the words as typed, so that it also serves a usage error.
fn failure_code() -> u8 {
    let words: Vec<_> = std::env::args_os()
        .skip(1)
        .filter(|word| {
            !["--json", "-v", "--verbose"]
                .iter()
                .any(|flag| word == flag)
        })
        .collect();
    match words.first().and_then(|word| word.to_str()) {
        Some("hook" | "claude-hook") => hook::BLOCK,
        Some("run") if words.iter().any(|word| word == "--") => NOT_RUN,
        Some("mcp")
            if words
                .get(1)
                .is_some_and(|word| word == "run" || word == "confine") =>
        {
            NOT_RUN
        }
        _ => ERROR,
    }
}

/// An agent waits for these two on every call, and even the bare list of commands costs several times what their own
/// flags do. Help, errors and `--json` are left to the full parser.
fn parse_hurried() -> Option<Cli> {
    fn alone<T: clap::Args>() -> Option<T> {
        let parser = T::augment_args(clap::Command::new("skillgate"));
        let matches = parser.try_get_matches_from(std::env::args_os().skip(1));
        T::from_arg_matches(&matches.ok()?).ok()
    }
    let command = match std::env::args_os().nth(1)?.to_str()? {
        "hook" => Command::Hook(alone()?),
        "run" => Command::Run(alone()?),
        _ => return None,
    };
    Some(Cli {
        command,
        json: false,
        verbose: false,
    })
}

pub fn main() -> ExitCode {
    let Cli {
        command,
        json,
        verbose,
    } = match parse_hurried().map_or_else(Cli::try_parse, Ok) {
        Ok(cli) => cli,
        Err(error) => {
            let error = help::with_groups(error, Cli::command);
            let _ = error.print();
            // clap's own code for a usage error is 2, which here means HOLD.
            return if error.use_stderr() {
                failure_code().into()
            } else {
                ExitCode::SUCCESS
            };
        }
    };
    if verbose {
        let log = tracing_subscriber::fmt()
            .with_max_level(tracing::Level::DEBUG)
            .with_writer(std::io::stderr);
        log.without_time()
            .with_level(false)
            .with_target(false)
            .init();
    }
    let result = command.run(json);
    ExitCode::from(result.unwrap_or_else(|error| fail(&error, json)))
}

/// Says why the command stopped, and returns the exit code.
fn fail(error: &anyhow::Error, json: bool) -> u8 {
    complain(error);
    match (Barred::behind(error), failure_code()) {
        (Some(barred), ERROR) => {
            let document =
                serde_json::json!({"status": barred.bar.status(), "reason": format!("{error:#}")});
            answer(json, &document, "").map_or(ERROR, |()| DRIFT)
        }
        (_, code) => code,
    }
}
