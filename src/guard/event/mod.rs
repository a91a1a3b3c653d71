//! Turns what an agent sends to a hook into one typed call, and the answer into that agent's reply.

mod adapter;
mod call;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod fields;
mod flat;
mod gemini;
mod opencode;
mod tools;

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use skillgate_catalogue::tools::TOOLS;

use self::adapter::Adapter;
pub use self::adapter::{Answer, Reply};
pub use self::call::{Caller, Event, Invocation};
pub use self::claude::permission;
use self::fields::{decoded, first_text, server_of};
use crate::surface::call::Act;

impl Caller {
    /// Several agents borrow Claude Code's fields, so it comes last.
    fn of(document: &Value) -> Caller {
        use Caller::{Claude, Codex, Copilot, Cursor, Gemini, OpenCode, Other};
        [OpenCode, Other, Cursor, Codex, Gemini, Copilot, Claude]
            .into_iter()
            .find(|caller| caller.adapter().recognises(document))
            .unwrap_or_default()
    }

    fn adapter(self) -> &'static dyn Adapter {
        match self {
            Caller::Claude => &claude::Claude,
            Caller::Codex => &codex::Codex,
            Caller::Gemini => &gemini::Gemini,
            Caller::Copilot => &copilot::Copilot,
            Caller::Cursor => &cursor::Cursor,
            Caller::OpenCode => &opencode::OpenCode,
            Caller::Other => &flat::Flat,
        }
    }
}

/// The server or the subagent that carries a tool call out.
fn providers(tool: &str, input: &Value) -> Vec<Invocation> {
    let server = server_of(tool).or(input["server"].as_str());
    let served = server.map(|name| Invocation::Served(name.into()));
    let agent = input["subagent_type"].as_str().map(String::from);
    served
        .into_iter()
        .chain(agent.map(Invocation::Delegated))
        .collect()
}

fn in_prompt(prompt: &str, sign: char) -> Vec<Invocation> {
    let is_name = |letter: char| letter.is_alphanumeric() || "-_:".contains(letter);
    let mut invocations = Vec::new();
    for rest in prompt.split(sign).skip(1) {
        let (name, after) =
            rest.split_at(rest.find(|letter| !is_name(letter)).unwrap_or(rest.len()));
        let name = name.trim_end_matches(':');
        invocations.extend((!name.is_empty()).then(|| Invocation::Mentioned(name.into())));
        let link = after
            .strip_prefix(']')
            .and_then(|after| after.trim_start().strip_prefix('(')?.split_once(')'));
        invocations.extend(link.map(|(path, _)| {
            Invocation::Linked(path.trim().trim_start_matches("skill://").into())
        }));
    }
    invocations
}

impl Event {
    pub fn parse(input: &[u8]) -> Result<Self> {
        let document: Value =
            serde_json::from_slice(input).context("the event on stdin is not JSON")?;
        let here = std::env::current_dir().unwrap_or_default();
        let session_keys = ["session_id", "sessionId", "conversation_id", "agent_id"];
        let mut event = Event {
            agent: Caller::of(&document),
            session: first_text(&document, session_keys)
                .unwrap_or_default()
                .into(),
            working_folder: document["cwd"]
                .as_str()
                .map_or(here.clone(), |folder| here.join(folder)),
            ..Event::default()
        };
        event.agent.adapter().read(&mut event, &document)?;
        Ok(event)
    }

    /// One whose sender goes by the exit code alone.
    pub fn flat() -> Self {
        Event {
            agent: Caller::Other,
            ..Event::default()
        }
    }

    /// One that does nothing, by which to learn what applies in `folder`.
    pub(super) fn idle_in(folder: &Path) -> Self {
        Event {
            working_folder: folder.into(),
            ..Event::default()
        }
    }

    /// A call that the agent is about to make.
    fn read_call(&mut self, tool: &str, input: &Value) -> Result<()> {
        self.input = Some(input.clone());
        self.invocations.extend(providers(tool, input));
        self.read_tool(tool, input)
    }

    /// An event in Claude Code's fields, from an agent that calls the one before a tool call `before_tool`.
    fn read_hook(&mut self, document: &Value, before_tool: &str) -> Result<()> {
        let name = document["hook_event_name"].as_str().unwrap_or(before_tool);
        let is_expected = name.eq_ignore_ascii_case(before_tool);
        match document["tool_name"].as_str() {
            _ if TOOLS
                .idle_events
                .any(|idle| idle.eq_ignore_ascii_case(name)) => {}
            Some(tool) => {
                self.read_call(tool, &decoded(&document["tool_input"]))?;
                let server = document["mcp_server"]["name"].as_str().map(String::from);
                self.invocations.extend(server.map(Invocation::Served));
                // The call is judged under any name, but nothing says that another event takes more than a refusal.
                self.input.take_if(|_| !is_expected);
            }
            None if is_expected && self.agent == Caller::Claude => {
                bail!("the event on stdin names no tool; give `tool_name` or `tool`")
            }
            None => {
                self.tool = name.into();
                let skill = first_text(document, ["skill", "skill_name"]).map(String::from);
                self.invocations.extend(skill.map(Invocation::Called));
                self.acts.extend(tools::command(document).map(Act::Shell));
                let path = first_text(document, TOOLS.path_keys.iter());
                self.acts.extend(path.map(|path| Act::Read(path.into())));
                self.gap = Some(
                    "this kind of event is not known; update skillgate, or take the hook off it",
                );
            }
        }
        Ok(())
    }

    fn read_typed(&mut self, summary: &str, invocations: impl IntoIterator<Item = Invocation>) {
        (self.tool, self.summary) = ("typed".into(), summary.into());
        self.invocations.extend(invocations);
    }

    /// `sign` comes before a skill's name.
    fn read_prompt(&mut self, document: &Value, sign: char) {
        let prompt = document["prompt"].as_str().unwrap_or_default();
        self.read_typed("a prompt", in_prompt(prompt, sign));
    }
}
