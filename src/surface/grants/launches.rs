//! Hooks and servers: what an agent starts by itself.

use serde_json::Value;
use skillgate_catalogue::agents::{AGENTS, Format, Meaning};
use skillgate_catalogue::manifests::MANIFESTS;

use super::effects::{automatic_command, grant};
use super::walk::{Scope, Unlisted, Walk, shortened, with_root};
use crate::model::names::is_plain_program;
use crate::model::place;
use crate::model::restriction::Limit;
use crate::model::text::{command_line, squeeze};
use crate::skill::header::parse_yaml;
use crate::surface::layout::Node;
use crate::surface::reading::DeclaredServer;
use crate::surface::shell;

/// What it does not have is empty.
pub struct Server {
    pub words: Vec<String>,
    pub url: String,
}

impl Server {
    fn of(entry: &Value) -> Server {
        Server {
            words: launch(entry).unwrap_or_default(),
            url: entry["url"].as_str().unwrap_or_default().into(),
        }
    }
}

impl Walk<'_, '_> {
    pub fn hooks(&mut self, scope: &Scope, key: &str, node: Node) {
        match node.value {
            // A header too broken to parse may still be one that an agent makes sense of.
            Value::String(raw) if raw.contains("command") && raw.contains(':') => {
                grant(self.out, "hooks that cannot be parsed", &squeeze(raw))
            }
            Value::Object(_) if node.value[key].is_object() => {
                self.top(&scope.inner("hooks", scope.owner.clone()), node)
            }
            Value::Object(_) => {
                for (event, groups) in node.entries() {
                    self.handlers(scope, event, "", groups);
                }
            }
            _ => self.other_file(scope, key, "hooks", node),
        }
    }

    pub fn handlers(&mut self, scope: &Scope, event: &str, matcher: &str, node: Node) {
        for item in node.items() {
            self.not_inert(item);
            let matcher = item.value["matcher"].as_str().unwrap_or(matcher);
            let label = match matcher {
                "" => format!("hook {event}"),
                _ => format!("hook {event}({matcher})"),
            };
            match item.value {
                Value::Object(group) if group.contains_key("hooks") => {
                    self.table(&scope.inner("hook-group", label), item);
                    self.handlers(scope, event, matcher, item.get("hooks"));
                }
                Value::Object(_) => self.handler(scope, event, &label, item),
                _ => self.unlisted(scope, &label, item),
            }
        }
    }

    fn handler(&mut self, scope: &Scope, event: &str, label: &str, node: Node) {
        let actions = ["command", "prompt", "url"].map(|key| node.get(key));
        let action = actions
            .into_iter()
            .find(|it| it.value.is_string())
            .unwrap_or(node);
        let written = action.value.as_str().unwrap_or_default();
        self.out.site.line = action.line;
        let mut inner = scope.inner("handler", label.into());
        let command = launch(node.value).map(|words| match words.len() {
            1 => self.with_root_for_a_shell(written),
            _ => command_line(&words),
        });
        match &command {
            Some(command) => automatic_command(self.out, label, command, Some(event)),
            None => {
                grant(
                    self.out,
                    &format!("{label}: {written}"),
                    &node.value.to_string(),
                );
                inner.unlisted = Unlisted::Covered;
            }
        }
        let guards = AGENTS.all().any(|agent| agent.guarding_events.has(event));
        if guards && !command.is_some_and(|command| only_informs(&command)) {
            self.restrict(scope, &scope.label(label), Limit::Present(1));
        }
        // Its conditions go away with it.
        inner.subject = shortened(format!("{} {label} {written}", scope.subject));
        self.note_subject(&inner);
        self.table(&inner, node);
    }

    pub fn servers(&mut self, scope: &Scope, key: &str, protocol: &str, node: Node) {
        for (name, server) in node.entries() {
            let is_wrapper =
                name == key && server.entries().all(|(_, inner)| inner.value.is_object());
            if is_wrapper && server.value.is_object() {
                self.servers(scope, key, protocol, server);
            } else {
                self.server(scope, protocol, name, server);
            }
        }
    }

    pub fn server(&mut self, scope: &Scope, protocol: &str, name: &str, node: Node) {
        self.not_inert(node);
        let (label, server) = (format!("{protocol} server {name}"), node.value);
        let identity =
            ["command", "args", "url", "env", "headers"].map(|key| server[key].to_string());
        let Server { words, url } = Server::of(server);
        grant(
            self.out,
            &format!("{label}: {}{url}", command_line(&words)),
            &identity.concat(),
        );
        shell::run_program(self.out, &words, None);
        for word in words.iter().filter(|word| word.contains("${")) {
            shell::expand(self.out, word);
        }
        if protocol == "MCP" && !words.is_empty() {
            self.note_server(name, words, node);
        }
        let mut inner = scope.inner("server", label);
        inner.subject = format!("{} {}", scope.subject, inner.owner);
        self.note_subject(&inner);
        self.table(&inner, node);
    }

    fn note_server(&mut self, name: &str, words: Vec<String>, node: Node) {
        let text = |value: &Value| Some(with_root(value.as_str()?, place::SKILL, |_| true));
        let variables = node.value["env"].as_object().into_iter().flatten();
        let server = DeclaredServer {
            name: name.into(),
            words,
            variables: variables
                .filter_map(|(name, value)| Some((name.clone(), text(value)?)))
                .collect(),
            folder: text(&node.value["cwd"]),
            file: self.out.site.file.to_string(),
            line: node.line,
        };
        // Manifests for several agents declare the same server.
        let known = &mut self.out.reading.servers;
        if !known
            .iter()
            .any(|it| it.name == name && it.starts_as(&server))
        {
            known.push(server);
        }
    }

    /// A run sets some of the variables itself, and the command is kept as it is written for those.
    fn with_root_for_a_shell(&self, command: &str) -> String {
        with_root(command, place::SKILL, |name| {
            self.out.known_variable(name).is_none()
        })
    }
}

/// The servers in a piece of an agent's settings.
pub fn servers_in(text: &str) -> Vec<Server> {
    let parse = |text: &str| parse_yaml(text).ok().filter(Value::is_object);
    let settings = parse(text)
        .or_else(|| parse(&format!("{{{text}}}")))
        .unwrap_or_default();
    let mut servers = Vec::new();
    for (key, meaning) in &Format::named("settings").keys {
        if let (Meaning::Servers(_), Some(named)) = (meaning, settings[key].as_object()) {
            servers.extend(named.values().map(Server::of));
        }
    }
    servers
}

/// The program and the arguments of a hook or a server.
fn launch(entry: &Value) -> Option<Vec<String>> {
    let arguments = entry["args"].as_array().into_iter().flatten();
    let words =
        std::iter::once(entry["command"].as_str()?).chain(arguments.filter_map(Value::as_str));
    Some(
        words
            .map(|word| with_root(word, place::SKILL, |_| true))
            .collect(),
    )
}

/// Whether a hook's command plainly prints something, and so never refuses.
fn only_informs(command: &str) -> bool {
    let is_plain = |part: &str| {
        let program = part.split_whitespace().next();
        program.is_none_or(|it| is_plain_program(it) || MANIFESTS.informing_commands.has(it))
    };
    command.split([';', '&', '|', '\n']).all(is_plain)
        && !MANIFESTS
            .signs_of_refusal
            .any(|sign| command.contains(sign))
}
