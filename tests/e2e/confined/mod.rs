//! `run -- COMMAND`: the project and the accepted surface, and nothing else.

mod git;
mod grants;
mod network;
mod pins;
mod process;
mod refusals;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;

use crate::support::{Done, INSTALLED, Project, feed, finish};

/// No review has seen `script`, so it stands for whatever a skill might do with its input.
fn shell(project: &Project, flags: &str, script: &str) -> Done {
    let mut command = project.gate_command(&format!("run --skill {INSTALLED} {flags} -- sh"));
    feed(
        command.envs([("LEDGER_KEY", "reviewed"), ("OTHER_TOKEN", "unreviewed")]),
        script,
    )
}

fn on_host(project: &Project, script: &str) {
    let identity = ["AUTHOR", "COMMITTER"]
        .into_iter()
        .flat_map(|role| ["NAME", "EMAIL"].map(|key| (format!("GIT_{role}_{key}"), "a")));
    let done = finish(project.command("sh").args(["-ec", script]).envs(identity));
    assert_eq!(done.code, 0, "{done:?}");
}

const NEW_REPOSITORY: &str = "git init -q; git config user.name a; git config user.email a@a.test; echo home >.gitignore; git add -A; git commit -qm a";
