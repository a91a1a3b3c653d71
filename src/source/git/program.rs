//! Runs the user's own `git`, with nothing of a repository's allowed to run.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use skillgate_catalogue::formats::FORMATS;

use crate::model::text::squeeze;

pub fn git(repository: &Path) -> Command {
    let mut command = Command::new("git");
    skillgate_runner::end_with_caller(&mut command);
    command.arg("-C").arg(repository).args([
        "--no-replace-objects",
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "protocol.ext.allow=never",
    ]);
    for name in FORMATS.git.repository_variables.iter() {
        command.env_remove(name);
    }
    command
}

pub fn run(repository: &Path, arguments: &[&str]) -> Result<String> {
    let output = git(repository)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .context("cannot start git; install it")?;
    ensure!(
        output.status.success(),
        "{}",
        squeeze(&String::from_utf8_lossy(&output.stderr))
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

pub fn commit_of(repository: &Path, reference: &str) -> Result<String> {
    run(
        repository,
        &[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{reference}^{{commit}}"),
        ],
    )
}
