//! Runs the user's own `git`, with nothing of a repository's allowed to run.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use skillgate_catalogue::formats::FORMATS;

use crate::host;
use crate::model::text::squeeze;

/// Git would hold a file of up to 512 MiB in memory while it fetches it, before anyone can ask for its size.
const STREAM_LARGE_FILES: &str = "core.bigFileThreshold=16m";

pub fn git(repository: &Path) -> Command {
    let mut command = host::command("git");
    skillgate_runner::end_with_caller(&mut command);
    command.arg("-C").arg(repository).args([
        "--no-replace-objects",
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "protocol.ext.allow=never",
        "-c",
        "protocol.file.allow=always",
        "-c",
        STREAM_LARGE_FILES,
    ]);
    // An address may come from a lockfile or a spec, so it starts no `git-remote-NAME` that the user has not allowed.
    command.env("GIT_PROTOCOL_FROM_USER", "0");
    for name in FORMATS.git.repository_variables.iter() {
        command.env_remove(name);
    }
    command
}

pub fn run(repository: &Path, arguments: &[&str]) -> Result<String> {
    output_of(git(repository).args(arguments))
}

/// A partial clone would fetch what it lacks, by whatever command its settings name.
pub fn offline(repository: &Path) -> Command {
    let mut command = git(repository);
    command.env("GIT_ALLOW_PROTOCOL", "");
    command
}

pub fn run_offline(repository: &Path, arguments: &[&str]) -> Result<String> {
    output_of(offline(repository).args(arguments))
}

/// The input waits in a file, so that git may say any amount before it has read all.
pub fn output_given(command: &mut Command, input: &str) -> Result<String> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    text_of(command.stdin(file).output()?)
}

/// For what is worth neither a question nor a long wait.
pub fn run_unattended(repository: &Path, arguments: &[&str], limit: Duration) -> Result<()> {
    let mut child = git(repository)
        .env("GIT_TERMINAL_PROMPT", "0")
        .envs([("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false")])
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let deadline = Instant::now() + limit;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "git ended with {status}");
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill()?;
    child.wait()?;
    bail!("git took more than {} seconds", limit.as_secs())
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .context("cannot start git; install it")?;
    text_of(output)
}

fn text_of(output: Output) -> Result<String> {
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

pub fn is_shallow(repository: &Path) -> bool {
    run(repository, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
}
