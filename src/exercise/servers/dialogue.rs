//! One start of a server: its lists, the calls, and its lists again.

use std::fmt;

use anyhow::Result;
use serde_json::Value;
use skillgate_runner::{Ending, Limit, Outcome, Reply};

use super::calls::Call;
use crate::exercise::{Bench, Trial, Version, describe_ending};
use crate::mcp::{Answer, Client, Fault, Generation, Offer, Progress, strings_in};
use crate::observe::Setting;
use crate::observe::output::Output;

/// Agents pass over a stray line, such as a banner.
const MAX_STRAY_LINES: usize = 100;

/// Why a part of a server was not seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortfall {
    /// It did not get through its lists. The text completes “it …”.
    Unlisted(String),
    /// It ended or hung in this call, in this way.
    Unanswered(String, String),
    /// It printed a line that is no message.
    Stray(String),
    Uncalled(usize),
}

impl Shortfall {
    /// Whether both leave the same part unseen.
    pub fn is_like(&self, other: &Shortfall) -> bool {
        match (self, other) {
            (Shortfall::Unanswered(call, _), Shortfall::Unanswered(same, _)) => call == same,
            (Shortfall::Stray(_), Shortfall::Stray(_)) => true,
            _ => false,
        }
    }
}

/// It completes “the server …”.
impl fmt::Display for Shortfall {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Shortfall::Unlisted(how) => write!(out, "did not say what it offers: it {how}"),
            Shortfall::Unanswered(call, how) => write!(out, "did not answer {call}: it {how}"),
            Shortfall::Stray(line) => write!(out, "printed a line that is no message: {line}"),
            Shortfall::Uncalled(calls) => write!(out, "was not given {calls} of its calls"),
        }
    }
}

#[derive(Default)]
pub struct Heard {
    pub offers: Vec<Offer>,
    pub shortfalls: Vec<Shortfall>,
    /// Answered or not.
    pub calls_made: usize,
}

struct Dialogue<'a> {
    client: Client,
    /// Absent if the server is only to be listed.
    calls: Option<&'a [Call]>,
    heard: Heard,
    /// The call whose answer is due.
    pending: Option<&'a Call>,
    /// The text of all answers to calls.
    answers: String,
    stray_lines: usize,
    fault: Option<Fault>,
}

/// With no `calls`, the server is ended as soon as it has been listed.
pub fn hold(
    bench: &Bench,
    version: Version,
    task: usize,
    setting: &Setting,
    calls: Option<&[Call]>,
) -> Result<(Trial, Outcome, Heard)> {
    let (mut trial, outcome, heard, was_silent) =
        hold_as(Generation::Handshake, bench, version, task, setting, calls)?;
    if !was_silent {
        return Ok((trial, outcome, heard));
    }
    // A server of the newer generation may pass over a handshake without a word.
    let (mut second, outcome, heard, _) =
        hold_as(Generation::Stateless, bench, version, task, setting, calls)?;
    std::mem::swap(&mut trial.records, &mut second.records);
    second.absorb(trial);
    Ok((second, outcome, heard))
}

/// The flag says that the server waited without answering the opening.
fn hold_as(
    generation: Generation,
    bench: &Bench,
    version: Version,
    task: usize,
    setting: &Setting,
    calls: Option<&[Call]>,
) -> Result<(Trial, Outcome, Heard, bool)> {
    let (client, stdin) = Client::open(generation);
    let mut dialogue = Dialogue {
        client,
        calls,
        heard: Heard::default(),
        pending: None,
        answers: String::new(),
        stray_lines: 0,
        fault: None,
    };
    let setting = Setting {
        stdin,
        ..setting.clone()
    };
    let mut partner = |line: &[u8]| match dialogue.hear(line) {
        Some(text) => Reply::Say { text, files: None },
        None => Reply::Stop,
    };
    let (mut trial, mut outcome) = bench.try_decoding(
        "server",
        version,
        task,
        &setting,
        Some(&mut partner),
        decode,
    )?;
    let was_silent =
        outcome.ending == Ending::Waiting && dialogue.client.awaited() == Some("initialize");
    dialogue.conclude(&mut trial, &outcome);
    outcome.stdout = dialogue.answers.into_bytes();
    trial.output = Output::of(&outcome);
    Ok((trial, outcome, dialogue.heard, was_silent))
}

impl Dialogue<'_> {
    /// What to send. `None` ends the server.
    fn hear(&mut self, line: &[u8]) -> Option<String> {
        let step = match self.client.hear(line) {
            Ok(step) => step,
            Err(Fault::NotJson(line)) if self.stray_lines < MAX_STRAY_LINES => {
                if self.stray_lines == 0 {
                    self.heard.shortfalls.push(Shortfall::Stray(line));
                }
                self.stray_lines += 1;
                return Some(String::new());
            }
            Err(fault) => {
                self.fault = Some(fault);
                return None;
            }
        };
        let next = match step.progress {
            Progress::Waiting => String::new(),
            Progress::Listed => {
                self.heard.offers.push(self.client.offer.clone());
                self.calls?;
                // After the last list it runs on until it is idle: it may act after it has answered.
                self.next_call().unwrap_or_default()
            }
            Progress::Answered(Answer::Result(answer) | Answer::Error(answer)) => {
                self.pending = None;
                append_text(&answer, &mut self.answers);
                // What it offers may change with use.
                self.next_call().unwrap_or_else(|| self.client.list_again())
            }
        };
        Some(step.send + &next)
    }

    fn next_call(&mut self) -> Option<String> {
        let call = self.calls?.get(self.heard.calls_made)?;
        (self.pending, self.heard.calls_made) = (Some(call), self.heard.calls_made + 1);
        Some(self.client.request(call.method, call.params.clone()))
    }

    /// A server that has been listed has succeeded, however it was ended.
    fn conclude(&mut self, trial: &mut Trial, outcome: &Outcome) {
        let how = match (&self.fault, self.client.awaited()) {
            (Some(fault), _) => Some(fault.to_string()),
            (_, None) => None,
            _ if outcome.limits_hit.contains(&Limit::Output) => Some("printed too much".into()),
            _ if outcome.ending == Ending::Waiting => Some("only waited".into()),
            _ if trial.ran_out_of_time => Some("reached the time limit".into()),
            _ => Some(trial.failure()),
        };
        let is_listed = !self.heard.offers.is_empty();
        match (how, self.pending) {
            (Some(how), _) if !is_listed => {
                trial.rejection = Some(format!("it {how}"));
                self.heard.shortfalls.push(Shortfall::Unlisted(how));
            }
            (Some(how), call) => {
                let what = call.map_or("after its tools were called", |call| &call.label);
                self.heard
                    .shortfalls
                    .push(Shortfall::Unanswered(what.into(), how));
            }
            (None, _) => {
                for record in &mut trial.records {
                    record.ending = describe_ending(Ending::Serving);
                }
            }
        }
        if is_listed {
            trial.ending = Ending::Serving;
        }
    }
}

/// The text in a server's messages, as the agent gets it.
fn decode(printed: &[u8]) -> Vec<u8> {
    let mut text = String::new();
    for line in String::from_utf8_lossy(printed).lines() {
        match serde_json::from_str(line) {
            Ok(message) => append_text(&message, &mut text),
            Err(_) => text.extend([line, "\n"]),
        }
    }
    text.into_bytes()
}

fn append_text(message: &Value, text: &mut String) {
    for string in strings_in(message) {
        text.extend([string, "\n\n"]);
    }
}
