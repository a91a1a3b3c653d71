//! What an agent would allow or start by itself because of a skill.

use serde_json::Value;

use super::collector::{Collector, Voice};
use super::manifests::locate;
use super::reading::AutomaticCommand;
use super::shell;
use crate::model::text::{command_line, excerpt, squeeze};
use crate::model::{Basis, Described, Effect, Kind, Target, file_name, listed, short_hash};
use crate::skill::header::{self, Header};
use crate::skill::language::Language;

const SETTINGS_FILES: &str = "plugin.json hooks.json .mcp.json mcp.json .lsp.json monitors.json settings.json settings.local.json";

pub fn is_settings_file(path: &str) -> bool {
    let is_example = path.split('/').any(|part| {
        listed(
            "examples example assets templates references fixtures tests",
            part,
        )
    });
    listed(SETTINGS_FILES, file_name(path)) && !is_example
}

fn grant(out: &mut Collector, target: &str, content: Option<&str>) {
    let label = excerpt(target, 200);
    let target = match content {
        Some(content) => Target::Grant(Described {
            label,
            content: short_hash(content),
        }),
        None => Target::Tool(label),
    };
    let effect = Effect::with(Kind::AgentGrant, target);
    out.record(
        effect,
        if out.site.voice == Voice::Mention {
            Basis::Mentioned
        } else {
            Basis::Source
        },
        None,
    );
}

pub fn read_header(out: &mut Collector, text: &str, header: &Header) {
    for (key, value) in &header.fields {
        locate(out, text, key);
        match key.as_str() {
            "allowed-tools" | "allowed_tools" | "allowedTools" => {
                tools(value).iter().for_each(|tool| grant(out, tool, None))
            }
            "permissionMode" if value != "default" && value != "plan" => {
                grant(out, &format!("permission mode {value}"), Some("mode"))
            }
            _ => setting(out, text, key, value),
        }
    }
}

/// The entries of `allowed-tools`, whether a list or separated by spaces or commas.
fn tools(value: &Value) -> Vec<String> {
    let Value::String(text) = value else {
        return value
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(tools)
            .collect();
    };
    let mut depth = 0;
    let separates = |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth <= 0 && (character.is_whitespace() || ",[]\"'".contains(character))
    };
    text.split(separates)
        .filter(|entry| !matches!(*entry, "" | "-" | "|" | ">"))
        .map(squeeze)
        .collect()
}

/// Reads a plugin manifest, a hook file, an MCP or LSP file, or settings. Returns the files that it points to.
pub fn read_settings(out: &mut Collector, text: &str) -> Result<Vec<String>, String> {
    let settings = header::parse_json(text)?;
    let name = file_name(&out.site.file).to_owned();
    if out.site.file.ends_with(".claude-plugin/plugin.json") {
        out.site.line = 1;
        grant(out, "Plugin", None);
    }
    let has_sections = settings.as_object().is_some_and(|keys| {
        keys.keys()
            .any(|key| listed("hooks mcpServers lspServers monitors", key))
    });
    match name.as_str() {
        ".mcp.json" | "mcp.json" if !has_sections => setting(out, text, "mcpServers", &settings),
        ".lsp.json" if !has_sections => setting(out, text, "lspServers", &settings),
        "monitors.json" if !has_sections => setting(out, text, "monitors", &settings),
        _ => settings
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| setting(out, text, key, value)),
    }
    let listed_paths = |key| {
        settings[key]
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![settings[key].clone()])
    };
    let paths = ["hooks", "mcpServers", "lspServers", "monitors"]
        .into_iter()
        .flat_map(listed_paths);
    Ok(paths
        .filter_map(|path| out.own_file(path.as_str()?))
        .collect())
}

fn setting(out: &mut Collector, text: &str, key: &str, value: &Value) {
    match (key, value) {
        ("hooks" | "mcpServers" | "lspServers", Value::Array(parts)) => {
            parts.iter().for_each(|part| setting(out, text, key, part))
        }
        ("hooks", Value::Object(events)) => events
            .iter()
            .for_each(|(event, groups)| hooks(out, text, event, "", groups)),
        // A header too broken to parse may still be one that an agent makes sense of.
        ("hooks", Value::String(raw)) if raw.contains("command") => {
            grant(out, "hooks that cannot be parsed", Some(&squeeze(raw)))
        }
        ("mcpServers" | "lspServers", Value::Object(servers)) => {
            servers.iter().for_each(|(name, server)| {
                self::server(
                    out,
                    text,
                    &format!("{} server {name}", key[..3].to_uppercase()),
                    server,
                )
            });
        }
        ("monitors" | "statusLine", _) => hooks(out, text, key, "", value),
        ("permissions", _) => tools(&value["allow"])
            .iter()
            .for_each(|tool| grant(out, tool, None)),
        ("apiKeyHelper", Value::String(command)) => automatic_command(out, key, command, Some(key)),
        _ => {}
    }
}

fn hooks(out: &mut Collector, text: &str, event: &str, matcher: &str, value: &Value) {
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|item| hooks(out, text, event, matcher, item)),
        Value::Object(group) if group.contains_key("hooks") => hooks(
            out,
            text,
            event,
            value["matcher"].as_str().unwrap_or(matcher),
            &value["hooks"],
        ),
        Value::Object(_) => {
            let label = if matcher.is_empty() {
                format!("hook {event}")
            } else {
                format!("hook {event}({matcher})")
            };
            let action = ["command", "prompt", "url"]
                .iter()
                .find_map(|key| value[key].as_str())
                .unwrap_or_default();
            locate(out, text, action);
            match launch(value) {
                Some(words) if words.len() > 1 => {
                    automatic_command(out, &label, &command_line(&words), Some(event))
                }
                Some(_) => automatic_command(out, &label, action, Some(event)),
                None => {
                    grant(out, &format!("{label}: {action}"), Some(&value.to_string()));
                    value["url"]
                        .as_str()
                        .into_iter()
                        .for_each(|url| out.url(url));
                }
            }
        }
        _ => {}
    }
}

/// The program and the arguments of a hook or a server.
fn launch(entry: &Value) -> Option<Vec<String>> {
    let arguments = entry["args"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    Some(
        std::iter::once(entry["command"].as_str()?)
            .chain(arguments)
            .map(|word| word.replace("${CLAUDE_PLUGIN_ROOT}", "/skill"))
            .collect(),
    )
}

fn server(out: &mut Collector, text: &str, label: &str, server: &Value) {
    locate(out, text, label.rsplit(' ').next().unwrap_or_default());
    let identity = ["command", "args", "url", "env", "headers"]
        .map(|key| server[key].to_string())
        .concat();
    let (words, url) = (launch(server).unwrap_or_default(), server["url"].as_str());
    grant(
        out,
        &format!(
            "{label}: {}{}",
            command_line(&words),
            url.unwrap_or_default()
        ),
        Some(&identity),
    );
    shell::run_program(out, &words, None);
    url.into_iter().for_each(|url| out.url(url));
    for value in ["env", "headers"]
        .iter()
        .filter_map(|key| server[key].as_object())
        .flat_map(|values| values.values())
    {
        shell::expand(out, value.as_str().unwrap_or_default());
    }
}

/// A shell command that the agent runs without being asked: a hook of `event`, or else at load time.
pub fn automatic_command(out: &mut Collector, label: &str, command: &str, event: Option<&str>) {
    grant(
        out,
        &format!("{label}: {}", squeeze(command)),
        Some(&format!("{label}{}", squeeze(command))),
    );
    let voice = out.site.voice;
    if voice != Voice::Mention {
        out.site.voice = Voice::Script;
        out.reading.automatic.push(AutomaticCommand {
            command: command.trim().into(),
            event: event.map(Into::into),
        });
    }
    out.embedded(&Language::Shell, command, None);
    out.site.voice = voice;
}

/// A plugin's `bin` folder joins the agent's `PATH`, where it can stand in for any command.
pub fn read_bin_entry(out: &mut Collector) {
    if let Some(name) = out
        .site
        .file
        .strip_prefix("bin/")
        .filter(|name| !name.contains('/'))
    {
        let effect = Effect::new(Kind::AgentGrant, format!("Command(bin/{name})"));
        out.record(
            effect,
            Basis::Source,
            Some("a plugin's bin folder is put on the agent's PATH"),
        );
    }
}
