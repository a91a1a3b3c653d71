//! What one value of a live key grants, starts or points to.

use serde_json::Value;
use skillgate_catalogue::agents::{Meaning, Role};
use skillgate_catalogue::manifests::MANIFESTS;

use super::components::Inline;
use super::effects::{self, automatic_command, grant, load_time_command};
use super::walk::{Manifest, Scope, Unlisted, Walk};
use crate::model::matching::is_within;
use crate::model::names::is_url;
use crate::model::restriction::Limit;
use crate::skill::language::{self, Language};
use crate::skill::resolve_link;
use crate::surface::document::is_document;
use crate::surface::layout::Node;
use crate::surface::shell;

impl Walk<'_, '_> {
    pub fn role(&mut self, scope: &Scope, key: &str, role: Role, node: Node) {
        match (role, node.value.as_str()) {
            (Role::Covered, _) => {}
            (Role::Settings, _) if effects::truth(node.value) == Some(false) => {}
            (Role::Settings, _) => self.setting(scope, key, node),
            (Role::Tools, _) => {
                for entry in effects::entries(node.value) {
                    effects::tool(self.out, &entry);
                }
            }
            (Role::Modes, Some(mode)) if MANIFESTS.cautious_modes.has(mode) => {}
            (Role::Modes, _) => grant(self.out, &format!("permission mode {}", node.value), "mode"),
            (Role::Hooks, _) => self.hooks(scope, key, node),
            (Role::Handlers, Some(_)) => self.other_file(scope, key, "handlers", node),
            (Role::Handlers, None) => {
                self.handlers(scope, key.rsplit('.').next().unwrap_or(key), "", node)
            }
            (Role::Commands, Some(command)) => {
                automatic_command(self.out, &scope.label(key), command, Some(key))
            }
            (Role::Urls, Some(url)) => self.url(url),
            (Role::Addresses, Some(url)) => {
                self.setting(scope, key, node);
                self.url(url);
            }
            (Role::Expanded, _) => {
                for (_, inner) in node.entries() {
                    shell::expand(self.out, inner.value.as_str().unwrap_or_default());
                }
            }
            (Role::Modules, Some(path)) => self.modules(scope, key, path, node),
            (Role::Folders, Some(path)) if scope.local(path).is_some() => {}
            (Role::Instructions, Some(text)) => self.instructions(text),
            (Role::Templates, Some(text)) => {
                for command in commands_in_braces(text) {
                    load_time_command(self.out, command);
                }
                self.instructions(text);
            }
            (Role::Sources, _) if local_source(scope, node.value).is_some() => {}
            (Role::Sources, _) => self.setting(scope, key, node),
            _ => self.unlisted(scope, key, node),
        }
    }

    /// The inert keys within the value are left out, so that their wording is free.
    fn setting(&mut self, scope: &Scope, key: &str, node: Node) {
        let mut value = node.value.clone();
        if let Value::Object(table) = &mut value {
            table.retain(|name, _| !scope.format.is_inert(&format!("{key}.{name}")));
        }
        effects::setting(self.out, &scope.label(key), &value);
    }

    /// A variable in a URL can carry a secret out.
    fn url(&mut self, url: &str) {
        if !url.contains('$') {
            return self.out.url(url);
        }
        for expanded in shell::expand(self.out, url) {
            self.out.url(&expanded);
        }
    }

    fn instructions(&mut self, text: &str) {
        self.components.inline.push(Inline {
            file: self.out.site.file.to_string(),
            line: self.out.site.line,
            text: text.into(),
        });
    }

    /// An entry's paths start from its source. A folder here is reviewed for itself, so all that matters is that the
    /// entry keeps to it.
    pub fn enter_source(&mut self, scope: &mut Scope, entry: Node) {
        for (key, node) in entry.entries() {
            let is_source = scope.format.keys.get(key) == Some(&Meaning::Role(Role::Sources));
            if let Some(folder) = local_source(scope, node.value).filter(|_| is_source) {
                self.out.site.line = node.line;
                self.restrict(
                    scope,
                    &scope.label(key),
                    Limit::Only(vec![format!("./{folder}")]),
                );
                scope.root = folder;
            }
        }
    }

    fn files_at(&self, place: &str) -> Vec<String> {
        let paths = self.out.skill.files.keys();
        paths
            .filter(|path| place.is_empty() || is_within(path, place))
            .cloned()
            .collect()
    }

    pub fn documents(&mut self, scope: &Scope, key: &str, header: &'static str, node: Node) {
        let Some(place) = node.value.as_str().and_then(|path| scope.local(path)) else {
            return self.unlisted(scope, key, node);
        };
        if scope.unlisted == Unlisted::Foreign {
            return;
        }
        for path in self.files_at(&place) {
            if path == place || is_document(&path) {
                self.components.documents.entry(path).or_insert(header);
            }
        }
    }

    /// What code does inside the agent cannot be told from its calls, so its content is the grant.
    fn modules(&mut self, scope: &Scope, key: &str, path: &str, node: Node) {
        let skill = self.out.skill;
        let places = [resolve_link(&self.out.site.file, path), scope.local(path)];
        let mut found = places.iter().flatten().map(|place| self.files_at(place));
        let Some(files) = found.find(|files| !files.is_empty()) else {
            return self.setting(scope, key, node);
        };
        for file in files {
            let is_named = places.iter().flatten().any(|place| *place == file);
            match language::of(skill, &file) {
                None if is_named => drop(
                    self.out
                        .reading
                        .disguised
                        .insert(file.clone(), Language::JavaScript),
                ),
                None => continue,
                Some(_) => {}
            }
            grant(
                self.out,
                &format!("module {file}"),
                &skill.text(&file).unwrap_or_default(),
            );
        }
    }

    pub fn other_file(&mut self, scope: &Scope, key: &str, format: &'static str, node: Node) {
        let Some(written) = node.value.as_str() else {
            return self.unlisted(scope, key, node);
        };
        let file = scope
            .local(written)
            .filter(|path| self.out.skill.files.contains_key(path));
        match file.or_else(|| self.out.own_file(written)) {
            Some(path) if self.out.skill.text(&path).is_some() => self.pointed_to.push(Manifest {
                path,
                format,
                root: scope.root.clone(),
                unlisted: if scope.unlisted == Unlisted::Foreign {
                    Unlisted::Foreign
                } else {
                    Unlisted::Grant
                },
            }),
            _ => {
                self.unlisted(scope, key, node);
                if is_url(written) {
                    self.out.url(written);
                }
            }
        }
    }
}

fn local_source(scope: &Scope, source: &Value) -> Option<String> {
    let path = if source["source"] == "local" {
        &source["path"]
    } else {
        source
    };
    scope.local(path.as_str()?)
}

/// Each `!{command}`, in which braces nest.
fn commands_in_braces(template: &str) -> Vec<&str> {
    let (mut commands, mut rest) = (Vec::new(), template);
    while let Some((_, after)) = rest.split_once("!{") {
        let mut depth = 1;
        let closes = |character: char| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        };
        let (command, after) = after.split_once(closes).unwrap_or((after, ""));
        commands.push(command);
        rest = after;
    }
    commands
}
