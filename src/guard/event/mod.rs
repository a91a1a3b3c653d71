//! Understands what Claude Code, Codex and SkillSecurity's flat call send to a hook.

mod tools;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::surface::call::Act;
use crate::{lock, lookup, policy};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Caller {
    #[default]
    Claude,
    Codex,
    /// Any framework, by a flat call.
    Other,
}

#[derive(Debug, PartialEq)]
pub enum Invocation {
    /// By the agent, through its Skill tool.
    Called(String),
    /// By the user, as `/name`.
    Typed { name: String, is_from_plugin: bool },
    /// By the user, as `$name` anywhere in a prompt. Most such words are no skill.
    Mentioned(String),
    /// By the user, as `[$label](path)`. The path decides, whatever the label says.
    Linked(PathBuf),
    /// A subagent, which is a plugin's if its name is `PLUGIN:NAME`.
    Delegated(String),
    /// The MCP server of a tool, a resource or a prompt.
    Served(String),
}

#[derive(Debug, Default)]
pub struct Event {
    pub agent: Caller,
    pub session: String,
    pub working_folder: PathBuf,
    pub tool: String,
    /// The call in one line, not yet redacted.
    pub summary: String,
    pub invocations: Vec<Invocation>,
    /// The skill on whose behalf a flat call is made.
    pub skill: Option<String>,
    pub acts: Vec<Act>,
    /// What the tool itself sends away, or runs against a database.
    pub payload: String,
    /// Whether the tool itself hands data to someone else.
    pub sends: bool,
}

fn first_text<'a>(fields: &'a Value, keys: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    keys.into_iter().find_map(|key| fields[key].as_str())
}

/// The server in `mcp__SERVER__NAME`.
fn server_of(name: &str) -> Option<&str> {
    Some(name.strip_prefix("mcp__")?.rsplit_once("__")?.0)
}

/// The server or the subagent that carries a tool call out.
fn providers(tool: &str, document: &Value) -> Vec<Invocation> {
    let input = &document["tool_input"];
    let servers = [
        server_of(tool),
        document["mcp_server"]["name"].as_str(),
        input["server"]
            .as_str()
            .filter(|_| server_of(tool).is_none()),
    ];
    let served = servers.into_iter().flatten().map(String::from);
    let agent = input["subagent_type"].as_str().map(String::from);
    let delegated = agent.map(Invocation::Delegated);
    served.map(Invocation::Served).chain(delegated).collect()
}

fn in_prompt(prompt: &str) -> Vec<Invocation> {
    let is_name = |letter: char| letter.is_alphanumeric() || "-_:".contains(letter);
    let mut invocations = Vec::new();
    for rest in prompt.split('$').skip(1) {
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
        let mut event = Event {
            agent: if document.get("turn_id").is_some() {
                Caller::Codex
            } else {
                Caller::Claude
            },
            session: first_text(&document, ["session_id", "agent_id"])
                .unwrap_or_default()
                .into(),
            working_folder: document["cwd"]
                .as_str()
                .map_or(here.clone(), |folder| here.join(folder)),
            ..Event::default()
        };
        match (
            document["hook_event_name"].as_str(),
            document["tool_name"].as_str(),
            document["tool"].as_str(),
        ) {
            (Some("PreToolUse") | None, Some(tool), _) => {
                event.read_tool(tool, &document["tool_input"])?;
                event.invocations.extend(providers(tool, &document));
            }
            (None, None, Some(tool)) => event.read_flat(tool, &document)?,
            (Some("UserPromptExpansion"), ..) if document["expansion_type"] == "mcp_prompt" => {
                let name = document["command_name"].as_str().unwrap_or_default();
                let server = server_of(name).unwrap_or(name);
                event.invocations.push(Invocation::Served(server.into()));
                (event.tool, event.summary) = ("typed".into(), format!("/{name}"));
            }
            (Some("UserPromptExpansion"), ..) => {
                let name = document["command_name"]
                    .as_str()
                    .context("the event has no `command_name`")?;
                let is_from_plugin = document["command_source"] == "plugin";
                event.invocations.push(Invocation::Typed {
                    name: name.trim_start_matches('/').into(),
                    is_from_plugin,
                });
                (event.tool, event.summary) = ("typed".into(), format!("/{name}"));
            }
            (Some("UserPromptSubmit"), ..) => {
                event.invocations = in_prompt(document["prompt"].as_str().unwrap_or_default());
                (event.tool, event.summary) = ("typed".into(), "a prompt".into());
            }
            (Some("PreToolUse") | None, ..) => {
                bail!("the event on stdin names no tool; give `tool_name` or `tool`")
            }
            (Some(_), ..) => {}
        }
        Ok(event)
    }

    /// Where the agent was started, if that is known and may differ from the call's working folder.
    pub fn starting_folder(&self) -> Option<PathBuf> {
        let has_settings = |folder: &PathBuf| {
            [lock::FILE_NAME, policy::file::FILE_NAME]
                .iter()
                .any(|name| lookup::setting_above(folder, name).is_some())
        };
        match self.agent {
            // Codex names no project, but it starts its hooks there.
            Caller::Codex => std::env::current_dir().ok().filter(has_settings),
            _ => std::env::var_os("CLAUDE_PROJECT_DIR")
                .map(PathBuf::from)
                .filter(|folder| folder.is_absolute()),
        }
    }
}
