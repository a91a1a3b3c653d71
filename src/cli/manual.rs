//! `skillgate completions` and `skillgate man`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::console_io::print;

#[derive(Args)]
#[command(
    after_help = "Example:\n  skillgate completions bash > ~/.local/share/bash-completion/completions/skillgate"
)]
pub struct Completions {
    /// The shell that you use
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut parser: clap::Command) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut parser, "skillgate", &mut script);
        print(&String::from_utf8(script)?).map(|()| 0)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate man --out ~/.local/share/man/man1")]
pub struct Man {
    /// The folder to write the pages into
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Man {
    pub fn run(self, parser: clap::Command) -> Result<u8> {
        std::fs::create_dir_all(&self.out)
            .and_then(|()| clap_mangen::generate_to(parser, &self.out))
            .with_context(|| {
                format!(
                    "cannot write to {}; choose another --out",
                    self.out.display()
                )
            })
            .map(|()| 0)
    }
}
