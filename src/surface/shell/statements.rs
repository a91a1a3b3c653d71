//! Goes through the statements of a script, taking every branch.

use std::rc::Rc;

use skillgate_catalogue::programs;

use super::state::{FIELD, Shell, Texts};
use super::stream::{Stream, Streams};
use super::words::{is_word, split_fields};
use crate::model::Kind;
use crate::surface::holes::{self, MAX_ALTERNATIVES, command_lines};
use crate::surface::syntax::{Node, children, fields, line_of};

impl Shell<'_, '_> {
    /// Returns what it may print.
    pub(super) fn statement(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        self.fuel = self.fuel.saturating_sub(1);
        if !self.out.may_go_on(true) {
            return Vec::new();
        }
        match node.kind() {
            "command" if self.is_inside_of_test(node) => self.test(node),
            "command" => return self.command(node, input),
            "redirected_statement" => return self.redirected(node, input),
            // As in `$(< file)`.
            "file_redirect" => return Vec::from_iter(self.redirect(node)),
            "pipeline" => {
                let mut printed = Vec::from_iter(input.cloned());
                for stage in children(node) {
                    printed = self.statement(stage, Stream::joined(printed).as_ref());
                }
                return printed;
            }
            "variable_assignment" => self.assignment(node),
            "declaration_command" => self.declaration(node),
            "variable_name" if is_read_in_arithmetic(node) => {
                self.variable(&self.text(node), false);
            }
            "function_definition" => self.define(node),
            "test_command" => self.test(node),
            "subshell" | "command_substitution" | "process_substitution" => {
                return self.subshell(node, input);
            }
            "for_statement" => return self.for_loop(node, input),
            "while_statement" | "c_style_for_statement" => return self.repeatedly(node, input),
            "if_statement" | "case_statement" | "list" => return self.conditionally(node, input),
            kind if is_word(kind) => _ = self.word(node),
            _ => return self.sequence(node, input),
        }
        Vec::new()
    }

    /// After an error the grammar can take the inside of `[ … ]` for a command.
    fn is_inside_of_test(&self, node: Node) -> bool {
        let before = self.script.text.get(..node.start_byte());
        before.is_some_and(|before| before.trim_end_matches(' ').ends_with('['))
            && self.text(node).ends_with(']')
    }

    pub(super) fn sequence(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        let mut printed = Vec::new();
        for child in children(node) {
            printed.extend(self.statement(child, input));
        }
        printed.dedup();
        if printed.len() > MAX_ALTERNATIVES {
            let rest = Stream::joined(printed.split_off(MAX_ALTERNATIVES));
            printed.extend(rest.map(|rest| rest.filtered(self.out, "output")));
        }
        printed
    }

    fn subshell(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        let folder = self.out.site.folder.clone();
        let variables = (node.kind() == "subshell").then(|| self.variables.clone());
        let printed = self.sequence(node, input);
        self.out.site.folder = folder;
        self.variables.extend(variables.into_iter().flatten());
        printed
    }

    fn conditionally(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        self.conditions += 1;
        let printed = self.sequence(node, input);
        self.conditions -= 1;
        printed
    }

    fn for_loop(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        let mut values = Texts::new();
        for word in fields(node, "value") {
            for value in self.word(word) {
                let items = value.split(FIELD).filter(|item| !item.is_empty());
                values.extend(items.map(Into::into));
            }
        }
        if values.is_empty() {
            values.push(holes::ARGUMENT.into());
        }
        if let Some(name) = node.child_by_field_name("variable") {
            self.variables
                .insert(self.text(name), holes::bounded(values));
        }
        let body = node.child_by_field_name("body");
        body.map_or(Vec::new(), |body| self.repeatedly(body, input))
    }

    /// A second round is read only if the first left another address or path in a variable, as a fallback does.
    fn repeatedly(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        let before = self.variables.clone();
        let printed = self.conditionally(node, input);
        let leads_elsewhere = |(name, earlier): (&String, &Texts)| {
            let now = self.variables.get(name);
            now.is_some_and(|now| holes::gains_place(earlier, now))
        };
        if self.fuel > 0 && before.iter().any(leads_elsewhere) {
            self.conditionally(node, input)
        } else {
            printed
        }
    }

    fn command(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        let (mut words, mut input) = (Vec::new(), input.cloned());
        let separators = self.variables.get("IFS").cloned();
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => self.assignment_for_command(child),
                "subshell" => _ = self.statement(child, None),
                kind if kind.ends_with("_redirect") => input = self.redirect(child).or(input),
                _ => words.push(self.word(child)),
            }
        }
        let place = (Rc::as_ptr(&self.script), node.id());
        words.extend(self.late_words.remove(&place).unwrap_or_default());
        self.out.move_to(line_of(node));
        let split = |texts: &Texts| texts.iter().map(|text| split_fields(text)).collect();
        let mut printed = Vec::new();
        let outer = self.note_start(node, input.as_ref());
        for line in command_lines(&words.iter().map(split).collect::<Vec<_>>()) {
            printed.extend(self.dispatch(&line, input.as_ref()));
        }
        self.out.transcript.starting = outer;
        match separators {
            Some(separators) => self.variables.insert("IFS".into(), separators),
            None => self.variables.remove("IFS"),
        };
        printed
    }

    fn test(&mut self, node: Node) {
        self.out.move_to(line_of(node));
        let mut tests_file = false;
        for child in children(node) {
            match child.kind() {
                "test_operator" => tests_file = is_test_of_file(&self.text(child)),
                kind if is_word(kind) || kind.ends_with("_substitution") => {
                    let paths = self.word(child);
                    self.out.during(&["test".into()], |out| {
                        for path in paths.iter().filter(|_| tests_file) {
                            out.path(Kind::FsRead, path);
                        }
                    });
                    tests_file = false;
                }
                "command" | "redirected_statement" => _ = self.statement(child, None),
                _ => self.test(child),
            }
        }
    }
}

fn is_test_of_file(operator: &str) -> bool {
    let options = programs::find("test").map(|entry| entry.options.values());
    options.is_some_and(|mut options| options.any(|names| names.has(operator)))
}

/// Arithmetic reads a variable with no `$`.
fn is_read_in_arithmetic(name: Node) -> bool {
    let is_assigned = name.next_sibling().is_some_and(|next| next.kind() == "=");
    let is_arithmetic = |parent: Node| {
        parent.kind().ends_with("_expression")
            || matches!(parent.kind(), "arithmetic_expansion" | "compound_statement")
    };
    !is_assigned && name.parent().is_some_and(is_arithmetic)
}
