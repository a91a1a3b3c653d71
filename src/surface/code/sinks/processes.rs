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
use crate::surface::holes::{command_lines, has_hole};
use crate::surface::shell;

impl Evaluator<'_, '_> {
    pub fn start(&mut self, call: Invocation) {
        let mut rest = Vec::new();
        for argument in call.each(Role::Arguments) {
            rest.extend(aligned(&argument.without_options()));
        }
        let uses_shell = call
            .get(Role::Shell)
            .texts()
            .iter()
            .any(|flag| flag != "false" && !has_hole(flag));
        let input = call.get(Role::Input).texts().pop();
        for command in call
            .get(Role::Command)
            .map(word_order::restore)
            .alternatives()
        {
            let words = [command.items(), rest.clone()].concat();
            match uses_shell {
                true => self.shell_lines(&join_with(" ", &Value::list(words))),
                false => self.run_words(&words, input.as_deref()),
            }
        }
    }

    pub fn run_programs(&mut self, programs: &Value) {
        for program in programs.texts() {
            self.note_target(&program);
            self.out.program(&program);
        }
    }

    fn run_words(&mut self, words: &[Value], input: Option<&str>) {
        let mut choices = Vec::new();
        for word in words {
            let texts = word.texts();
            self.note_target(&texts.concat());
            choices.push(texts.into_iter().map(|text| vec![text]).collect());
        }
        for line in command_lines(&choices) {
            shell::run_program(self.out, &line, input);
        }
    }

    pub fn shell_lines(&mut self, lines: &Value) {
        self.out.program("sh");
        for line in lines.texts() {
            self.note_target(&line);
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
