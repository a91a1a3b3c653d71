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
                event.read_tool(tool, &document["tool_input"])?
            }
            (None, None, Some(tool)) => event.read_flat(tool, &document)?,
            (Some("UserPromptExpansion"), ..) if document["expansion_type"] != "mcp_prompt" => {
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
