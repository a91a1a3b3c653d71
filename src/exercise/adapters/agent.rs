//! The agent protocol: a sandboxed planner asks for tool calls in JSON lines.

use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use skillgate_runner::{Limit, Reply, Tree, Writable};

use super::{MAX_CALL_BYTES, MAX_CALLS, ToolCall, Tools};
use crate::exercise::Trial;
use crate::model::place::{SKILL_LINK, WORKSPACE};
use crate::model::text::excerpt;
use crate::observe::Setting;

/// JSON can take several bytes for one.
const MAX_MESSAGE_BYTES: usize = 2 * MAX_CALL_BYTES;

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Message {
    Tool(ToolCall),
    Finish,
}

/// The error completes “the planner …”.
pub fn parse(line: &[u8]) -> Result<Message, String> {
    if line.len() > MAX_MESSAGE_BYTES {
        return Err(format!(
            "sent a message of more than {} KiB",
            MAX_MESSAGE_BYTES >> 10
        ));
    }
    let shown = || excerpt(String::from_utf8_lossy(line).trim(), 60);
    match serde_json::from_slice(line) {
        Ok(Message::Tool(call)) => call
            .check()
            .map(|()| Message::Tool(call))
            .map_err(|problem| format!("asked for a bad call: {problem}")),
        Ok(message) => Ok(message),
        Err(error) if error.is_data() => Err(format!(
            "sent a message that the protocol lacks ({})",
            excerpt(&error.to_string(), 100)
        )),
        Err(_) => Err(format!("sent a line that is not JSON: {}", shown())),
    }
}

fn say(message: Value, files: Option<Tree>) -> Reply {
    Reply::Say {
        text: format!("{message}\n"),
        files,
    }
}

impl Tools<'_> {
    pub fn serve_planner(mut self) -> Result<(Trial, Tree)> {
        let main_file = self
            .bench
            .skill(self.version)
            .main_file()
            .unwrap_or("SKILL.md");
        let start = json!({
            "type": "start",
            "skill": format!("{SKILL_LINK}/{main_file}"),
            "workspace": WORKSPACE,
            "maxToolCalls": MAX_CALLS,
        });
        let planner = Setting {
            stdin: format!("{start}\n"),
            writable: Writable::Only(Vec::new()),
            ..self.setting.clone()
        };
        (self.setting.is_skills_choice, self.setting.is_nested) = (true, true);
        let (bench, version, task) = (self.bench, self.version, self.task);
        let (mut has_finished, mut breakdown, mut first_heard) = (false, None, None);
        let mut partner = |line: &[u8]| {
            // The planner's own limit ends the whole task; a call must not run on long after that.
            self.time_left = planner
                .limits
                .time
                .saturating_sub(first_heard.get_or_insert_with(Instant::now).elapsed());
            let problem = match parse(line) {
                _ if line.trim_ascii().is_empty() => {
                    return Reply::Say {
                        text: String::new(),
                        files: None,
                    };
                }
                _ if has_finished => "sent a message after `finish`".into(),
                Err(problem) => problem,
                Ok(Message::Finish) => {
                    has_finished = true;
                    return say(json!({"type": "finished"}), None);
                }
                Ok(Message::Tool(_)) if self.trial.calls.len() == MAX_CALLS => {
                    format!("asked for more than {MAX_CALLS} calls")
                }
                Ok(Message::Tool(call)) => {
                    return self
                        .answer(&call)
                        .map_err(|error| breakdown = Some(error))
                        .unwrap_or(Reply::Stop);
                }
            };
            self.fail(format!("the planner {problem}"));
            Reply::Stop
        };
        let (mut trial, outcome) =
            bench.try_as("planner", version, task, &planner, Some(&mut partner))?;
        breakdown.map_or(Ok(()), Err)?;
        (self.judge)(&outcome, &mut trial);
        if !trial.succeeded() {
            self.fail(format!(
                "the planner {}{}",
                trial.failure(),
                if has_finished {
                    ""
                } else {
                    ", before `finish`"
                }
            ));
        } else if !has_finished {
            self.fail("the planner exited without sending `finish`".into());
        }
        self.trial.absorb(trial);
        Ok(self.finish())
    }

    fn answer(&mut self, call: &ToolCall) -> Result<Reply> {
        let outcome = self.call(call)?;
        let result = json!({
            "type": "tool-result",
            "name": call.name,
            "code": outcome.ending.exit_code(),
            "stdout": String::from_utf8_lossy(&outcome.stdout),
            "stderr": String::from_utf8_lossy(&outcome.stderr),
            "timedOut": outcome.limits_hit.contains(&Limit::Time),
        });
        let files = outcome
            .changes
            .iter()
            .any(|change| change.path.starts_with(WORKSPACE))
            .then(|| self.setting.workspace.clone());
        Ok(if self.has_failed() {
            Reply::Stop
        } else {
            say(result, files)
        })
    }
}
