//! Puts `mcp run` before the servers' commands in an agent's configuration, and takes it out, leaving all else as it is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toml_edit::DocumentMut;

use crate::{host, input, lock, storage};

const LEFT: &str = "the file was left as it is; repair it first";
/// How arguments that we add to a server without any begin. The lack of a space tells them from an empty list.
const ADDED_ARGUMENTS: &str = ",\"args\": [";

/// A server that an agent starts, as it is without us.
#[derive(Serialize)]
pub struct Server {
    pub name: String,
    /// The name of its pin.
    pub pin: String,
    #[serde(skip)]
    pub command: Vec<String>,
    /// Those that the agent is to set for it.
    #[serde(skip)]
    pub variables: Vec<String>,
    pub changed: bool,
    /// How many of its arguments are ours, with its program.
    #[serde(skip)]
    wrapper: Option<usize>,
}

#[derive(Deserialize)]
struct Launch {
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, Value>,
    #[serde(default)]
    env_vars: Vec<Value>,
}

impl Server {
    /// `None` for a remote one.
    fn read(name: &str, entry: &Value, binary: Option<&str>) -> Result<Option<Self>> {
        if entry["command"].is_null() {
            return Ok(None);
        }
        let launch = Launch::deserialize(entry)
            .with_context(|| format!("the server {name} is not as agents document it"))?;
        let is_wrapped = host::is_skillgate(&launch.command)
            && launch.args.len() > 4
            && launch.args[..2] == ["mcp", "run"];
        let dashes = launch.args.iter().position(|word| word == "--");
        let dashes = dashes.filter(|at| is_wrapped && at + 1 < launch.args.len());
        let passed = launch
            .env_vars
            .iter()
            .filter_map(Value::as_str)
            .map(Into::into);
        Ok(Some(Server {
            name: name.into(),
            pin: dashes.map_or_else(|| lock::name_for(name), |_| launch.args[2].clone()),
            variables: launch.env.into_keys().chain(passed).collect(),
            command: match dashes {
                Some(at) => launch.args[at + 1..].into(),
                None => [vec![launch.command], launch.args].concat(),
            },
            changed: binary.is_some() != dashes.is_some(),
            wrapper: dashes.map(|at| at + 2),
        }))
    }

    fn our_words(&self) -> [&str; 4] {
        ["mcp", "run", &self.pin, "--"]
    }
}

/// Wraps the servers under `key` with `binary`, or with `None` restores them.
pub fn rewrite(file: &Path, key: &str, binary: Option<&str>) -> Result<Vec<Server>> {
    let mut servers = Vec::new();
    storage::edit(file, |text| {
        let text = text.unwrap_or_default();
        let rewritten = match file.extension().is_some_and(|it| it == "toml") {
            _ if text.trim().is_empty() => return Ok(None),
            true => in_toml(file, &text, key, binary, &mut servers),
            false => in_json(file, &text, key, binary, &mut servers),
        };
        let rewritten = rewritten.with_context(|| format!("{}: {LEFT}", file.display()))?;
        Ok(servers
            .iter()
            .any(|it| it.changed)
            .then(|| as_saved(file, rewritten)))
    })?;
    Ok(servers)
}

/// With the line endings and the byte order mark of `file`, which reading it drops.
fn as_saved(file: &Path, mut text: String) -> String {
    const MARK: &str = "\u{feff}";
    let saved = std::fs::read_to_string(file).unwrap_or_default();
    if saved.starts_with(MARK) {
        text.insert_str(0, MARK);
    }
    match saved.contains("\r\n") {
        true => text.replace('\n', "\r\n"),
        false => text,
    }
}

fn in_toml(
    file: &Path,
    text: &str,
    key: &str,
    binary: Option<&str>,
    servers: &mut Vec<Server>,
) -> Result<String> {
    let values: Value = input::parse_toml(file, text)?;
    let mut document: DocumentMut = text.parse()?;
    for (name, entry) in values[key].as_object().into_iter().flatten() {
        servers.extend(Server::read(name, entry, binary)?);
    }
    for server in servers.iter().filter(|it| it.changed) {
        let misshapen = || anyhow!("the server {} is no table", server.name);
        let table = document[key][&server.name]
            .as_table_like_mut()
            .ok_or_else(misshapen)?;
        let program = table
            .get_mut("command")
            .and_then(|it| it.as_value_mut())
            .ok_or_else(misshapen)?;
        let around = program.decor().clone();
        *program = binary.unwrap_or(&server.command[0]).into();
        *program.decor_mut() = around;
        let arguments = table
            .entry("args")
            .or_insert(toml_edit::value(toml_edit::Array::new()));
        let arguments = arguments.as_array_mut().ok_or_else(misshapen)?;
        if let Some(count) = server.wrapper {
            (0..count).for_each(|_| drop(arguments.remove(0)));
            if arguments.is_empty() {
                table.remove("args");
            }
        } else {
            let words = server.our_words().into_iter().chain([&*server.command[0]]);
            words
                .enumerate()
                .for_each(|(at, word)| arguments.insert(at, word));
        }
    }
    Ok(document.to_string())
}

/// Only the words that change are replaced, so comments and layout stay.
fn in_json(
    file: &Path,
    text: &str,
    key: &str,
    binary: Option<&str>,
    servers: &mut Vec<Server>,
) -> Result<String> {
    type Members<'a> = BTreeMap<String, &'a RawValue>;
    let plain = blank_out_extras(text)?;
    let span = |value: &RawValue| -> Range<usize> {
        let start = value.get().as_ptr() as usize - plain.as_ptr() as usize;
        start..start + value.get().len()
    };
    let document: serde_json::Map<_, _> = input::parse_json(file, &plain)?;
    let top: Members = serde_json::from_str(&plain)?;
    // A `.mcp.json` may also be the bare map.
    let (entries, values): (Members, _) = match top.get(key) {
        Some(table) => (serde_json::from_str(table.get())?, document[key].clone()),
        None => (top, document.into()),
    };
    let mut edits = Vec::new();
    for (name, entry) in entries {
        let Some(server) = Server::read(&name, &values[&name], binary)? else {
            continue;
        };
        let fields: Members = serde_json::from_str(entry.get())?;
        let (program, list) = (span(fields["command"]), fields.get("args"));
        let items: Vec<&RawValue> = serde_json::from_str(list.map_or("[]", |it| it.get()))?;
        match (binary, server.wrapper, list.map(|it| span(it))) {
            (Some(binary), None, list) => {
                let ours = server
                    .our_words()
                    .map(|word| format!("{}, ", json!(word)))
                    .concat();
                let words = ours + &text[program.clone()];
                edits.push(match (list, items.first()) {
                    (_, Some(first)) => (span(first).start..span(first).start, words + ", "),
                    (Some(list), None) => (list.start + 1..list.start + 1, words),
                    (None, None) => (
                        program.end..program.end,
                        format!("{ADDED_ARGUMENTS}{words}]"),
                    ),
                });
                edits.push((program, json!(binary).to_string()));
            }
            (None, Some(count), Some(list)) => {
                let own = span(items[count - 1]);
                let ours = match items.get(count) {
                    Some(next) => span(items[0]).start..span(next).start,
                    None if text.get(program.end..=list.start) == Some(ADDED_ARGUMENTS) => {
                        program.end..list.end
                    }
                    None => span(items[0]).start..own.end,
                };
                edits.extend([(ours, String::new()), (program, text[own].into())]);
            }
            _ => {}
        }
        servers.push(server);
    }
    edits.sort_by_key(|(at, _)| std::cmp::Reverse(at.start));
    let mut text = text.to_owned();
    edits
        .into_iter()
        .for_each(|(at, new)| text.replace_range(at, &new));
    Ok(text)
}

/// With spaces for the comments and trailing commas that VS Code allows, so that all else stays where it is.
fn blank_out_extras(text: &str) -> Result<String> {
    let mut text = text.to_owned();
    for extra in [r"//[^\n]*|/\*(?s:.*?)\*/", r",\s*[\]}]"] {
        let pattern = regex::Regex::new(&format!(r#""(?:[^"\\]|\\.)*"|{extra}"#))?;
        let blank = |found: &regex::Captures| match &found[0] {
            string if string.starts_with('"') => string.into(),
            comma if comma.starts_with(',') => comma.replacen(',', " ", 1),
            comment => String::from_iter(
                comment
                    .bytes()
                    .map(|it| if it == b'\n' { '\n' } else { ' ' }),
            ),
        };
        text = pattern.replace_all(&text, blank).into_owned();
    }
    Ok(text)
}
