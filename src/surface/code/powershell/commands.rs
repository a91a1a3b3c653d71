//! Decides what a command's name stands for: a function, a cmdlet or a native program.

use std::rc::Rc;

use skillgate_catalogue::cmdlets::{CMDLETS, POWERSHELL};
use skillgate_catalogue::programs;

use super::binding::{Given, as_words};
use super::cmdlets::fits;
use super::paths;
use crate::model::names::is_url;
use crate::model::{extension, file_name};
use crate::surface::code::lists::elements;
use crate::surface::code::state::Evaluator;
use crate::surface::code::texts::join_with;
use crate::surface::code::value::{Scope, Value};
use crate::surface::holes::is_hole;
use crate::surface::syntax::ir::Command;

impl Evaluator<'_, '_> {
    pub fn command(&mut self, command: &Command, scope: &Rc<Scope>) -> Value {
        let line = self.out.site.line;
        let input = command.input.as_ref().map(|it| self.evaluate(it, scope));
        let names = self.evaluate(&command.name, scope);
        let given = self.given(&command.words, scope);
        self.out.site.line = line;
        let written = elements(&names).map(|name| match name {
            Value::Function(block) if command.is_sourced && given.is_empty() => {
                self.run_in_place(block, input.clone().unwrap_or_default(), scope)
            }
            Value::Function(block) => self.call_function(block, &given, input.as_ref(), scope),
            _ => Value::one_of(name.texts().iter().map(|name| {
                match command.is_sourced && self.find_function(name, scope).is_nothing() {
                    true => self.source(name, &given, scope),
                    false => self.named_command(name, &given, input.as_ref(), scope),
                }
            })),
        });
        // A command that writes one object gives that, and no list.
        written.map(|value| match &value.items()[..] {
            [only] => only.clone(),
            _ => value.clone(),
        })
    }

    /// A function may not be defined by the time of the call, so one with a well-known name hides nothing.
    pub(super) fn named_command(
        &mut self,
        name: &str,
        given: &[Given],
        input: Option<&Value>,
        scope: &Rc<Scope>,
    ) -> Value {
        let own = self.find_function(name, scope);
        let written = own.map(|function| match function {
            Value::Function(function) => self.call_function(function, given, input, scope),
            _ => Value::Nothing,
        });
        let plain = without_module(name).to_lowercase();
        let is_program = programs::find(&plain).is_some();
        if let Some(cmdlet) = CMDLETS.get(&plain) {
            // `rm` is an alias on Windows and a program elsewhere, and its options tell which is meant.
            if !is_program || fits(cmdlet, given) {
                return Value::one_of([written, self.cmdlet(name, cmdlet, given, input, scope)]);
            }
        } else if !own.is_nothing() && !is_program {
            return written;
        } else if !is_program && is_named_like_cmdlet(without_module(name)) {
            return self.unknown_cmdlet(name, given, input, scope);
        }
        let words = [vec![Value::text(name)], as_words(given)].concat();
        Value::one_of([written, self.run_native(&words, input)])
    }

    pub(super) fn unknown_cmdlet(
        &mut self,
        name: &str,
        given: &[Given],
        input: Option<&Value>,
        scope: &Rc<Scope>,
    ) -> Value {
        let mut values = as_words(given);
        values.extend(input.cloned());
        for value in &mut values {
            *value = self.with_blocks_run(value, input, scope);
            for word in value.texts() {
                self.out.possible_path(&paths::with_slashes(&word));
            }
        }
        self.unknown(name, &Value::list(values.clone()).fingerprint());
        self.computed(&name.to_lowercase(), &values)
    }

    /// Returns what the program prints.
    pub(super) fn run_native(&mut self, words: &[Value], input: Option<&Value>) -> Value {
        let Some((programs, rest)) = words.split_first() else {
            return Value::Nothing;
        };
        let input = input.unwrap_or(&Value::Nothing).map(|input| match input {
            Value::List(_) => join_with("\n", input),
            other => other.clone(),
        });
        let mut printed = Vec::new();
        for program in programs.texts() {
            let program = program_named(&program);
            if is_url(&program) {
                self.out.url(&program);
                continue;
            }
            if extension(&program) == "ps1" && self.run_if_written(&program) {
                continue;
            }
            let mut line = vec![Value::text(&program)];
            line.extend(rest.iter().map(|word| word.map_text(paths::as_argument)));
            let output = self.run_words(&line, &input);
            printed.push(output.or(|| Value::unknown(file_name(&program))));
        }
        Value::one_of(printed)
    }
}

/// `Microsoft.PowerShell.Utility\Invoke-Expression` is that cmdlet.
fn without_module(name: &str) -> &str {
    match name.split_once('\\') {
        Some((module, cmdlet)) if POWERSHELL.is_own_module(module) => cmdlet,
        _ => name,
    }
}

/// Programs have dashes too, as in `docker-compose`.
fn is_named_like_cmdlet(name: &str) -> bool {
    let Some((verb, noun)) = name.split_once('-') else {
        return false;
    };
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_' || is_hole(letter);
    noun.chars().all(is_word)
        && verb.chars().all(char::is_alphabetic)
        && (verb.starts_with(char::is_uppercase) || POWERSHELL.verbs.has(verb))
}

/// `Git.exe` is `git`.
fn program_named(word: &str) -> String {
    let path = paths::with_slashes(word);
    let (folder, name) = path.split_at(path.len() - file_name(&path).len());
    let lower = name.to_lowercase();
    let stem = lower.strip_suffix(".exe").or(lower.strip_suffix(".cmd"));
    match stem.unwrap_or(&lower) {
        known if programs::find(known).is_some() => format!("{folder}{known}"),
        other if folder.is_empty() && lower.ends_with(".exe") => other.into(),
        _ => path,
    }
}
