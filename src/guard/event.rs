//! Understands what Claude Code, Codex and SkillSecurity's flat call send to a hook.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::model::{file_name, listed, text};
use crate::surface::call::Act;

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

fn first_text<'a>(fields: &'a Value, keys: &str) -> Option<&'a str> {
    keys.split(' ').find_map(|key| fields[key].as_str())
}

fn command(fields: &Value) -> Option<String> {
    let words = |list: &Vec<Value>| {
        list.iter().map(Value::as_str).collect::<Option<Vec<_>>>().map(|words| text::command_line(&words))
    };
    first_text(fields, "command cmd").map(Into::into).or_else(|| words(fields["command"].as_array()?))
}

impl Event {
    pub fn parse(input: &[u8]) -> Result<Self> {
        let document: Value = serde_json::from_slice(input).context("the event on stdin is not JSON")?;
        let here = std::env::current_dir().unwrap_or_default();
        let mut event = Event {
            agent: if document.get("turn_id").is_some() { Caller::Codex } else { Caller::Claude },
            session: first_text(&document, "session_id agent_id").unwrap_or_default().into(),
            working_folder: first_text(&document, "cwd").map_or(here.clone(), |folder| here.join(folder)),
            ..Event::default()
        };
        match (document["hook_event_name"].as_str(), document["tool_name"].as_str(), document["tool"].as_str()) {
            (Some("PreToolUse") | None, Some(tool), _) => event.read_tool(tool, &document["tool_input"])?,
            (None, None, Some(tool)) => event.read_flat(tool, &document)?,
            (Some("UserPromptExpansion"), ..) if document["expansion_type"] != "mcp_prompt" => {
                let name = document["command_name"].as_str().context("the event has no `command_name`")?;
                let is_from_plugin = document["command_source"] == "plugin";
                event.invocations.push(Invocation::Typed { name: name.trim_start_matches('/').into(), is_from_plugin });
                (event.tool, event.summary) = ("typed".into(), format!("/{name}"));
            }
            (Some("UserPromptSubmit"), ..) => {
                let is_name = |letter: char| letter.is_alphanumeric() || "-_:".contains(letter);
                let after_marks = document["prompt"].as_str().unwrap_or_default().split('$').skip(1);
                let names = after_marks
                    .filter_map(|rest| Some(rest.split(|letter| !is_name(letter)).next()?.trim_end_matches(':')));
                event
                    .invocations
                    .extend(names.filter(|name| !name.is_empty()).map(|name| Invocation::Mentioned(name.into())));
                (event.tool, event.summary) = ("typed".into(), "a prompt".into());
            }
            (Some("PreToolUse") | None, ..) => bail!("the event on stdin names no tool; give `tool_name` or `tool`"),
            (Some(_), ..) => {}
        }
        Ok(event)
    }

    fn add(&mut self, act: fn(String) -> Act, text: Option<&str>, key: &str) -> Result<()> {
        self.summary = text.with_context(|| format!("the {} call has no `{key}`", self.tool))?.into();
        self.acts.push(act(self.summary.clone()));
        Ok(())
    }

    fn read_tool(&mut self, tool: &str, input: &Value) -> Result<()> {
        self.tool = tool.into();
        let path = first_text(input, "file_path notebook_path path");
        match tool {
            "Skill" | "SlashCommand" => {
                let name = first_text(input, "skill command").and_then(|text| text.split_whitespace().next());
                self.summary = name.context("the Skill call has no `skill`")?.trim_start_matches('/').into();
                self.invocations.push(Invocation::Called(self.summary.clone()));
            }
            _ if listed("Bash PowerShell shell shell_command exec_command local_shell", tool)
                || tool == "Monitor" && input["command"].is_string() =>
            {
                self.working_folder.extend(input["workdir"].as_str());
                self.add(Act::Shell, command(input).as_deref(), "command")?;
            }
            "Read" | "NotebookRead" => self.add(Act::Read, path, "file_path")?,
            "Grep" => self.add(Act::Read, path.or(Some(".")), "path")?,
            "Glob" | "LS" => self.add(Act::List, path.or(Some(".")), "path")?,
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => self.add(Act::Write, path, "file_path")?,
            "apply_patch" => {
                let patch = first_text(input, "command input patch")
                    .or(input.as_str())
                    .context("the apply_patch call has no patch")?;
                let heads = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
                let files: Vec<_> = patch
                    .lines()
                    .filter_map(|line| heads.iter().find_map(|head| line.trim().strip_prefix(head)))
                    .collect();
                self.summary = files.join(" ");
                self.acts.extend(files.into_iter().map(|file| Act::Write(file.into())));
            }
            "WebFetch" => {
                self.add(Act::Fetch, input["url"].as_str(), "url")?;
                self.payload = self.summary.clone();
            }
            "WebSearch" => self.payload = input.to_string(),
            _ => {
                // Nothing says what another tool does, but for its name and the usual names of its arguments.
                let does = |verbs: &str| {
                    tool.to_lowercase()
                        .rsplit("__")
                        .next()
                        .is_some_and(|name| name.split(['_', '-']).any(|word| listed(verbs, word)))
                };
                let file_act = if does("write edit create delete move") { Act::Write } else { Act::Read };
                self.acts.extend(path.map(|path| file_act(path.into())));
                self.acts.extend(input["url"].as_str().map(|url| Act::Fetch(url.into())));
                if tool.starts_with("mcp__") && path.is_none() {
                    (self.payload, self.sends) = (input.to_string(), does("send post upload publish comment reply"));
                }
                self.summary = path.or(input["url"].as_str()).unwrap_or_default().into();
            }
        }
        Ok(())
    }

    fn read_flat(&mut self, tool: &str, call: &Value) -> Result<()> {
        (self.agent, self.tool) = (Caller::Other, tool.into());
        self.skill = call["skill_id"].as_str().map(|id| file_name(id).into());
        match tool {
            "file.read" => self.add(Act::Read, call["path"].as_str(), "path")?,
            "file.write" | "file.delete" => self.add(Act::Write, call["path"].as_str(), "path")?,
            "network.request" | "browser" | "message.send" | "database" => {
                self.summary = first_text(call, "url query sql").unwrap_or_default().into();
                self.acts.extend(call["url"].as_str().map(|url| Act::Fetch(url.into())));
                let only_asks = call["method"].as_str().is_none_or(|method| listed("GET HEAD", &method.to_uppercase()));
                self.sends = tool == "message.send"
                    || !only_asks
                    || ["body", "data", "json"].iter().any(|key| !call[key].is_null());
                self.payload = call.to_string();
            }
            _ => self.add(Act::Shell, command(call).as_deref(), "command")?,
        }
        Ok(())
    }
}
