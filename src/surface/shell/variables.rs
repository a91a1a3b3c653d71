//! Assigns, declares and exports variables.

use super::programs::environment_setting;
use super::state::{FIELD, Shell, Texts};
use super::words::split_fields;
use crate::surface::holes;
use crate::surface::syntax::{Node, children, line_of};

impl Shell<'_, '_> {
    pub(super) fn assignment(&mut self, node: Node) {
        self.out.move_to(line_of(node));
        let Some(name) = self.assigned_name(node) else {
            return;
        };
        let value = node.child_by_field_name("value");
        let mut values = value.map_or(vec![String::new()], |value| self.word(value));
        let text = self.text(node);
        if text
            .split_once('=')
            .is_some_and(|(left, _)| left.ends_with(['+', ']']))
        {
            let is_array = value.is_some_and(|value| value.kind() == "array")
                || text
                    .split_once('=')
                    .is_some_and(|(left, _)| left.ends_with(']'));
            let separator = String::from_iter(is_array.then_some(FIELD));
            let earlier = self.variables.remove(&name).unwrap_or_default();
            values = holes::combine(&[earlier, vec![separator], values]);
        }
        self.assign(name, values);
    }

    /// As in `NAME=value command`.
    pub(super) fn assignment_for_command(&mut self, node: Node) {
        self.assignment(node);
        if let Some(name) = self.assigned_name(node) {
            self.export(name);
        }
    }

    fn assigned_name(&self, assignment: Node) -> Option<String> {
        let name = assignment.child_by_field_name("name")?;
        Some(self.text(name.child_by_field_name("name").unwrap_or(name)))
    }

    pub(super) fn assign(&mut self, name: String, values: Texts) {
        // One in capitals may be in the environment already, and then needs no `export`.
        for value in values.iter().filter(|_| !name.contains(char::is_lowercase)) {
            environment_setting(self.out, &name, value);
        }
        self.set(name.clone(), values);
        if self.exports_all {
            self.export(name);
        }
    }

    pub(super) fn set(&mut self, name: String, mut values: Texts) {
        if self.conditions > 0 {
            let earlier = self.variables.remove(&name).unwrap_or_default();
            values.extend(earlier.into_iter().filter(|value| !value.is_empty()));
        }
        self.variables.insert(name, holes::bounded(values));
    }

    pub(super) fn declaration(&mut self, node: Node) {
        let text = self.text(node);
        let keyword = text.split_whitespace().next().unwrap_or_default();
        let mut words = vec![keyword.to_owned()];
        let (mut exports, mut declares) = (keyword == "export", false);
        for child in children(node) {
            let name = self.assigned_name(child).unwrap_or(self.text(child));
            if !matches!(child.kind(), "variable_name" | "variable_assignment") {
                exports |= name.starts_with('-') && name.contains('x');
                words.extend(self.word(child).iter().flat_map(|it| split_fields(it)));
                continue;
            }
            declares = true;
            if keyword == "local" {
                let outside = self.variables.get(&name).cloned();
                self.shadowed.push((name.clone(), outside));
            }
            match child.kind() {
                "variable_assignment" => self.assignment(child),
                _ if words.iter().any(|word| word == "-p") => _ = self.variable(&name, false),
                _ if exports || keyword == "readonly" => {}
                _ => self.set(name.clone(), vec![String::new()]),
            }
            if exports {
                self.export(name);
            }
        }
        // What is left are options, and assignments that an expansion made.
        if !declares || words[1..].iter().any(|word| !word.starts_with('-')) {
            self.out.move_to(line_of(node));
            self.dispatch(&words, None);
        }
    }

    /// What the script gives its children is not taken from the user's environment.
    pub(super) fn export(&mut self, name: String) {
        let Some(values) = self.variables.get(&name) else {
            return;
        };
        for value in values {
            environment_setting(self.out, &name, value);
            self.out.handed_on(&name, value);
        }
        let file = self.out.site.file.clone();
        if self.out.reading.followed.contains(&*file) {
            self.out.lose(&file);
        }
        self.out.exported.insert(name);
    }
}
