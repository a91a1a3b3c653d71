//! The one binary: the command line, or the runner's supervisor when it re-executes itself.

#![forbid(unsafe_code)]

use std::process::ExitCode;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == skillgate_runner::SUPERVISOR_ARGUMENT) {
        return skillgate_runner::supervisor_main();
    }
    skillgate::cli::main()
}
