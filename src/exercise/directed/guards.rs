//! Works out the flags, subcommands and variables that the conditions around a line ask for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::functions::{around, lines_of};
use crate::surface::{Node, text_of};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("it is valid")
}

static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:^|["' ])(--[a-z][\w-]*)"#));
static PARSED_FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:args|opts|options)\.(\w+)"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:getenv\(|environ\.get\(|environ\[|process\.env\.|\$\{?)["']?([A-Z][A-Z0-9_]{2,})"#,
    )
});
static COMPARED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[^!=]=+ *)["']?([a-z][\w-]*)["']?(?:$|[ \])|])"#));
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)argv|command|cmd|action|\$\{?1"));

/// What to add to a script's command.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// As `NAME=VALUE`.
    pub variables: BTreeSet<String>,
    pub subcommand: Option<String>,
    pub flags: BTreeSet<String>,
}

impl Key {
    /// `None` if the conditions ask for nothing that a command can give.
    pub fn to(root: Node, source: &str, line: u32) -> Option<Key> {
        let mut key = Key::default();
        for node in around(root, line) {
            let is_otherwise = |it: Node| {
                matches!(it.kind(), "else_clause" | "elif_clause") && lines_of(it).contains(&line)
            };
            let (test, is_label) = match node.kind() {
                _ if node.all_children().any(is_otherwise) => continue,
                "if_statement" | "elif_clause" => (node.child_by_field_name("condition"), false),
                "case_item" | "switch_case" => (node.child_by_field_name("value"), true),
                _ => continue,
            };
            key.satisfy(
                test.map_or("", |test| text_of(test, source)),
                is_label,
                source,
            );
        }
        (key != Key::default()).then_some(key)
    }

    fn satisfy(&mut self, test: &str, is_label: bool, source: &str) {
        let first = |pattern: &Regex| Some(pattern.captures(test)?[1].to_owned());
        let parsed = first(&PARSED_FLAG).map(|name| format!("--{}", name.replace('_', "-")));
        // A shell script's own variables look like those that it is given.
        let variable = first(&VARIABLE).filter(|name| !source.contains(&format!("{name}=")));
        if let Some(flag) = first(&FLAG).or(parsed.filter(|flag| source.contains(flag))) {
            self.flags.insert(flag);
        } else if let Some(name) = variable {
            self.variables
                .insert(format!("{name}={}", first(&COMPARED).unwrap_or("1".into())));
        } else if is_label || ARGUMENT.is_match(test) {
            self.subcommand = self.subcommand.take().or(first(&COMPARED));
        }
    }

    pub fn words(&self) -> Vec<&str> {
        let words = self
            .variables
            .iter()
            .chain(&self.subcommand)
            .chain(&self.flags);
        words.map(String::as_str).collect()
    }

    /// `command` starts `script`.
    pub fn applied_to(&self, command: &[String], script: &str) -> Vec<String> {
        let mut words: Vec<_> = self.variables.iter().chain(command).cloned().collect();
        if let Some((subcommand, at)) = self
            .subcommand
            .clone()
            .zip(words.iter().position(|word| word.ends_with(script)))
        {
            words.splice(at + 1.., [subcommand, "sample".into()]);
        }
        words.extend(self.flags.iter().cloned());
        words
    }
}
