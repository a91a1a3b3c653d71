//! The roles that run code: inline, from a module, or from a script.

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::UTF_16LE;
use skillgate_catalogue::programs::{self, Argument, CommandLine, Dialect, Role, Trait};

use super::roles::is_input;
use super::run::Run;
use crate::model::account::Cause;
use crate::model::names::is_url;
use crate::model::{Kind, Opacity, place};
use crate::skill::language::{self, Language};
use crate::surface::holes::{self, OPEN, has_hole, is_hole};
use crate::surface::shell::dialects::{Reach, awk, jq, sed};

impl<'r> Run<'r, '_> {
    pub(super) fn code(&mut self, argument: &Argument) {
        let value = argument.value;
        if self.line.has(Trait::Interactive) {
            self.out.note_waiting_interpreter();
        }
        match (argument.role, self.line.entry.dialect) {
            // git marks a setting for the shell with `!`.
            (Role::Shell, _) => self.source(&Language::Shell, value.trim_start_matches('!')),
            (Role::ShellWords, _) => self.source(&Language::Shell, &argument.words().join(" ")),
            (Role::CodeWords, _) if value == "-" => self.input_as_code(),
            (Role::CodeWords, _) => self.source(&self.language(), &argument.words().join(" ")),
            (Role::EncodedCode, _) => self.encoded(value),
            (Role::Module, _) => self.module(argument),
            (Role::Import, _) => self.import(value),
            (Role::CodeFile, Some(dialect)) => self.dialect_file(dialect, argument),
            (Role::Script | Role::CodeFile, _) => self.script(argument),
            (_, Some(dialect)) => self.dialect(dialect, value),
            (_, None) => {
                self.source(&self.language(), value);
                self.hand_over(argument.rest);
            }
        }
    }

    fn language(&self) -> Language {
        Language::of_interpreter(self.interpreter())
    }

    fn interpreter(&self) -> &'r str {
        let line = self.line;
        line.entry.interpreter.as_deref().unwrap_or(line.name)
    }

    fn source(&mut self, language: &Language, code: &str) {
        let out = &mut *self.out;
        if code.trim().is_empty() {
        } else if code
            .split_whitespace()
            .all(|word| word.chars().all(is_hole))
        {
            match code.contains(holes::DOWNLOAD) {
                true => out.opaque(Opacity::Downloaded, code),
                false => out.opaque(Opacity::EvaluatedText, code),
            }
        } else if let Language::Other(interpreter) = language {
            let words = code.split([' ', '"', '\'', '(', ')']);
            for url in words.filter(|word| is_url(word)) {
                out.url(url);
            }
            match out.in_documentation() {
                true => out.gap(Cause::Language(format!("{interpreter} code")), code),
                false => out.opaque(Opacity::Foreign(interpreter.to_string()), code),
            }
        } else {
            // In code, braces are no placeholders.
            let masked = code.replace('{', "\u{1}").replace('}', "\u{2}");
            let masked = out.with_placeholders_as_holes(&masked);
            let code = masked.replace('\u{1}', "{").replace('\u{2}', "}");
            out.embedded(language, &code, None);
        }
    }

    /// A script often looks for its interpreter, and then hands it code: `"$python" -c …`.
    pub(super) fn code_for_unknown_program(&mut self, words: &[String]) {
        let mut unread = None;
        for language in [Language::Python, Language::JavaScript] {
            let line = CommandLine::of(language.interpreter(), words);
            let code = match line.arguments.iter().find(|it| it.role.is_code()) {
                Some(given) if is_input(given.value) => self.input.map(|it| it.text.as_str()),
                Some(given) if matches!(given.role, Role::Code | Role::Inline) => Some(given.value),
                _ => None,
            };
            // A single word is rather the value of an option.
            let Some(code) = code.filter(|code| code.contains([' ', '('])) else {
                continue;
            };
            let parsed = self.out.cache.script(&language, code);
            if code.contains('(') && parsed.is_ok_and(|it| it.outline.gaps.is_empty()) {
                return self.source(&language, code);
            }
            unread = Some(code.to_owned());
        }
        if let Some(code) = unread {
            let what = "the code that is handed to a computed program";
            self.out.gap(Cause::Unknown(what.into()), &code);
        }
    }

    fn input_as_code(&mut self) {
        if let Some(input) = self.input {
            self.source(&self.language(), &input.text);
        }
    }

    /// Nobody who reviews the skill can read it, whatever it turns out to do.
    fn encoded(&mut self, encoded: &str) {
        self.out.opaque(Opacity::EvaluatedText, encoded);
        if let Ok(bytes) = BASE64_STANDARD.decode(encoded) {
            self.source(&self.language(), &UTF_16LE.decode(&bytes).0);
        }
    }

    /// Runs a file that the script wrote. With no `#!` line, that is shell.
    pub(super) fn written_program(&mut self, text: &str) {
        let announced = language::shebang(text).map(Language::of_interpreter);
        self.source(&announced.unwrap_or(Language::Shell), text);
    }

    fn script(&mut self, argument: &Argument) {
        let (script, interpreter) = (argument.value, self.interpreter());
        if let Some(own) = self.out.own_file(script) {
            return self.own_script(Some(interpreter), own, argument.rest);
        }
        self.hand_over(&argument.words());
        if is_input(script) {
        } else if script.contains(holes::DOWNLOAD) || is_url(script) {
            self.out.opaque(Opacity::Downloaded, script);
        } else if let Some(text) = self.out.written_to(script) {
            self.source(&self.language(), &text);
        } else {
            self.out.unseen_script(script);
        }
    }

    /// The script's own reach is read from its source; here only what it is handed counts.
    pub(super) fn own_script(
        &mut self,
        interpreter: Option<&str>,
        script: String,
        rest: &[String],
    ) {
        self.hand_over(rest);
        let out = &mut *self.out;
        if let Some(input) = self.input {
            input.lose(out);
        }
        let language = language::of(out.skill, &script);
        if out.skill.litter.contains_key(&script) {
            out.opaque(Opacity::Litter, &script);
        } else if let Some(interpreter) = interpreter.filter(|_| language.is_none()) {
            // Neither its name nor its first line says that it is code, so nothing else would read it.
            let language = Language::of_interpreter(interpreter);
            out.reading.disguised.insert(script.clone(), language);
        }
        let interpreter = interpreter.or(language.as_ref().map(Language::interpreter));
        let mut command = Vec::from_iter(interpreter.map(str::to_owned));
        command.push(format!("{}/{script}", place::SKILL));
        command.extend_from_slice(rest);
        out.invoked(script, command);
    }

    fn module(&mut self, argument: &Argument) {
        let (module, mut words) = (argument.value, argument.words());
        if let Some(interpreter) = &self.line.entry.interpreter {
            words.splice(..0, [interpreter.clone(), "-m".into()]);
            self.passed_on = Some(Run::start(self.out, &words, self.input));
        } else if let Some((script, folder)) = self.own_module(module) {
            self.hand_over(argument.rest);
            let search_path = format!("PYTHONPATH={}/{folder}", place::SKILL);
            words.splice(..0, [search_path, self.line.name.into(), "-m".into()]);
            self.out.invoked(script, words);
        } else {
            words[0] = programs::for_module(module);
            if programs::find(&words[0]).is_none() {
                self.import(module);
                self.call_main(module);
            }
            Run::within(self.out, &words, self.input, |run| run.read());
        }
    }

    /// The skill's file for a Python module, and the folder from which it goes by that name.
    fn own_module(&self, module: &str) -> Option<(String, String)> {
        let base = module.replace('.', "/");
        for tail in [format!("{base}.py"), format!("{base}/__main__.py")] {
            for path in self.out.skill.files.keys() {
                match path.strip_suffix(&tail) {
                    Some(folder) if folder.is_empty() || folder.ends_with('/') => {
                        return Some((path.clone(), folder.into()));
                    }
                    _ => {}
                }
            }
        }
        None
    }

    /// To run a standard module is to call into it, which is a gap if it can reach outside the process.
    fn call_main(&mut self, module: &str) {
        if self.language() == Language::Python && !has_hole(module) && !module.contains(OPEN) {
            let call = format!("import {module}; {module}.main()");
            self.out.embedded(&Language::Python, &call, None);
        }
    }

    fn import(&mut self, module: &str) {
        let language = self.language();
        if has_hole(module) || module.contains(OPEN) {
            self.out.unseen_script(module);
        } else if language == Language::Python {
            self.out
                .embedded(&language, &format!("import {module}"), None);
        } else {
            self.out
                .embedded(&language, &format!("require({module:?})"), None);
        }
    }

    fn dialect_file(&mut self, dialect: Dialect, argument: &Argument) {
        self.out.path(Kind::FsRead, argument.value);
        match self.content_of(argument.value) {
            Some(program) => self.dialect(dialect, &program.text),
            None => self.out.unseen_script(argument.value),
        }
    }

    fn dialect(&mut self, dialect: Dialect, program: &str) {
        let is_open = !program.is_empty() && program.trim().chars().all(is_hole);
        let found = match dialect {
            Dialect::Jq => Some(jq::read(program)),
            _ if is_open || program.len() > holes::MAX_TEXT_BYTES => None,
            Dialect::Awk => {
                let given = self
                    .line
                    .values(Role::Unknown)
                    .filter_map(|it| it.split_once('='));
                awk::read(program, given, &|name| self.out.known_variable(name))
            }
            Dialect::Sed => sed::read(program),
        };
        let name = self.line.name;
        let Some(found) = found else {
            if self.out.in_documentation() && program.contains([OPEN, '{']) {
                return self.out.excuse(name, "its program has a placeholder");
            }
            let what = format!("this {name} program");
            return self.out.gap(Cause::Unknown(what), program);
        };
        for reach in found {
            match reach {
                Reach::Runs(command) if has_hole(&command) || command.is_empty() => {
                    self.out.opaque(Opacity::BuiltCommand(name.into()), program);
                }
                Reach::Runs(command) => self.source(&Language::Shell, &command),
                Reach::Reads(path) => self.out.path(Kind::FsRead, &path),
                Reach::Writes(path) => self.out.path(Kind::FsWrite, &path),
                Reach::Connects(address) => self.out.host(&address),
                Reach::Variable(variable) => self.out.variable(&variable),
                Reach::Environment => self.environment(),
            }
        }
    }
}
