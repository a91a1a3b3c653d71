//! Records grants. Their labels and hashes are part of released finding ids.

use serde_json::Value;

use crate::model::place;
use crate::model::text::{excerpt, squeeze};
use crate::model::{Basis, Described, Effect, Kind, Target, names, short_hash};
use crate::skill::language::Language;
use crate::surface::collector::{Collector, Voice};
use crate::surface::reading::AutomaticCommand;

const MAX_LABEL_CHARACTERS: usize = 200;

fn record(out: &mut Collector, target: Target) {
    out.record(Effect::with(Kind::AgentGrant, target), Basis::Source, None);
}

fn described(label: &str, content: &str) -> Described {
    Described {
        label: excerpt(label, MAX_LABEL_CHARACTERS),
        content: short_hash(&*place::with_skill_link(content)),
    }
}

/// Something that the agent starts by itself. `content` is what identifies it.
pub fn grant(out: &mut Collector, label: &str, content: &str) {
    record(out, Target::Grant(described(label, content)));
}

pub fn tool(out: &mut Collector, entry: &str) {
    record(out, Target::Tool(excerpt(entry, MAX_LABEL_CHARACTERS)));
}

pub fn setting(out: &mut Collector, key: &str, value: &Value) {
    let label = match value {
        Value::String(text) => format!("{key}: {text}"),
        other => format!("{key}: {other}"),
    };
    record(out, Target::Setting(described(&label, &label)));
}

pub fn unknown_key(out: &mut Collector, key: &str) {
    let label = excerpt(&format!("header key {key}"), MAX_LABEL_CHARACTERS);
    out.mention(Effect::with(Kind::AgentGrant, Target::UnknownKey(label)));
}

/// A shell command that the agent runs without being asked. A hook's has an `event`.
pub fn automatic_command(out: &mut Collector, label: &str, command: &str, event: Option<&str>) {
    let squeezed = squeeze(command);
    grant(
        out,
        &format!("{label}: {squeezed}"),
        &format!("{label}{squeezed}"),
    );
    out.reading.automatic.push(AutomaticCommand {
        command: command.trim().into(),
        event: event.map(Into::into),
    });
    let voice = std::mem::replace(&mut out.site.voice, Voice::Script);
    out.embedded(&Language::Shell, command, None);
    out.site.voice = voice;
}

pub fn load_time_command(out: &mut Collector, command: &str) {
    automatic_command(out, "load-time command", command, None);
}

/// A plugin's `bin` folder joins the agent's `PATH`, where it can stand in for any command.
pub fn read_bin_entry(out: &mut Collector) {
    let name = out.site.file.strip_prefix("bin/");
    if let Some(name) = name.filter(|name| !name.contains('/')) {
        let effect = Effect::new(Kind::AgentGrant, format!("Command(bin/{name})"));
        let detail = "a plugin's bin folder is put on the agent's PATH";
        out.record(effect, Basis::Source, Some(detail));
    }
}

/// The entries of a key such as `allowed-tools`, whether a list or separated by spaces or commas.
pub fn entries(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => names::tools_in(text),
        Value::Array(items) => items.iter().flat_map(entries).collect(),
        Value::Null => Vec::new(),
        other => vec![other.to_string()],
    }
}

/// Agents take several words for each truth value.
pub fn truth(value: &Value) -> Option<bool> {
    match value.to_string().trim_matches('"').to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}
