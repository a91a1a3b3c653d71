//! Goes through the keys of a table, and gives each the meaning that its format has for it.

use serde_json::Value;
use skillgate_catalogue::agents::{Meaning, Role};

use super::effects;
use super::walk::{Scope, Unlisted, Walk, shortened};
use crate::model::account::LineKind;
use crate::model::text::squeeze;
use crate::skill::header::parse_yaml;
use crate::surface::layout::Node;

impl Walk<'_, '_> {
    /// The top of a file, where the key that wraps hooks or servers may be left out.
    pub fn top(&mut self, scope: &Scope, node: Node) {
        let Some(rest) = scope.format.rest else {
            return self.table(scope, node);
        };
        if !node.value.is_object() {
            return self.key(scope, rest, node);
        }
        let meaning = scope.format.keys.get(rest).copied();
        for (key, inner) in node.entries() {
            let is_listed = scope.format.keys.contains_key(key) || scope.format.goes_into(key);
            let is_free = !is_listed || scope.format.is_inert(key);
            match meaning {
                Some(Meaning::Servers(protocol)) if is_free && inner.value.is_object() => {
                    self.server(scope, protocol, key, inner)
                }
                Some(Meaning::Role(Role::Hooks)) if is_free && inner.value[0].is_object() => {
                    self.handlers(scope, key, "", inner)
                }
                Some(Meaning::Role(Role::Handlers)) if key == "command" => {
                    self.handlers(scope, rest, "", node)
                }
                _ => self.key(scope, key, inner),
            }
        }
    }

    pub fn table(&mut self, scope: &Scope, node: Node) {
        if !node.value.is_object() && !node.value.is_null() {
            self.unlisted(scope, "its content", node);
        }
        for (key, inner) in node.entries() {
            self.key(scope, key, inner);
        }
    }

    fn key(&mut self, scope: &Scope, key: &str, node: Node) {
        let format = scope.format;
        if let Some(members) = format.members.get(key).filter(|_| node.value.is_object()) {
            for (name, member) in node.entries() {
                self.table(
                    &scope.inner(members, format!("{} {name}", scope.label(key))),
                    member,
                );
            }
            return;
        }
        match (format.keys.get(key).copied(), format.goes_into(key)) {
            (Some(Meaning::Role(Role::Inert)), false) => self.inert(node),
            (Some(Meaning::Role(Role::Inert)), true) => {
                self.beneath(&scope.with(Unlisted::Inert), key, node)
            }
            (Some(Meaning::Role(Role::Prose)), _) => self.not_inert(node),
            (Some(meaning), has_more) => {
                self.live(scope, key, meaning, node);
                if has_more {
                    self.beneath(&scope.with(Unlisted::Covered), key, node);
                }
            }
            (None, true) => self.beneath(scope, key, node),
            // YAML runs a JSON5 comment together with the key after it.
            (None, false)
                if scope.unlisted != Unlisted::Foreign
                    && key.contains(' ')
                    && (key.contains("//") || key.contains("/*")) =>
            {
                self.unlisted(&scope.with(Unlisted::Grant), key, node)
            }
            (None, false) => self.unlisted(scope, key, node),
        }
    }

    fn beneath(&mut self, scope: &Scope, key: &str, node: Node) {
        for item in node.items() {
            match item.value {
                Value::Object(_) => {
                    for (name, inner) in item.entries() {
                        self.key(scope, &format!("{key}.{name}"), inner);
                    }
                }
                Value::String(text) if names_a_key_beneath(scope, key, text) => {
                    self.table_in_text(scope, key, item, text)
                }
                _ => self.unlisted(scope, key, item),
            }
        }
    }

    /// A table that is written as a string, or that was too broken to parse: an agent may make sense of either.
    fn table_in_text(&mut self, scope: &Scope, key: &str, node: Node, text: &str) {
        self.not_inert(node);
        match parse_yaml(text) {
            Ok(table @ Value::Object(_)) => self.beneath(scope, key, node.standing_for(&table)),
            _ => effects::setting(self.out, &scope.label(key), &squeeze(text).into()),
        }
    }

    fn live(&mut self, scope: &Scope, key: &str, meaning: Meaning, node: Node) {
        self.not_inert(node);
        if let Some(lines) = node.lines().filter(|_| scope.unlisted != Unlisted::Foreign) {
            self.out.claim_lines(lines, LineKind::Read);
        }
        if let Meaning::Role(role) = meaning
            && self.restriction(scope, key, role, node)
        {
            return;
        }
        for item in node.items() {
            self.not_inert(item);
            match meaning {
                Meaning::Role(role) => self.role(scope, key, role, item),
                Meaning::Part(format) => self.part(scope, key, format, item),
                Meaning::Documents(header) => self.documents(scope, key, header, item),
                Meaning::Servers(protocol) if item.value.is_object() => {
                    self.servers(scope, key, protocol, item)
                }
                Meaning::Files(format) | Meaning::Servers(format) => {
                    self.other_file(scope, key, format, item)
                }
            }
        }
    }

    fn part(&mut self, scope: &Scope, key: &str, format: &str, node: Node) {
        if let Some(Ok(table @ Value::Object(_))) = node.value.as_str().map(parse_yaml) {
            return self.part(scope, key, format, node.standing_for(&table));
        }
        let mut inner = scope.inner(format, scope.label(key));
        if let Some(name) = inner
            .format
            .named_by
            .and_then(|key| node.value[key].as_str())
        {
            inner.owner = shortened(format!("{} {name}", inner.owner));
        }
        if inner.format.stands_alone {
            inner.subject = inner.owner.clone();
            self.note_subject(&inner);
        }
        self.enter_source(&mut inner, node);
        self.table(&inner, node);
    }
}

fn names_a_key_beneath(scope: &Scope, key: &str, text: &str) -> bool {
    let start = format!("{key}.");
    let mut names = scope
        .format
        .keys
        .keys()
        .filter_map(|known| known.strip_prefix(&start));
    text.contains(':') && names.any(|name| text.contains(name))
}
