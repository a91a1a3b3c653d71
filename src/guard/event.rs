//! Understands what Claude Code, Codex and SkillSecurity's flat call send to a hook.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::model::text::{self, snake_case};
use crate::model::{file_name, listed};
use crate::surface::call::Act;
use crate::{lock, lookup, policy};

const PATH_KEYS: &str = "file_path notebook_path path";
const PATH_WORDS: &str = "path paths file files filename filepath dir directory folder";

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

fn first_text<'a>(fields: &'a Value, keys: &str) -> Option<&'a str> {
    keys.split(' ').find_map(|key| fields[key].as_str())
}

fn command(fields: &Value) -> Option<String> {
    let words = |list: &Vec<Value>| {
        list.iter()
            .map(Value::as_str)
            .collect::<Option<Vec<_>>>()
            .map(|words| text::command_line(&words))
    };
    first_text(fields, "command cmd")
        .map(Into::into)
        .or_else(|| words(fields["command"].as_array()?))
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

/// The values of the arguments that are named like paths, such as `scriptPath` or `source_files`.
fn named_paths(input: &Value) -> Vec<&str> {
    let names_path = |key: &str| {
        snake_case(key)
            .rsplit('_')
            .next()
            .is_some_and(|word| listed(PATH_WORDS, word))
    };
    let values = input
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| names_path(key));
    let values = values.flat_map(|(_, value)| {
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
    });
    values.filter_map(Value::as_str).collect()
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
            session: first_text(&document, "session_id agent_id")
                .unwrap_or_default()
                .into(),
            working_folder: first_text(&document, "cwd")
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

    fn add(&mut self, act: fn(String) -> Act, text: Option<&str>, key: &str) -> Result<()> {
        self.summary = text
            .with_context(|| format!("the {} call has no `{key}`", self.tool))?
            .into();
        self.acts.push(act(self.summary.clone()));
        Ok(())
    }

    fn read_tool(&mut self, tool: &str, input: &Value) -> Result<()> {
        self.tool = tool.into();
        let path = first_text(input, PATH_KEYS);
        match tool {
            "Skill" | "SlashCommand" => {
                let name = first_text(input, "skill command")
                    .and_then(|text| text.split_whitespace().next());
                self.summary = name
                    .context("the Skill call has no `skill`")?
                    .trim_start_matches('/')
                    .into();
                self.invocations
                    .push(Invocation::Called(self.summary.clone()));
            }
            _ if listed(
                "Bash PowerShell shell shell_command exec_command local_shell",
                tool,
            ) || tool == "Monitor" && input["command"].is_string() =>
            {
                self.working_folder.extend(input["workdir"].as_str());
                self.add(Act::Shell, command(input).as_deref(), "command")?;
            }
            "Read" | "NotebookRead" => self.add(Act::Read, path, "file_path")?,
            "Grep" => self.add(Act::Read, path.or(Some(".")), "path")?,
            "Glob" | "LS" => self.add(Act::List, path.or(Some(".")), "path")?,
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => {
                self.add(Act::Write, path, "file_path")?
            }
            "apply_patch" => {
                let patch = first_text(input, "command input patch")
                    .or(input.as_str())
                    .context("the apply_patch call has no patch")?;
                let heads = [
                    "*** Add File: ",
                    "*** Update File: ",
                    "*** Delete File: ",
                    "*** Move to: ",
                ];
                let files: Vec<_> = patch
                    .lines()
                    .filter_map(|line| heads.iter().find_map(|head| line.trim().strip_prefix(head)))
                    .collect();
                self.summary = files.join(" ");
                self.acts
                    .extend(files.into_iter().map(|file| Act::Write(file.into())));
            }
            "WebFetch" => {
                self.add(Act::Fetch, input["url"].as_str(), "url")?;
                self.payload = self.summary.clone();
            }
            "WebSearch" => self.payload = input.to_string(),
            _ => self.guess_tool(tool, input),
        }
        Ok(())
    }

    /// Nothing says what another tool does, but for its name and the usual names of its arguments.
    fn guess_tool(&mut self, tool: &str, input: &Value) {
        let name = snake_case(tool.rsplit("__").next().unwrap_or(tool));
        let does = |verbs: &str| name.split('_').any(|word| listed(verbs, word));
        let (path, url) = (first_text(input, PATH_KEYS), input["url"].as_str());
        // A `folder` is as often one of a mailbox, so it counts only if it is there.
        let others = named_paths(input)
            .into_iter()
            .filter(|other| Some(*other) != path && self.working_folder.join(other).exists());
        let paths: Vec<_> = path.into_iter().chain(others).collect();
        let file_act = if does("write edit create delete move") {
            Act::Write
        } else {
            Act::Read
        };
        self.acts
            .extend(paths.iter().map(|path| file_act((*path).into())));
        self.acts.extend(url.map(|url| Act::Fetch(url.into())));
        let sends = does("send post upload publish comment reply");
        if tool.starts_with("mcp__") && (sends || path.is_none()) {
            (self.payload, self.sends) = (input.to_string(), sends);
        }
        self.summary = paths.first().copied().or(url).unwrap_or_default().into();
    }

    fn read_flat(&mut self, tool: &str, call: &Value) -> Result<()> {
        (self.agent, self.tool) = (Caller::Other, tool.into());
        self.skill = call["skill_id"].as_str().map(|id| file_name(id).into());
        match tool {
            "file.read" => self.add(Act::Read, call["path"].as_str(), "path")?,
            "file.write" | "file.delete" => self.add(Act::Write, call["path"].as_str(), "path")?,
            "network.request" | "browser" | "message.send" | "database" => {
                self.summary = first_text(call, "url query sql").unwrap_or_default().into();
                self.acts
                    .extend(call["url"].as_str().map(|url| Act::Fetch(url.into())));
                let only_asks = call["method"]
                    .as_str()
                    .is_none_or(|method| listed("GET HEAD", &method.to_uppercase()));
                self.sends = tool == "message.send"
                    || !only_asks
                    || ["body", "data", "json"]
                        .iter()
                        .any(|key| !call[key].is_null());
                self.payload = call.to_string();
            }
            _ => self.add(Act::Shell, command(call).as_deref(), "command")?,
        }
        Ok(())
    }
}
