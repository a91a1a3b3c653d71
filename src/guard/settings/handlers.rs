//! Our entries under `hooks` in an agent's settings. Copilot and Cursor list them flat, and the others in groups.

use serde_json::{Value, json};

use super::Agent;
use crate::host;
use crate::model::text::command_line;

/// Longer than our own deadline, since an agent lets a call through when its hook times out.
pub const TIMEOUT_SECONDS: u64 = 30;

/// An entry of ours, as it was found.
pub struct Handler<'a> {
    pub fields: &'a Value,
    pub program: String,
    pub sees_all: bool,
    /// Its group among those of the event, and its place in the group.
    pub position: (usize, usize),
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The program that a handler runs, if it is ours.
fn our_binary(handler: &Value) -> Option<String> {
    let mut words = shlex::split(handler["command"].as_str().or(handler["bash"].as_str())?)?;
    words.extend(
        items(&handler["args"])
            .iter()
            .filter_map(Value::as_str)
            .map(Into::into),
    );
    match &words[..] {
        [program, verb, ..] if verb == "hook" && host::is_skillgate(program) => {
            Some(program.clone())
        }
        _ => None,
    }
}

fn wanted(agent: Agent, binary: &str) -> Value {
    // This blocks the call even if the binary is missing or is killed.
    let command = format!("{} || exit 2", command_line(&[binary, "hook"]));
    let timeout = TIMEOUT_SECONDS;
    match agent {
        Agent::Claude => {
            json!({"type": "command", "command": command, "timeout": timeout, "onFailure": "block"})
        }
        // Gemini goes on after an exit 2 that says nothing.
        Agent::Gemini => {
            let command = command.replace(
                "|| exit 2",
                "|| { echo 'skillgate did not let this through' >&2; exit 2; }",
            );
            json!({"name": "skillgate", "type": "command", "command": command, "timeout": timeout * 1000})
        }
        Agent::Copilot => json!({"type": "command", "bash": command, "timeoutSec": timeout}),
        Agent::Cursor => json!({"command": command, "timeout": timeout, "failClosed": true}),
        _ => json!({"type": "command", "command": command, "timeout": timeout}),
    }
}

pub fn find<'a>(settings: &'a Value, event: &str) -> Vec<Handler<'a>> {
    let mut found = Vec::new();
    for (number, group) in items(&settings["hooks"][event]).iter().enumerate() {
        let takes_all = matches!(group["matcher"].as_str(), None | Some("" | "*" | ".*"));
        let members = group
            .get("hooks")
            .map_or(std::slice::from_ref(group), items);
        for (place, fields) in members.iter().enumerate() {
            found.extend(our_binary(fields).map(|program| Handler {
                fields,
                program,
                sees_all: takes_all && fields["async"] != true && fields["if"].is_null(),
                position: (number, place),
            }));
        }
    }
    found
}

/// `None` if the settings have something other than a list there.
pub fn add(agent: Agent, settings: &mut Value, event: &str, binary: &str) -> Option<()> {
    let handler = wanted(agent, binary);
    if matches!(&find(settings, event)[..], [only] if only.sees_all && *only.fields == handler) {
        return Some(());
    }
    remove(settings, event);
    let settings = settings.as_object_mut()?;
    let entry = match agent {
        Agent::Copilot | Agent::Cursor => {
            settings.entry("version").or_insert(json!(1));
            handler
        }
        _ if event == agent.events().tool => json!({"matcher": "*", "hooks": [handler]}),
        _ => json!({"hooks": [handler]}),
    };
    let hooks = settings
        .entry("hooks")
        .or_insert(json!({}))
        .as_object_mut()?;
    hooks
        .entry(event)
        .or_insert(json!([]))
        .as_array_mut()?
        .push(entry);
    Some(())
}

/// A list or a table goes only if it held nothing but ours.
pub fn remove(settings: &mut Value, event: &str) {
    if find(settings, event).is_empty() {
        return;
    }
    let Some(groups) = settings["hooks"][event].as_array_mut() else {
        return;
    };
    groups.retain_mut(
        |group| match group.get_mut("hooks").and_then(Value::as_array_mut) {
            Some(handlers) if !handlers.is_empty() => {
                handlers.retain(|handler| our_binary(handler).is_none());
                !handlers.is_empty()
            }
            _ => our_binary(group).is_none(),
        },
    );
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
