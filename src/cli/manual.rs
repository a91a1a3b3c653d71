//! `skillgate completions` and `skillgate man`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use super::Cli;
use super::console_io::print;

/// Print completions for a shell
#[derive(Args)]
#[command(
    after_help = "Example:\n  skillgate completions bash > ~/.local/share/bash-completion/completions/skillgate"
)]
pub struct Completions {
    /// The shell that you use
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, _json: bool) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "skillgate", &mut script);
        print(&String::from_utf8(script)?).map(|()| 0)
    }
}

/// Write the man pages, one for each command
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate man --out ~/.local/share/man/man1")]
pub struct Man {
    /// The folder to write the pages into
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Man {
    pub fn run(self, _json: bool) -> Result<u8> {
        std::fs::create_dir_all(&self.out)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.out))
            .with_context(|| {
                format!(
                    "cannot write to {}; choose another --out",
                    self.out.display()
                )
            })
            .map(|()| 0)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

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
