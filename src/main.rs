//! The one binary: the command line, the runner's supervisor when it re-executes itself, or a guest's worker.

#![forbid(unsafe_code)]

use std::process::ExitCode;

use skillgate::observe::guest::wire::WORKER_ARGUMENT;
use skillgate_runner::SUPERVISOR_ARGUMENT;

fn main() -> ExitCode {
    match std::env::args_os()
        .nth(1)
        .as_ref()
        .and_then(|first| first.to_str())
    {
        Some(SUPERVISOR_ARGUMENT) => skillgate_runner::supervisor_main(),
        Some(WORKER_ARGUMENT) => skillgate::worker::main(),
        _ => skillgate::cli::main(),
    }
}
