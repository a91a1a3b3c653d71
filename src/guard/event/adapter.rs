//! What each agent's adapter does: it reads that agent's events, and words an answer as that agent's reply.

use anyhow::Result;
use serde_json::Value;

use super::Event;

/// What the guard has to say about an event.
#[derive(Debug)]
pub enum Answer {
    Pass,
    Ask(String),
    Block(String),
    /// The call goes on with this shell command in place of its own.
    Rewrite(String),
    /// The user is asked about the call with this shell command in place of its own.
    AskRewritten {
        reason: String,
        command: String,
    },
}

#[derive(Debug)]
pub enum Reply {
    /// Exit 0, with this on stdout.
    Proceed(Option<Value>),
    /// Exit 2, with the reason on stderr. Every agent takes that for a refusal.
    Refuse {
        reason: String,
        output: Option<Value>,
    },
}

pub(super) trait Adapter {
    fn recognises(&self, document: &Value) -> bool;

    fn read(&self, event: &mut Event, document: &Value) -> Result<()>;

    /// For an agent that does not take silence for consent.
    fn pass(&self, _event: &Event) -> Option<Value> {
        None
    }

    /// For an agent that takes a refusal's reason from stdout.
    fn refuse(&self, _reason: &str) -> Option<Value> {
        None
    }

    /// `None` if the agent cannot ask about this event.
    fn ask(&self, _event: &Event, _reason: &str) -> Option<Value> {
        None
    }

    /// `None` if the agent cannot change this call, or would skip its permission prompt for it.
    fn rewrite(&self, _event: &Event, _command: &str) -> Option<Value> {
        None
    }

    /// `None` unless the agent is known to do both at once.
    fn ask_rewritten(&self, _event: &Event, _reason: &str, _command: &str) -> Option<Value> {
        None
    }
}

impl Event {
    pub fn can_ask(&self) -> bool {
        self.agent.adapter().ask(self, "").is_some()
    }

    pub fn can_rewrite(&self) -> bool {
        self.agent.adapter().rewrite(self, "").is_some()
    }

    /// What the agent cannot do becomes a refusal.
    pub fn reply(&self, answer: &Answer) -> Reply {
        let adapter = self.agent.adapter();
        let unasked =
            |reason| format!("skillgate needs the user's consent, and cannot ask here: {reason}");
        let instead =
            |command| format!("skillgate confines this call. Run this instead: {command}");
        let (output, refusal) = match answer {
            Answer::Pass => return Reply::Proceed(adapter.pass(self)),
            Answer::Block(reason) => (None, format!("skillgate blocked this: {reason}")),
            Answer::Ask(reason) => (
                adapter.ask(self, &format!("skillgate: {reason}")),
                unasked(reason),
            ),
            // The call waits as it was typed, and is rewritten once it is approved.
            Answer::AskRewritten { reason, .. } if !self.can_ask() => (None, unasked(reason)),
            Answer::AskRewritten { reason, command } => (
                adapter.ask_rewritten(self, &format!("skillgate: {reason}"), command),
                instead(command),
            ),
            Answer::Rewrite(command) => (adapter.rewrite(self, command), instead(command)),
        };
        match output {
            Some(_) => Reply::Proceed(output),
            None => Reply::Refuse {
                output: adapter.refuse(&refusal),
                reason: refusal,
            },
        }
    }

    /// The tool's input with another command, if the call is one that the agent is about to make and has one.
    pub(super) fn input_with(&self, command: &str) -> Option<Value> {
        let mut input = self.input.clone()?;
        *input.get_mut("command").filter(|it| it.is_string())? = command.into();
        Some(input)
    }
}
