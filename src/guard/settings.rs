//! Adds our hook to an agent's settings, finds it there and removes it, leaving all else as it is.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::host::{self, claude_home, codex_home};
use crate::model::file_name;
use crate::model::text::command_line;
use crate::{input, storage};

/// Longer than our own deadline, since an agent lets a call through when its hook times out.
pub const TIMEOUT_SECONDS: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub const ALL: [Agent; 2] = [Agent::Claude, Agent::Codex];

    pub fn name(self) -> &'static str {
        ["Claude Code", "Codex"][self as usize]
    }

    /// The event for tool calls, and that for what the user types.
    pub fn events(self) -> [&'static str; 2] {
        [
            "PreToolUse",
            ["UserPromptExpansion", "UserPromptSubmit"][self as usize],
        ]
    }

    /// The project's file, or else the user's.
    pub fn settings_file(self, project: Option<&Path>) -> Result<PathBuf> {
        let (own, folder, file) = match self {
            Agent::Claude => (claude_home(), ".claude", "settings.json"),
            Agent::Codex => (codex_home(), ".codex", "hooks.json"),
        };
        Ok(project
            .map(|project| project.join(folder))
            .or(own)
            .context("HOME is not set; set it, or use --project")?
            .join(file))
    }
}

/// `|| exit 2` blocks the call even if the binary is missing or is killed.
fn hook_command(binary: &str) -> String {
    format!("{} || exit 2", command_line(&[binary, "hook"]))
}

/// The program that a handler runs, if it is ours.
pub fn our_binary(handler: &Value) -> Option<String> {
    let mut words = shlex::split(handler["command"].as_str()?)?;
    words.extend(
        handler["args"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(Into::into),
    );
    let is_ours = |program: &str| file_name(program) == "skillgate" || program == host::own_path();
    match &words[..] {
        [program, verb, ..] if verb == "hook" && is_ours(program) => Some(program.clone()),
        _ => None,
    }
}

pub fn read(file: &Path) -> Result<Value> {
    parse(
        file,
        file.exists()
            .then(|| input::read_text(file))
            .transpose()?
            .as_deref(),
    )
}

fn parse(file: &Path, text: Option<&str>) -> Result<Value> {
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
        return Ok(json!({}));
    };
    input::parse_json(file, text)
        .map(Value::Object)
        .context("the settings were left as they are; repair them first")
}

/// Our handlers for an event, each with whether it sees every such event.
pub fn handlers<'a>(settings: &'a Value, event: &str) -> Vec<(&'a Value, bool)> {
    let of_group = |group: &'a Value| {
        let takes_all = matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*"));
        let ours = group["hooks"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|handler| our_binary(handler).is_some());
        ours.map(move |handler| {
            (
                handler,
                takes_all && handler["async"] != true && handler["if"].is_null(),
            )
        })
    };
    settings["hooks"][event]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(of_group)
        .collect()
}

/// Returns whether the file changed.
pub fn install(agent: Agent, file: &Path, binary: &str) -> Result<bool> {
    let handler =
        json!({"type": "command", "command": hook_command(binary), "timeout": TIMEOUT_SECONDS});
    change(file, |settings| {
        for event in agent.events() {
            if handlers(settings, event) == [(&handler, true)] {
                continue;
            }
            remove(settings, event);
            let misshapen = || {
                format!(
                    "`hooks.{event}` in {} is not as the agent documents it; repair it first",
                    file.display()
                )
            };
            let hooks = settings
                .as_object_mut()
                .and_then(|settings| settings.entry("hooks").or_insert(json!({})).as_object_mut());
            let groups = hooks
                .and_then(|hooks| hooks.entry(event).or_insert(json!([])).as_array_mut())
                .with_context(misshapen)?;
            groups.push(if event == "PreToolUse" {
                json!({"matcher": "*", "hooks": [handler]})
            } else {
                json!({"hooks": [handler]})
            });
        }
        Ok(())
    })
}

/// Returns whether the file changed.
pub fn uninstall(agent: Agent, file: &Path) -> Result<bool> {
    Ok(file.exists()
        && change(file, |settings| {
            agent
                .events()
                .into_iter()
                .for_each(|event| remove(settings, event));
            Ok(())
        })?)
}

/// A list or a table goes only if it held nothing but ours.
fn remove(settings: &mut Value, event: &str) {
    if handlers(settings, event).is_empty() {
        return;
    }
    let Some(groups) = settings["hooks"][event].as_array_mut() else {
        return;
    };
    groups.retain_mut(|group| {
        let Some(handlers) = group
            .get_mut("hooks")
            .and_then(Value::as_array_mut)
            .filter(|handlers| !handlers.is_empty())
        else {
            return true;
        };
        handlers.retain(|handler| our_binary(handler).is_none());
        !handlers.is_empty()
    });
    if groups.is_empty() {
        settings["hooks"]
            .as_object_mut()
            .map(|hooks| hooks.shift_remove(event));
    }
    if settings["hooks"] == json!({}) {
        settings
            .as_object_mut()
            .map(|settings| settings.shift_remove("hooks"));
    }
}

fn change(file: &Path, edit: impl FnOnce(&mut Value) -> Result<()>) -> Result<bool> {
    storage::edit(file, |text| {
        let before = parse(file, text.as_deref())?;
        let mut after = before.clone();
        edit(&mut after)?;
        Ok((after != before).then(|| format!("{after:#}\n")))
    })
}
