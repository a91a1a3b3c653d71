//! `skillgate hook`, and the Node implementation's `claude-hook` and `claude-settings`.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::arguments::PolicyFlag;
use super::console_io::{answer, inform, print};
use super::pins::LockFlag;
use crate::guard::event::{Agent, Event};
use crate::guard::{self, Chosen, Decision, original};
use crate::model::text::{enumerate, printable};
use crate::{input, parallel, storage};

/// The one exit code with which a hook stops a call. With any other, the agent goes on.
pub const BLOCK: u8 = 2;
const DEADLINE: Duration = Duration::from_secs(5);
const MAX_EVENT_BYTES: u64 = 64 << 20;

/// Reads the event and works on it. A panic or a hang is an error like any other.
fn with_event<T: Send + 'static>(work: impl FnOnce(Event) -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let read_and_work = move || {
        let mut input = Vec::new();
        io::stdin().take(MAX_EVENT_BYTES + 1).read_to_end(&mut input).context("cannot read the event on stdin")?;
        ensure!(input.len() as u64 <= MAX_EVENT_BYTES, "the event is larger than {} MiB", MAX_EVENT_BYTES >> 20);
        work(Event::parse(&input)?)
    };
    parallel::large_stack().spawn(move || drop(sender.send(read_and_work()))).context("cannot start a thread")?;
    match receiver.recv_timeout(DEADLINE) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => bail!("checking the call took more than {DEADLINE:?}"),
        Err(RecvTimeoutError::Disconnected) => bail!("checking the call crashed; please report this"),
    }
}

fn permission(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}})
}

/// Judge one event of an agent on stdin: exit 0 in silence, or 2 with a reason
#[derive(Args)]
#[command(after_help = "\
`skillgate guard install` has Claude Code and Codex call this.

Example:
  echo '{\"tool\": \"shell\", \"command\": \"git status\"}' | skillgate hook")]
pub struct Hook {
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
}

impl Hook {
    pub fn run(self, json: bool) -> Result<u8> {
        let chosen = Chosen { lock: self.lock.lock, policy: self.policy.policy };
        let judge = move |event: Event| Ok((guard::judge(&event, &chosen)?, event.agent));
        let (entry, agent) = with_event(judge).context("skillgate blocks what it cannot check")?;
        let reasons = format!("{} [{}]", enumerate(&entry.reasons, 4), entry.rules.join(", "));
        if json {
            answer(json, &json!({"decision": entry.decision, "rules": entry.rules, "reasons": entry.reasons}), "")?;
        }
        match (entry.decision, agent) {
            (Decision::Allow | Decision::Observe, _) => return Ok(0),
            (Decision::Ask, Agent::Claude) if !json => {
                return print(&format!("{}\n", permission("ask", &format!("skillgate: {reasons}")))).map(|()| 0);
            }
            (Decision::Ask, _) => {
                inform(&format!("skillgate needs the user's consent, and cannot ask here: {reasons}"))
            }
            (Decision::Block, _) => inform(&format!("skillgate blocked this: {reasons}")),
        }
        Ok(BLOCK)
    }
}

/// The Node implementation's hook, which gates the Skill tool alone; prefer `guard install`
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate claude-hook --config hook.json < event.json")]
pub struct ClaudeHook {
    /// The list of skills and their pins
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

impl ClaudeHook {
    pub fn run(self, _json: bool) -> Result<u8> {
        let reply = match with_event(move |event| Ok(original::check(&self.config, &event)))? {
            Ok(()) => json!({}),
            Err(reason) => permission("deny", &printable(&format!("skillgate: {reason:#}"))),
        };
        print(&format!("{reply}\n")).map(|()| 0)
    }
}

/// Write a new Claude Code settings file that runs `claude-hook`
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate claude-settings --config hook.json --out hook-settings.json")]
pub struct ClaudeSettings {
    /// The list of skills and their pins
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The settings to write, for `claude --settings`
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl ClaudeSettings {
    pub fn run(self, json: bool) -> Result<u8> {
        original::load(&self.config)?;
        let (config, out) = (std::path::absolute(&self.config)?, std::path::absolute(&self.out)?);
        storage::create(&out, &format!("{:#}\n", original::settings(&input::own_path(), &config)))?;
        let text =
            format!("CONFIGURED  start the agent with: claude --settings {}\n", printable(&out.to_string_lossy()));
        answer(json, &json!({"status": "CONFIGURED", "settings": out}), &text).map(|()| 0)
    }
}
