//! `skillgate hook`.

use std::io::{self, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;

use super::arguments::PolicyFlag;
use super::console_io::{answer, inform, print};
use super::lock_flag::LockFlag;
use crate::guard::event::{Answer, Event, Reply};
use crate::guard::{self, Chosen, Decision, Judgement};
use crate::parallel;

/// The one exit code with which a hook stops a call. With any other, the agent goes on.
pub const BLOCK: u8 = 2;
const DEADLINE: Duration = Duration::from_secs(5);
const MAX_EVENT_BYTES: u64 = 64 << 20;

/// Reads the event and works on it. A panic or a hang is an error like any other.
pub fn with_event<T: Send + 'static>(
    work: impl FnOnce(Event) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let read_and_work = move || {
        let mut input = Vec::new();
        io::stdin()
            .take(MAX_EVENT_BYTES + 1)
            .read_to_end(&mut input)
            .context("cannot read the event on stdin")?;
        ensure!(
            input.len() as u64 <= MAX_EVENT_BYTES,
            "the event is larger than {} MiB",
            MAX_EVENT_BYTES >> 20
        );
        work(Event::parse(&input)?)
    };
    parallel::large_stack()
        .spawn(move || drop(sender.send(read_and_work())))
        .context("cannot start a thread")?;
    match receiver.recv_timeout(DEADLINE) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => bail!("checking the call took more than {DEADLINE:?}"),
        Err(RecvTimeoutError::Disconnected) => {
            bail!("checking the call crashed; please report this")
        }
    }
}

#[derive(Args)]
#[command(after_help = "\
It reads the agent's event on stdin, and exits 0 in silence, or 2 with a reason. `skillgate guard install` has your \
agents call this.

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
        let chosen = Chosen {
            lock: self.lock.chosen()?,
            policy: self.policy.policy,
        };
        let judge = move |event: Event| Ok((guard::judge(&event, &chosen)?, event));
        let (Judgement { entry, instead }, event) =
            with_event(judge).context("skillgate blocks what it cannot check")?;
        let reasons = entry.grounds();
        if json {
            answer(
                json,
                &json!({"decision": entry.decision, "rules": entry.rules, "reasons": entry.reasons, "approval": entry.approval, "command": instead}),
                "",
            )?;
        }
        let said = match (entry.decision, instead) {
            (Decision::Allow | Decision::Observe, None) => Answer::Pass,
            (Decision::Allow | Decision::Observe, Some(command)) => Answer::Rewrite(command),
            (Decision::Ask, None) => Answer::Ask(reasons),
            (Decision::Ask, Some(command)) => Answer::AskRewritten {
                reason: reasons,
                command,
            },
            (Decision::Block, None) => Answer::Block(reasons),
            (Decision::Block, Some(command)) => {
                Answer::Block(format!("{reasons}. Run this instead: {command}"))
            }
        };
        // Under --json, stdout is taken, so the exit code has to say it all.
        let event = if json { Event::flat() } else { event };
        let (output, code) = match event.reply(&said) {
            Reply::Proceed(output) => (output, 0),
            Reply::Refuse { reason, output } => {
                inform(&reason);
                (output, BLOCK)
            }
        };
        output.map_or(Ok(()), |output| print(&format!("{output}\n")))?;
        Ok(code)
    }
}
