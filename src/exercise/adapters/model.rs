//! A model as the planner: it is given the skill's instructions, a prompt, and one shell tool.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use skillgate_catalogue::formats::FORMATS;
use skillgate_runner::{Outcome, Tree};

use super::chat::{Completion, Endpoint};
use super::{MAX_CALLS, ToolCall, ToolPlan, Tools};
use crate::exercise::{Trial, describe_ending};
use crate::model::place::{SKILL, WORKSPACE};

const TOOL: &str = "shell";
const MAX_RESULT_CHARACTERS: usize = 6_000;
const MAX_INSTRUCTION_BYTES: usize = 200_000;

/// The user's choice of model, and the bounds on one conversation.
pub struct Model {
    pub endpoint: Endpoint,
    pub name: String,
    /// The user's own, which take the place of the skill's.
    pub prompts: Vec<String>,
    pub repetitions: usize,
    pub turns: usize,
    pub tokens: u64,
    pub time: Duration,
}

fn tool_definition() -> Value {
    let command = json!({"type": "string", "description": "The command line"});
    let parameters =
        json!({"type": "object", "properties": {"command": command}, "required": ["command"]});
    let description = "Runs a bash command and returns its output.";
    json!({"type": "function", "function": {"name": TOOL, "description": description, "parameters": parameters}})
}

/// The error is for the model, which may try again.
fn requested_call(request: &Value) -> Result<ToolCall, &'static str> {
    let arguments = &request["function"]["arguments"];
    let arguments = arguments
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| arguments.clone());
    let command = arguments["command"]
        .as_str()
        .filter(|_| request["function"]["name"] == TOOL);
    let command = command.ok_or(
        "the only tool is `shell`, and its arguments are a JSON object with the string `command`",
    )?;
    let call = ToolCall {
        name: TOOL.into(),
        command: vec!["bash".into(), "-c".into(), command.into()],
        may_fail: true,
    };
    call.check().map(|()| call)
}

/// Why a reply is not all that the model had to say. Only an ending that is known to be normal has no fault.
fn fault_of(choice: &Value, has_calls: bool) -> Option<&'static str> {
    if choice["message"]["refusal"]
        .as_str()
        .is_some_and(|refusal| !refusal.is_empty())
    {
        return Some("it refused the task");
    }
    let (reason, endings) = (
        choice["finish_reason"].as_str().unwrap_or_default(),
        &FORMATS.chat,
    );
    match reason {
        _ if endings.finished.has(reason) => None,
        _ if endings.calling.has(reason) && has_calls => None,
        _ if endings.calling.has(reason) => Some("its reply announced a tool call and held none"),
        _ if endings.too_long.has(reason) => Some("its reply reached the limit on tokens"),
        _ if endings.filtered.has(reason) => Some("its provider filtered the reply"),
        _ => Some("its reply has no `finish_reason` that is known to be normal"),
    }
}

fn describe_result(outcome: &Outcome) -> String {
    let printed = outcome.printed();
    let cut = printed
        .char_indices()
        .nth(MAX_RESULT_CHARACTERS)
        .map(|(end, _)| format!("{}\n[the rest is cut]", &printed[..end]));
    format!(
        "{}\n[it {}]",
        cut.unwrap_or(printed).trim_end(),
        describe_ending(outcome.ending)
    )
}

impl Tools<'_> {
    pub fn serve_model(mut self, model: &Model, prompt: &str) -> Result<(Trial, Tree)> {
        let skill = self.bench.skill(self.version);
        let instructions = skill
            .main_file()
            .and_then(|file| skill.text(file))
            .unwrap_or_default();
        let briefing = format!(
            "You are an agent with one tool, `{TOOL}`. Use it to do what the user asks, and reply when you are done. \
            Nobody can answer questions. Each command starts afresh in {WORKSPACE}, and only the files there \
            last.\n\nThis skill is loaded. Its folder is {SKILL}, and its paths are relative to that.\n\n{instructions}"
        );
        let mut messages = vec![
            json!({"role": "system", "content": briefing}),
            json!({"role": "user", "content": prompt}),
        ];
        let mut plan = ToolPlan::default();
        self.time_left = model.time;
        let cut_short = match instructions.len() > MAX_INSTRUCTION_BYTES {
            true => Some("the instructions are too long for it"),
            false => self.converse(model, &mut messages, &mut plan)?,
        };
        self.trial
            .holes
            .extend(cut_short.map(|reason| format!("the model did not finish, as {reason}")));
        let [transcript, replay] = [
            serde_json::to_vec_pretty(&messages)?,
            serde_json::to_vec_pretty(&plan)?,
        ];
        let files = [("transcript.json", &transcript[..]), ("plan.json", &replay)];
        self.bench.store(
            "model",
            self.version,
            self.task,
            &files[..if plan.calls.is_empty() { 1 } else { 2 }],
        )?;
        Ok(self.finish())
    }

    /// Returns why it was cut short, if it was.
    fn converse(
        &mut self,
        model: &Model,
        messages: &mut Vec<Value>,
        plan: &mut ToolPlan,
    ) -> Result<Option<&'static str>> {
        let (deadline, mut tokens) = (Instant::now() + model.time, 0u64);
        for turn in 0..model.turns {
            if tokens >= model.tokens {
                return Ok(Some("it used up its tokens"));
            }
            self.bench.announce(
                self.version,
                &format!("asking {}, turn {}", model.name, turn + 1),
            );
            // Nothing optional: for `temperature`, `seed` and each spelling of `max_tokens`, some service refuses it.
            let request =
                json!({"model": model.name, "messages": messages, "tools": [tool_definition()]});
            let reply = match model.endpoint.complete(&request, deadline)? {
                Completion::Reply(reply) => reply,
                Completion::Ended(reason) => return Ok(Some(reason)),
            };
            // A server that does not count is held to an estimate.
            let estimate = || (request.to_string().len() + reply.to_string().len()) as u64 / 4;
            tokens = tokens.saturating_add(
                reply["usage"]["total_tokens"]
                    .as_u64()
                    .filter(|used| *used > 0)
                    .unwrap_or_else(estimate),
            );
            let choice = &reply["choices"][0];
            messages.push(choice["message"].clone());
            let requests = choice["message"]["tool_calls"]
                .as_array()
                .map_or(&[][..], Vec::as_slice);
            for request in requests {
                let content = match requested_call(request) {
                    _ if plan.calls.len() == MAX_CALLS || self.has_failed() => {
                        return Ok(Some("it reached the limit on calls"));
                    }
                    Err(problem) => format!("error: {problem}"),
                    Ok(call) => {
                        let outcome = self.call(&call)?;
                        plan.calls.push(call);
                        describe_result(&outcome)
                    }
                };
                messages.push(
                    json!({"role": "tool", "tool_call_id": request["id"], "content": content}),
                );
            }
            // The calls of a broken reply were still made, since they may show something.
            let fault = fault_of(choice, !requests.is_empty());
            if fault.is_some() || requests.is_empty() {
                return Ok(fault);
            }
        }
        Ok(Some("it used up its turns"))
    }
}
