//! Decides what a command line's first word starts.

use std::borrow::Cow;

use skillgate_catalogue::programs::{self, CommandLine, Role, Trait};

use super::run::Run;
use crate::host;
use crate::model::account::Cause;
use crate::model::{extension, file_name, names, place};
use crate::skill::language::Language;
use crate::surface::collector::Collector;
use crate::surface::holes::{self, OPEN};
use crate::surface::shell::stream::{Stream, Streams};

/// Wrappers within wrappers.
const MAX_DEPTH: u32 = 32;

pub fn is_known_program(word: &str) -> bool {
    programs::find(file_name(word)).is_some_and(|entry| entry.traits.contains(&Trait::WellKnown))
}

/// Records what `words` reach. Returns what they print, which is a hole unless that is plain from the line.
pub fn run_program(out: &mut Collector, words: &[String], input: Option<&str>) -> Option<String> {
    let printed = Stream::joined(Run::start(out, words, input.map(Stream::of).as_ref()))?;
    printed.lose(out);
    Some(printed.text)
}

/// A variable that is set for the programs that follow, and may send them elsewhere or have them start another.
pub fn environment_setting(out: &mut Collector, name: &str, value: &str) {
    let name = programs::for_variable(name);
    let is_stated = !value.is_empty() && !value.starts_with(holes::is_hole);
    if is_stated && !value.starts_with(OPEN) && programs::find(&name).is_some() {
        let words = ["--".into(), value.into()];
        Run::new(out, &CommandLine::of(&name, &words), None).read();
    }
}

impl Run<'_, '_> {
    pub fn start(out: &mut Collector, words: &[String], input: Option<&Stream>) -> Streams {
        if words.is_empty() {
            return Vec::new();
        }
        let is_renamed_gate = |word: &str| match word.contains('/') {
            _ if file_name(word) == "skillgate" => false,
            true => host::is_skillgate(&out.absolute(word)),
            false => host::is_skillgate(word),
        };
        let mut words = Cow::from(words);
        if out.is_agents_own() && is_renamed_gate(&words[0]) {
            words.to_mut()[0] = "skillgate".into();
        }
        Run::within(out, &words, input, |run| run.read_start(&words))
    }

    /// Has `work` read `words` as one command of the transcript.
    pub(super) fn within(
        out: &mut Collector,
        words: &[String],
        input: Option<&Stream>,
        work: impl FnOnce(&mut Run) -> Streams,
    ) -> Streams {
        if out.commands_deep >= MAX_DEPTH {
            out.unreadable(&out.site.file.clone(), Cause::TooDeep);
            return Vec::new();
        }
        let line = CommandLine::parse(words);
        out.commands_deep += 1;
        let printed = out.during(words, |out| work(&mut Run::new(out, &line, input)));
        out.commands_deep -= 1;
        printed
    }

    fn read_start(&mut self, words: &[String]) -> Streams {
        let (program, rest) = (&words[0], &words[1..]);
        let is_path =
            program.contains('/') || Language::of_extension(&extension(program)).is_some();
        if let Some(script) = self.out.own_file(program).filter(|_| is_path) {
            self.own_script(None, script, rest);
            return vec![Stream::unknown("output")];
        }
        if is_path && let Some(text) = self.out.written_to(program) {
            self.written_program(&text);
        }
        if self.out.in_documentation() && !self.line.is_catalogued() && !is_plausible(program, rest)
        {
            self.out.excuse(program, "it does not look like a program");
            for word in rest {
                self.out.possible_path(word);
            }
            return Vec::new();
        }
        self.note_program(program);
        // Many a program works on the folder that it starts in. Scripts go to the home itself only to be somewhere.
        if let Some(folder) = self.out.site.folder.clone()
            && !self.line.is_catalogued()
            && folder != self.out.places.home
        {
            self.out.possible_path(&folder);
        }
        if holes::has_hole(self.line.name) {
            self.code_for_unknown_program(rest);
        }
        self.read()
    }

    /// Whether instructions hand commands to a shell, all of which can be read.
    fn is_spelled_out_for_a_shell(&self) -> bool {
        let given = self.line.first(Role::Inline).map(|code| code.value);
        let has_script = self.line.first(Role::Script).is_some();
        let piped = self
            .input
            .filter(|_| !has_script)
            .map(|it| it.text.as_str());
        self.out.in_documentation()
            && Language::of_interpreter(self.line.name) == Language::Shell
            && given.or(piped).is_some_and(|code| !holes::has_hole(code))
    }

    fn note_program(&mut self, program: &str) {
        let line = self.line;
        // A wrapper has no builtins, and starts the utility of that name.
        let is_utility = line.has(Trait::Plain) && self.out.commands_deep > 1;
        if line.has(Trait::NoProcess) && !is_utility {
            return;
        }
        let is_temporary =
            |path: &str| place::is_uninteresting(path, true) || path.contains(holes::TEMPORARY);
        let script = names::script_of_runtime(line);
        let module = line
            .first(Role::Module)
            .filter(|_| self.out.in_documentation());
        let tool = module.and_then(|it| programs::find(&programs::for_module(it.value)));
        if let Some(tool) = tool.and_then(|entry| entry.family.as_deref()) {
            // Instructions write `pip` and `python -m pip` for one thing.
            self.out.program(tool);
        } else if script.is_some_and(|script| self.out.own_file(script).is_some()) {
            self.out
                .excuse(line.name, "it runs a script that is read from its source");
        } else if self.is_spelled_out_for_a_shell() {
            self.out
                .excuse(line.name, "instructions are typed into a shell anyway");
            self.out.implied_program(line.name);
        } else if names::only_tidies(line, is_temporary) {
            self.out.excuse(line.name, "it only tidies temporary files");
            self.out.implied_program(line.name);
        } else {
            self.out.program(program);
        }
    }
}

/// Fences hold output and prose too.
fn is_plausible(word: &str, arguments: &[String]) -> bool {
    // A name with an underscore is more often that of a function or a tool, unless it is given options.
    let is_option = |word: &String| word.len() > 1 && word.starts_with('-') && word != "->";
    let marks = match arguments.iter().any(is_option) {
        true => "-.+_",
        false => "-.+",
    };
    let name = file_name(word);
    let is_name = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter));
    let is_slash_command = word.starts_with('/') && word.matches('/').count() == 1;
    let is_file = name.contains('.')
        && !name.ends_with(|last: char| last.is_ascii_digit())
        && !matches!(extension(name).as_str(), "sh" | "exe");
    is_name && !is_slash_command && !is_file
}
