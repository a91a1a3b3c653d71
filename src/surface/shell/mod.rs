//! Reads shell: follows variables, functions and sourced files down to the commands that they run.

mod files;
mod functions;
mod interpreters;
mod line;
mod network;
mod programs;
mod redirects;
mod words;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use tree_sitter::Node;

pub use self::line::Line;
pub use self::programs::{is_known_program, run as run_program};
use super::collector::{Collector, Site};
use super::holes::{self, MAX_ALTERNATIVES, command_lines, hole};
use super::packages;
use super::syntax::{Body, Parsed, children, fields, line_of, text_of};
use crate::model::{Kind, listed};
use crate::skill::language::Language;

/// Separates the words of one value: an array, or what an unquoted expansion splits into.
const FIELD: char = '\u{1f}';
const FUEL_PER_BYTE: usize = 8;

/// Each text that something may be.
type Texts = Vec<String>;

#[derive(Clone)]
struct Function {
    script: Rc<Parsed>,
    file: Rc<str>,
    range: std::ops::Range<usize>,
}

struct Shell<'c, 'a> {
    out: &'c mut Collector<'a>,
    script: Rc<Parsed>,
    variables: HashMap<String, Texts>,
    /// Names that the script assigns somewhere, and so probably does not take from the environment.
    assigned: BTreeSet<String>,
    functions: HashMap<String, Function>,
    never_called: Vec<String>,
    /// They run last, when the variables that they use have been set.
    traps: Vec<(Site, String)>,
    running: Vec<String>,
    /// Absent where they are the caller's.
    arguments: Option<Vec<String>>,
    /// How many conditions or loops enclose the current command.
    conditions: usize,
    /// What the running function's `local` variables were outside it.
    shadowed: Vec<(String, Option<Texts>)>,
    /// Where `cd -` leads.
    previous_folder: Option<String>,
    fuel: usize,
}

pub fn read(out: &mut Collector, script: &Rc<Parsed>) {
    let exported = out.exported.clone();
    let mut shell = Shell::new(out, script.clone());
    shell.run_script(script.clone());
    shell.run_traps();
    while let Some(name) = shell.never_called.pop() {
        shell.fuel += 1;
        let folder = shell.out.site.folder.clone();
        shell.call(&name, vec![holes::PARAMETER.into(); 9]);
        shell.out.site.folder = folder;
        shell.run_traps();
    }
    out.exported = exported;
}

/// What `text` may be once its `$NAME`s are expanded.
pub fn expand(out: &mut Collector, text: &str) -> Texts {
    let Ok(script) = out.cache.script(
        &Language::Shell,
        &format!("\"{}\"", text.replace(['"', '`', '('], "")),
    ) else {
        return vec![text.into()];
    };
    let Body::Shell(tree) = &script.body else {
        return Vec::new();
    };
    let quoted = tree
        .root_node()
        .named_descendant_for_byte_range(0, script.text.len());
    quoted.map_or(Vec::new(), |node| {
        Shell::new(out, script.clone()).word(node)
    })
}

fn is_read_in_arithmetic(name: Node) -> bool {
    let is_assigned = name
        .next_sibling()
        .is_some_and(|operator| operator.kind() == "=");
    !is_assigned
        && name.parent().is_some_and(|parent| {
            parent.kind().ends_with("_expression")
                || listed("arithmetic_expansion compound_statement", parent.kind())
        })
}

impl<'c, 'a> Shell<'c, 'a> {
    fn new(out: &'c mut Collector<'a>, script: Rc<Parsed>) -> Self {
        Shell {
            out,
            script,
            variables: HashMap::new(),
            assigned: BTreeSet::new(),
            functions: HashMap::new(),
            never_called: Vec::new(),
            traps: Vec::new(),
            running: Vec::new(),
            arguments: None,
            conditions: 0,
            shadowed: Vec::new(),
            previous_folder: None,
            fuel: 20_000,
        }
    }

    fn text(&self, node: Node) -> String {
        text_of(node, &self.script.text).to_owned()
    }

    fn run_script(&mut self, script: Rc<Parsed>) {
        let Body::Shell(tree) = &script.body else {
            return;
        };
        self.fuel += script.text.len() * FUEL_PER_BYTE;
        let outer = std::mem::replace(&mut self.script, script.clone());
        self.note_assignments(tree.root_node());
        self.statement(tree.root_node(), None);
        self.script = outer;
    }

    fn note_assignments(&mut self, node: Node) {
        for child in children(node) {
            if child.kind() == "variable_name"
                && listed(
                    "variable_assignment for_statement declaration_command",
                    node.kind(),
                )
            {
                self.assigned.insert(self.text(child));
            }
            self.note_assignments(child);
        }
    }

    /// Returns what it may print.
    fn statement(&mut self, node: Node, input: Option<&str>) -> Texts {
        self.fuel = self.fuel.saturating_sub(1);
        if !self.out.may_go_on(true) {
            return Vec::new();
        }
        match node.kind() {
            // After an error the grammar can take the inside of `[ … ]` for a command.
            "command"
                if self
                    .script
                    .text
                    .get(..node.start_byte())
                    .is_some_and(|before| before.trim_end_matches(' ').ends_with('['))
                    && self.text(node).ends_with(']') =>
            {
                self.test(node)
            }
            "command" => return self.command(node, input),
            "redirected_statement" => return self.redirected(node, input),
            "pipeline" => {
                let pipe = |printed: Texts, stage| {
                    self.statement(stage, printed.first().map(String::as_str))
                };
                return children(node)
                    .into_iter()
                    .fold(input.map(str::to_owned).into_iter().collect(), pipe);
            }
            "variable_assignment" => self.assignment(node),
            "declaration_command" => self.declaration(node),
            // Arithmetic reads a variable with no `$`.
            "variable_name" if is_read_in_arithmetic(node) => {
                drop(self.variable(&self.text(node), false))
            }
            "function_definition" => self.define(node),
            "test_command" => self.test(node),
            "subshell" | "command_substitution" | "process_substitution" => {
                let folder = self.out.site.folder.clone();
                let variables = (node.kind() == "subshell").then(|| self.variables.clone());
                let printed = self.sequence(node, input);
                self.out.site.folder = folder;
                self.variables.extend(variables.into_iter().flatten());
                return printed;
            }
            "for_statement" => {
                let values: Texts = fields(node, "value")
                    .into_iter()
                    .flat_map(|value| self.word(value))
                    .collect();
                let mut values: Texts = values
                    .iter()
                    .flat_map(|value| value.split(FIELD))
                    .take(MAX_ALTERNATIVES)
                    .map(Into::into)
                    .collect();
                values.extend(values.is_empty().then(|| holes::ARGUMENT.into()));
                node.child_by_field_name("variable")
                    .into_iter()
                    .for_each(|name| drop(self.variables.insert(self.text(name), values.clone())));
                return node
                    .child_by_field_name("body")
                    .map_or(Vec::new(), |body| self.repeatedly(body, input));
            }
            "while_statement" | "c_style_for_statement" => return self.repeatedly(node, input),
            "if_statement" | "case_statement" | "list" => return self.conditionally(node, input),
            kind if words::is_word(kind) => drop(self.word(node)),
            _ => return self.sequence(node, input),
        }
        Vec::new()
    }

    fn sequence(&mut self, node: Node, input: Option<&str>) -> Texts {
        let mut printed: Texts = children(node)
            .into_iter()
            .flat_map(|child| self.statement(child, input))
            .collect();
        printed.dedup();
        printed.truncate(8);
        printed
    }

    fn conditionally(&mut self, node: Node, input: Option<&str>) -> Texts {
        self.conditions += 1;
        let printed = self.sequence(node, input);
        self.conditions -= 1;
        printed
    }

    fn declaration(&mut self, node: Node) {
        let text = self.text(node);
        let (exports, is_local) = (text.starts_with("export"), text.starts_with("local"));
        for child in children(node) {
            let name = self.text(child.child_by_field_name("name").unwrap_or(child));
            if is_local {
                self.shadowed
                    .push((name.clone(), self.variables.get(&name).cloned()));
            }
            match child.kind() {
                "variable_name" if !exports => self.set(name.clone(), vec![String::new()]),
                _ => drop(self.statement(child, None)),
            }
            if exports {
                self.export(name);
            }
        }
    }

    /// What the script gives its children is not taken from the user's environment.
    fn export(&mut self, name: String) {
        let Some(values) = self.variables.get(&name) else {
            return;
        };
        values
            .iter()
            .for_each(|value| self.out.handed_on(&name, value));
        self.out.exported.insert(name);
    }

    /// A second round is read only if the first left another address or path in a variable, as a fallback does.
    fn repeatedly(&mut self, node: Node, input: Option<&str>) -> Texts {
        let before = self.variables.clone();
        let printed = self.conditionally(node, input);
        let leads_elsewhere = |(name, earlier): (&String, &Texts)| {
            self.variables
                .get(name)
                .is_some_and(|now| holes::gains_place(earlier, now))
        };
        if self.fuel > 0 && before.iter().any(leads_elsewhere) {
            self.conditionally(node, input)
        } else {
            printed
        }
    }

    fn assignment(&mut self, node: Node) {
        self.out.move_to(line_of(node));
        let Some(name) = node
            .child_by_field_name("name")
            .map(|name| self.text(name.child_by_field_name("name").unwrap_or(name)))
        else {
            return;
        };
        let mut values = node
            .child_by_field_name("value")
            .map_or(vec![String::new()], |value| self.word(value));
        if self
            .text(node)
            .split_once('=')
            .is_some_and(|(left, _)| left.ends_with(['+', ']']))
        {
            let is_array = node
                .child_by_field_name("value")
                .is_some_and(|value| value.kind() == "array");
            let separator = if is_array {
                FIELD.to_string()
            } else {
                String::new()
            };
            values = holes::combine(&[
                self.variables.get(&name).cloned().unwrap_or_default(),
                vec![separator],
                values,
            ]);
            self.variables.remove(&name);
        }
        values
            .iter()
            .for_each(|value| packages::environment_setting(self.out, &name, value));
        self.set(name, values);
    }

    fn set(&mut self, name: String, mut values: Texts) {
        if self.conditions > 0 {
            values.extend(
                self.variables
                    .remove(&name)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|earlier| !earlier.is_empty()),
            );
        }
        let mut seen = BTreeSet::new();
        values.retain(|value| seen.insert(value.clone()));
        if values.len() > MAX_ALTERNATIVES {
            let rest = values.split_off(MAX_ALTERNATIVES);
            values.push(hole(&rest.concat()).into());
        }
        self.variables.insert(name, values);
    }

    fn command(&mut self, node: Node, input: Option<&str>) -> Texts {
        let (mut words, mut input) = (Vec::new(), input.map(str::to_owned));
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => {
                    self.assignment(child);
                    child
                        .child_by_field_name("name")
                        .into_iter()
                        .for_each(|name| self.export(self.text(name)));
                }
                "subshell" => drop(self.statement(child, None)),
                kind if kind.ends_with("_redirect") => input = self.redirect(child).or(input),
                _ => words.push(
                    self.word(child)
                        .iter()
                        .map(|text| words::split_fields(text))
                        .collect(),
                ),
            }
        }
        self.out.move_to(line_of(node));
        command_lines(&words)
            .iter()
            .flat_map(|line| self.dispatch(line, input.as_deref()))
            .collect()
    }

    fn dispatch(&mut self, line: &[String], input: Option<&str>) -> Texts {
        let Some((name, rest)) = line.split_first() else {
            return Vec::new();
        };
        if self.functions.contains_key(name) && !self.running.contains(name) {
            return self.call(name, rest.to_vec());
        }
        let operand = rest.iter().find(|word| !word.starts_with('-'));
        match name.as_str() {
            "cd" if rest == ["-"] => {
                std::mem::swap(&mut self.out.site.folder, &mut self.previous_folder)
            }
            "cd" | "pushd" => {
                self.previous_folder = self.out.site.folder.clone();
                let folder = operand.map_or("~", String::as_str);
                // Documentation's `cd` mostly leads to the skill or the project, whatever it calls them.
                let is_known = !self.out.in_documentation()
                    || folder.starts_with("~/.") && !folder.contains("skills");
                self.out.site.folder = is_known.then(|| self.out.absolute(folder));
            }
            "popd" => self.out.site.folder = None,
            "source" | "." => operand.into_iter().for_each(|file| self.source(file)),
            "eval" => self.run_text(&rest.join(" ")),
            "trap" => self
                .traps
                .extend(operand.map(|action| (self.out.site.clone(), action.clone()))),
            "printf"
                if let [flag, variable, words @ ..] = rest
                    && flag == "-v" =>
            {
                self.set(variable.clone(), vec![programs::printf(words)])
            }
            "read" | "mapfile" | "readarray" | "getopts" => {
                self.read_into(rest, input.filter(|_| name == "read"))
            }
            "set"
                if let [flag, words @ ..] = rest
                    && flag == "--"
                    && self.conditions == 0 =>
            {
                self.arguments = Some(words.to_vec())
            }
            "let" => self.assigned.extend(
                rest.iter()
                    .filter_map(|word| Some(word.split_once('=')?.0.to_owned())),
            ),
            "shift" => self.arguments.iter_mut().for_each(|arguments| {
                arguments.drain(
                    ..operand
                        .and_then(|count| count.parse().ok())
                        .unwrap_or(1)
                        .min(arguments.len()),
                );
            }),
            _ if self.functions.contains_key(name) && !programs::is_known_program(name) => {}
            _ if listed(programs::BUILT_INS, name) => {}
            _ => return programs::run(self.out, line, input).into_iter().collect(),
        }
        Vec::new()
    }

    /// Where `input` is known, a single variable may be any line of it.
    fn read_into(&mut self, words: &[String], input: Option<&str>) {
        let is_name = |word: &&String| {
            !word.is_empty()
                && word
                    .chars()
                    .all(|letter| letter.is_alphanumeric() || letter == '_')
        };
        let names: Vec<_> = words.iter().filter(is_name).collect();
        let lines = input
            .filter(|text| !text.starts_with(holes::is_hole) && names.len() == 1)
            .into_iter()
            .flat_map(str::lines);
        let mut values: Texts = lines.map(|line| line.trim().into()).collect();
        if values.is_empty() || values.len() > MAX_ALTERNATIVES {
            values = vec![hole("read").into()];
        }
        names
            .into_iter()
            .for_each(|name| drop(self.variables.insert(name.clone(), values.clone())));
    }

    fn test(&mut self, node: Node) {
        self.out.move_to(line_of(node));
        let mut tests_file = false;
        for child in children(node) {
            match child.kind() {
                "test_operator" => {
                    tests_file = listed("-e -f -d -r -w -x -s -L -h", &self.text(child))
                }
                kind if words::is_word(kind) => {
                    let paths = self.word(child);
                    let look = |out: &mut Collector| {
                        paths
                            .iter()
                            .filter(|_| tests_file)
                            .for_each(|path| out.path(Kind::FsRead, path))
                    };
                    self.out.during(&["test".into()], look);
                    tests_file = false;
                }
                "command" | "redirected_statement" => drop(self.statement(child, None)),
                _ => self.test(child),
            }
        }
    }
}
