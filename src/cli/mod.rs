//! The command line: parses it, runs the command, and turns the result into an exit code.

mod accept;
mod add;
mod approval;
mod arguments;
mod assess;
mod baseline;
mod ci;
mod claude_hook;
mod compare;
mod console_io;
mod doctor;
mod emit;
mod exit_codes;
mod guard;
mod hook;
mod init;
mod install;
mod install_policy;
mod interview;
mod list;
mod manual;
mod mcp;
mod merge;
mod model_flags;
mod outdated;
mod pause;
mod pin;
mod pin_change;
mod pin_content;
mod pin_move;
mod pin_packages;
mod pin_results;
mod pinning;
mod pins;
mod plugin_pins;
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

use clap::{CommandFactory, Parser, Subcommand};

use self::console_io::{answer, complain};
use self::exit_codes::{DRIFT, ERROR, NOT_RUN};
use crate::model::Barred;

/// Finds out what an update of an agent's skill does that the old version did not.
#[derive(Parser)]
#[command(
    name = "skillgate",
    version,
    after_help = "\
Example:
  skillgate compare --old invoices-v1 --new invoices-v2

Exit codes: 0 PASS, 1 error, 2 HOLD or DRIFT, 3 INCONCLUSIVE"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document instead of text
    #[arg(long, global = true)]
    json: bool,
    /// Say on standard error why an effect was dropped or excused
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    Compare(compare::Compare),
    Assess(assess::Assess),
    Pin(pin::PinCommand),
    Verify(verify::Verify),
    Accept(accept::Accept),
    Add(add::Add),
    Outdated(outdated::Outdated),
    Sync(sync::Sync),
    List(list::List),
    Status(status::Status),
    Remove(remove::Remove),
    Update(update::Update),
    Rollback(rollback::Rollback),
    Revoke(revoke::Revoke),
    Pause(pause::Pause),
    Resume(pause::Resume),
    Run(run::Run),
    Mcp(mcp::Mcp),
    Install(install::Install),
    Init(init::Init),
    Guard(guard::Guard),
    Hook(hook::Hook),
    InstallPolicy(install_policy::InstallPolicy),
    Ci(ci::Ci),
    Merge(merge::Merge),
    Emit(emit::Emit),
    Scenario(scenario::Scenario),
    Doctor(doctor::Doctor),
    Prune(prune::Prune),
    Completions(manual::Completions),
    Man(manual::Man),
    ClaudeHook(claude_hook::ClaudeHook),
    ClaudeSettings(claude_hook::ClaudeSettings),
}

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

/// Building every command's parser takes a sixth of a hook's time. Help, errors and `--json` are left to the full one.
fn parse_hurried() -> Option<Cli> {
    fn alone<T: clap::Args>() -> Option<T> {
        let parser = T::augment_args(clap::Command::new("skillgate"));
        T::from_arg_matches(
            &parser
                .try_get_matches_from(std::env::args_os().skip(1))
                .ok()?,
        )
        .ok()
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
    let result = match command {
        Command::Compare(command) => command.run(json),
        Command::Assess(command) => command.run(json),
        Command::Pin(command) => command.run(json),
        Command::Verify(command) => command.run(json),
        Command::Accept(command) => command.run(json),
        Command::Add(command) => command.run(json),
        Command::Outdated(command) => command.run(json),
        Command::Sync(command) => command.run(json),
        Command::List(command) => command.run(json),
        Command::Status(command) => command.run(json),
        Command::Remove(command) => command.run(json),
        Command::Update(command) => command.run(json),
        Command::Rollback(command) => command.run(json),
        Command::Revoke(command) => command.run(json),
        Command::Pause(command) => command.run(json),
        Command::Resume(command) => command.run(json),
        Command::Run(command) => command.run(json),
        Command::Mcp(command) => command.run(json),
        Command::Install(command) => command.run(json),
        Command::Init(command) => command.run(json),
        Command::Guard(command) => command.run(json),
        Command::Hook(command) => command.run(json),
        Command::InstallPolicy(command) => command.run(),
        Command::ClaudeHook(command) => command.run(json),
        Command::ClaudeSettings(command) => command.run(json),
        Command::Prune(command) => command.run(json),
        Command::Completions(command) => command.run(Cli::command()),
        Command::Man(command) => command.run(Cli::command()),
        Command::Ci(command) => command.run(json),
        Command::Merge(command) => command.run(json),
        Command::Emit(command) => command.run(json),
        Command::Scenario(command) => command.run(json),
        Command::Doctor(command) => command.run(json),
    };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_help_explains_each_flag_and_has_an_example_that_parses() {
        let mut pending = vec![Cli::command()];
        while let Some(command) = pending.pop() {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            let examples: Vec<_> = help
                .lines()
                .filter(|line| line.starts_with("  "))
                .filter_map(|line| line.find("skillgate ").map(|at| &line[at..]))
                .collect();
            assert!(
                !examples.is_empty(),
                "{} has no example",
                command.get_name()
            );
            for argument in command.get_arguments() {
                assert!(
                    argument.get_help().is_some(),
                    "{} {argument} has no help",
                    command.get_name()
                );
            }
            for example in examples {
                let words = shlex::split(example)
                    .unwrap()
                    .into_iter()
                    .take_while(|word| word != ">" && word != "<");
                assert!(Cli::try_parse_from(words).is_ok(), "{example}");
            }
            pending.extend(command.get_subcommands().cloned());
        }
    }
}
