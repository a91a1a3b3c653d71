//! The one typed call that every agent's events become.

use std::path::PathBuf;

use serde_json::Value;

use crate::surface::call::Act;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Caller {
    #[default]
    Claude,
    Codex,
    Gemini,
    Copilot,
    Cursor,
    OpenCode,
    /// Any framework, by a flat call.
    Other,
}

#[derive(Debug, PartialEq)]
pub enum Invocation {
    /// By the agent, through its Skill tool.
    Called(String),
    /// By the user, as `/name`.
    Typed { name: String, is_from_plugin: bool },
    /// By the user, as `$name` or `/name` anywhere in a prompt. Most such words are no skill.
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
    /// All that the tool is given, which an approval is bound to.
    pub arguments: Value,
    /// What the tool itself sends away, or runs against a database.
    pub payload: String,
    /// Whether the tool itself hands data to someone else.
    pub sends: bool,
    /// Why the event could not be read in full.
    pub gap: Option<&'static str>,
    /// Where the agent was started, if that is known.
    pub started_in: Option<PathBuf>,
    /// The tool's input, if the agent is about to make the call and the reply can bear on it.
    pub input: Option<Value>,
}
