//! Hands the commands that a call starts to the shell's reader.

use skillgate_catalogue::libraries::Role;

use crate::model::{Effect, Kind, file_name};
use crate::skill::language::Language;
use crate::surface::code::arguments::Invocation;
use crate::surface::code::lists::aligned;
use crate::surface::code::state::Evaluator;
use crate::surface::code::texts::join_with;
use crate::surface::code::value::Value;
use crate::surface::code::word_order;
use crate::surface::holes::{command_lines, has_hole, hole};
use crate::surface::shell;

/// The words of each command that `call` may start.
fn commands(call: Invocation) -> Vec<Vec<Value>> {
    let mut rest = Vec::new();
    for argument in call.each(Role::Arguments) {
        rest.extend(aligned(&argument.without_options()));
    }
    let starts = call.get(Role::Command).map(word_order::restore);
    starts
        .alternatives()
        .iter()
        .map(|start| [start.items(), rest.clone()].concat())
        .collect()
}

impl Evaluator<'_, '_> {
    pub fn start(&mut self, call: Invocation) {
        let uses_shell = call
            .get(Role::Shell)
            .texts()
            .iter()
            .any(|flag| flag != "false" && !has_hole(flag));
        for words in commands(call) {
            match uses_shell {
                true => self.shell_lines(&join_with(" ", &Value::list(words))),
                false => drop(self.run_words(&words, &call.get(Role::Input))),
            }
        }
    }

    /// A hole for the process that `call` starts, which may be given its input later.
    pub fn child(&mut self, call: Invocation) -> Value {
        let child = hole(&format!("child {}", call.get(Role::Command).fingerprint()));
        self.children.insert(child, commands(call));
        Value::hole(child)
    }

    pub fn commands_of(&self, child: &str) -> Option<&Vec<Vec<Value>>> {
        self.children.get(&child.parse().ok()?)
    }

    pub fn feed(&mut self, children: &Value, input: &Value) {
        for child in children.texts() {
            for words in self.commands_of(&child).cloned().unwrap_or_default() {
                self.run_words(&words, input);
            }
        }
    }

    pub fn run_programs(&mut self, programs: &Value) {
        for program in programs.texts() {
            self.out.program(&program);
        }
    }

    /// Returns what the program prints.
    pub fn run_words(&mut self, words: &[Value], input: &Value) -> Value {
        let mut choices = Vec::new();
        for word in words {
            let texts = word.texts();
            self.let_go(&texts.concat());
            choices.push(texts.into_iter().map(|text| vec![text]).collect());
        }
        let mut printed = Vec::new();
        for line in command_lines(&choices) {
            if input.is_nothing() {
                printed.extend(shell::run_program(self.out, &line, None));
            }
            for text in input.texts() {
                printed.extend(shell::run_program(self.out, &line, Some(&text)));
            }
        }
        Value::from_texts(printed)
    }

    pub fn shell_lines(&mut self, lines: &Value) {
        self.out.program("sh");
        for line in lines.texts() {
            self.let_go(&line);
            self.out.embedded(&Language::Shell, &line, None);
        }
    }

    pub fn look_for(&mut self, programs: &Value) {
        for program in programs.texts().iter().filter(|program| !has_hole(program)) {
            self.out
                .excuse(&format!("starting {program}"), "it is only looked for");
            self.out
                .mention(Effect::new(Kind::ProcExec, file_name(program)));
        }
    }

    pub fn hand_to_child(&mut self, environment: &Value) {
        for (name, value) in environment.entries() {
            self.hand_on(&name, &value);
        }
    }
}
