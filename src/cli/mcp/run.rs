//! `skillgate mcp run`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use serde_json::{Value, json};

use super::confine::Order;
use super::status::pin_command;
use crate::cli::arguments::PolicyFlag;
use crate::cli::console_io::inform;
use crate::cli::lock_flag::LockFlag;
use crate::cli::withdrawn::{heed, ledger_as_kept};
use crate::guard::{Chosen, Decision, Post};
use crate::mcp::Section;
use crate::model::text::{command_line, enumerate};
use crate::model::{Effect, Pattern};
use crate::served::{self, Call, Code, Link, Proxy};

/// Serve an agent with a pinned server: confined, with only what was pinned, and each call judged
#[derive(Args)]
#[command(after_help = "\
The exit code is the server's, or 125 if skillgate refuses it or it fails. `skillgate guard install --mcp` has agents call this.

Example:
  skillgate mcp run sums -- python3 server.py")]
pub struct Run {
    /// The server's pin
    name: String,
    /// What starts the server, after `--`
    #[arg(last = true, required = true)]
    command: Vec<String>,
    /// How long the server has to answer a request
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    lock: LockFlag,
}

impl Run {
    /// Stdout is the protocol's, so all that we have to say goes to stderr.
    pub fn run(self) -> Result<u8> {
        let (lock, name) = (self.lock.locate()?, &self.name);
        let command = served::spelled(&lock, &self.command);
        let remedy = pin_command(&lock, name, &self.lock.words(), &command);
        let pin = lock.read()?.servers.remove(name).with_context(|| {
            format!(
                "{} has no pin of the server {name}; make one with `{remedy}`",
                lock.file.display()
            )
        })?;
        ensure!(
            pin.sha256 == pin.digest(),
            "DRIFT: the pin of the server {name} was edited; restore it, or review it with `{remedy}`"
        );
        ensure!(
            command == pin.command,
            "DRIFT: the server {name} was pinned as `{}`; review this command with `{remedy}`",
            command_line(&pin.command)
        );
        let mounts = Vec::from_iter(pin.mounts.iter().map(|it| lock.resolve(it)));
        let code = Code::named_by(&self.command, &std::env::current_dir()?, &lock, &mounts)?;
        let differing = served::code_differences(&pin, &code);
        ensure!(
            differing.is_empty(),
            "DRIFT: the server {name} is not the pinned one ({}); review it with `{remedy}`",
            enumerate(differing, 5)
        );
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        heed(ledger.admit_server(name, &pin.sha256)).context("REVOKED")?;

        let policy = self.policy.locate();
        let order = Order::new(name, &self.command, (&pin, &code), &lock, policy.clone());
        code.disarm_bytecode()?;
        drop(code);
        let read = pin.surface.iter().filter_map(|it| it.parse().ok());
        let reach = read
            .filter(Effect::is_definite)
            .map(Pattern)
            .chain(pin.allowed.clone());
        let chosen = Chosen {
            lock: Some(lock.file.clone()),
            policy,
        };
        let mut post = Post::new(name, reach.collect(), chosen)?;
        let mut judge = |call: Call| objection(&mut post, call);
        let proxy = Proxy::new(&pin, &mut judge, Duration::from_secs(self.timeout.into()));
        let tell = |remark: &str| inform(&format!("skillgate: {name}: {remark}"));
        served::relay(proxy, Link::start(&mut order.command()?)?, &tell).context(name.clone())
    }
}

fn objection(post: &mut Post, call: Call) -> Option<String> {
    let judged = match call.section {
        Section::Tools => post.judge(call.name, call.arguments, call.refusal),
        Section::Prompts => {
            let asked = json!({"name": call.name, "arguments": call.arguments});
            post.judge("get_prompt", &asked, call.refusal)
        }
        _ => post.judge("read_resource", &resource(call.name), call.refusal),
    };
    let entry = match judged {
        Ok(entry) => entry,
        Err(error) => {
            return Some(format!(
                "this call cannot be checked, and is blocked: {error:#}"
            ));
        }
    };
    match entry.decision {
        Decision::Allow | Decision::Observe => None,
        Decision::Ask => Some(format!(
            "this needs the user's consent, which cannot be asked for here: {}",
            entry.grounds()
        )),
        Decision::Block => Some(format!("this call is blocked: {}", entry.grounds())),
    }
}

/// A resource's URI as the argument of a tool that would read it.
fn resource(uri: &str) -> Value {
    let file = uri
        .strip_prefix("file://")
        .map(|it| it.trim_start_matches("localhost"));
    match file {
        Some(path) => {
            json!({"path": percent_encoding::percent_decode_str(path).decode_utf8_lossy()})
        }
        None if uri.starts_with("http://") || uri.starts_with("https://") => json!({"url": uri}),
        None => json!({"uri": uri}),
    }
}
