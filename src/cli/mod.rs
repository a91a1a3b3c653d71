//! The command line: parses it, runs the command, and turns the result into an exit code.

mod arguments;
mod assess;
mod compare;
mod console_io;
mod doctor;
mod scenario;
mod session;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::console_io::complain;

const ERROR: u8 = 1;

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
}

#[derive(Subcommand)]
enum Command {
    Compare(compare::Compare),
    Assess(assess::Assess),
    Emit(assess::Emit),
    Scenario(scenario::Scenario),
    Doctor(doctor::Doctor),
}

pub fn main() -> ExitCode {
    let Cli { command, json } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap's own code for a usage error is 2, which here means HOLD.
            return if error.use_stderr() { ERROR.into() } else { ExitCode::SUCCESS };
        }
    };
    let result = match command {
        Command::Compare(command) => command.run(json),
        Command::Assess(command) => command.run(json),
        Command::Emit(command) => command.run(json),
        Command::Scenario(command) => command.run(json),
        Command::Doctor(command) => command.run(json),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        complain(&error);
        ERROR
    }))
}
