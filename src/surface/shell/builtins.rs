//! Runs a command line: as a function, as a builtin that changes the shell, or as a program.

use skillgate_catalogue::programs::{Builtin, CommandLine, Role};

use super::programs::Run;
use super::state::{FIELD, Shell, Texts};
use super::stream::{Stream, Streams};
use crate::surface::holes::{self, hole};

/// `command builtin command …`
const MAX_WRAPPERS: usize = 8;

impl Shell<'_, '_> {
    pub(super) fn dispatch(&mut self, words: &[String], input: Option<&Stream>) -> Streams {
        let Some((name, rest)) = words.split_first() else {
            return Vec::new();
        };
        if !self.functions.contains_key(name) {
            self.run(words, input, 0)
        } else if !self.running.contains(name) {
            self.call(name, rest.to_vec(), input)
        } else if CommandLine::parse(words).is_catalogued() {
            // A function of a program's name mostly goes on to start that program.
            self.run(words, input, 0)
        } else {
            Vec::new()
        }
    }

    fn run(&mut self, words: &[String], input: Option<&Stream>, wrappers: usize) -> Streams {
        let line = CommandLine::parse(words);
        let Some(builtin) = line.builtin().filter(|_| line.name == words[0]) else {
            return Run::start(self.out, words, input);
        };
        let first = line.operands().next();
        match builtin {
            Builtin::Nothing => return Run::new(self.out, &line, input).read(),
            Builtin::Wrap => return self.unwrap(words, &line, input, wrappers),
            Builtin::ChangeFolder => self.change_folder(first.unwrap_or("~")),
            Builtin::LeaveFolder => self.out.site.folder = None,
            Builtin::Source => self.source(first.unwrap_or_default(), input),
            Builtin::Evaluate => self.run_text(&words[1..].join(" ")),
            Builtin::Trap => self.defer(line.values(Role::Shell).filter(|it| !is_reset(it))),
            Builtin::Alias => {
                self.defer(line.operands().filter_map(|it| Some(it.split_once('=')?.1)))
            }
            Builtin::Print => {
                let printed = Run::new(self.out, &line, None).read();
                self.assign_each(&line, printed.into_iter().map(|it| it.text).collect());
            }
            Builtin::ReadFields => self.read_fields(&line, input),
            Builtin::ReadLines => {
                Run::new(self.out, &line, None).read();
                let lines = self.lines_of(input).join(&FIELD.to_string());
                self.assign_each(&line, vec![lines]);
            }
            Builtin::Assign => self.assign_each(&line, vec![hole("read").into()]),
            Builtin::Declare => self.declare(&line),
            Builtin::Set => self.set_options(&line),
            Builtin::Shift => {
                let count = first.and_then(|count| count.parse().ok()).unwrap_or(1);
                if let Some(arguments) = &mut self.arguments {
                    arguments.drain(..arguments.len().min(count));
                }
            }
        }
        Vec::new()
    }

    /// A function or a builtin stays one. A program is left to be read with its wrapper.
    fn unwrap(
        &mut self,
        words: &[String],
        line: &CommandLine,
        input: Option<&Stream>,
        wrappers: usize,
    ) -> Streams {
        let inner = line.first(Role::Command).map(|command| command.words());
        match inner.filter(|_| wrappers < MAX_WRAPPERS) {
            Some(inner) if CommandLine::parse(&inner).builtin().is_some() => {
                self.run(&inner, input, wrappers + 1)
            }
            Some(inner) if self.functions.contains_key(&inner[0]) && line.name != "command" => {
                self.dispatch(&inner, input)
            }
            _ => Run::start(self.out, words, input),
        }
    }

    fn change_folder(&mut self, folder: &str) {
        if folder == "-" {
            return std::mem::swap(&mut self.out.site.folder, &mut self.previous_folder);
        }
        self.previous_folder = self.out.site.folder.clone();
        // Documentation's `cd` mostly leads to the skill or the project, whatever it calls them.
        let is_known =
            !self.out.in_documentation() || folder.starts_with("~/.") && !folder.contains("skills");
        self.out.site.folder = is_known.then(|| self.out.absolute(folder));
    }

    fn defer<'t>(&mut self, texts: impl Iterator<Item = &'t str>) {
        let site = &self.out.site;
        self.traps
            .extend(texts.map(|text| (site.clone(), text.into())));
    }

    fn assign_each(&mut self, line: &CommandLine, values: Texts) {
        for word in line.values(Role::Assign) {
            let name = word.split('=').next().unwrap_or(word);
            self.assign(name.into(), values.clone());
        }
    }

    fn lines_of(&mut self, input: Option<&Stream>) -> Texts {
        let Some(input) = input.filter(|it| !it.text.starts_with(holes::is_hole)) else {
            return vec![hole("read").into()];
        };
        input.follow(self.out);
        let mut lines: Texts = input.lines().into_iter().map(Into::into).collect();
        if lines.is_empty() || lines.len() > holes::MAX_ALTERNATIVES {
            lines = vec![hole("read").into()];
        }
        lines
    }

    /// Each variable may be its field of any line, and the last takes the rest.
    fn read_fields(&mut self, line: &CommandLine, input: Option<&Stream>) {
        let stated = self.variables.get("IFS").and_then(|values| values.first());
        let separators = stated.cloned().unwrap_or(" \t".into());
        let is_separator = |letter: char| separators.contains(letter);
        let mut rests = self.lines_of(input);
        let names: Vec<_> = line.values(Role::Assign).collect();
        for (at, name) in names.iter().enumerate() {
            let mut values = Texts::new();
            for rest in &mut rests {
                let (field, after) = match rest.split_once(is_separator) {
                    _ if line.has_option("-a") => (rest.replace(is_separator, "\u{1f}"), ""),
                    Some((field, after)) if at + 1 < names.len() => (field.into(), after),
                    // What is not known may hold any number of fields.
                    _ if holes::has_hole(rest) => (rest.clone(), rest.as_str()),
                    _ => (rest.clone(), ""),
                };
                values.push(field);
                *rest = after.trim_start().to_owned();
            }
            self.variables.insert((*name).into(), values);
        }
    }

    fn declare(&mut self, line: &CommandLine) {
        Run::new(self.out, line, None).read();
        let assignments = line.values(Role::Assign);
        for (name, value) in assignments.filter_map(|word| word.split_once('=')) {
            self.assign(name.into(), vec![value.trim_matches(['"', '\'']).into()]);
            if line.name == "export" || line.has_option("-x") {
                self.export(name.into());
            }
        }
    }

    fn set_options(&mut self, line: &CommandLine) {
        Run::new(self.out, line, None).read();
        let first = line.operands().next().unwrap_or_default();
        self.exports_all |= line.has_option("-a") || line.has_option("-o=allexport");
        self.exports_all &= !(first.starts_with('+') && first.contains('a') || first == "+o");
        if line.has_option("--") && self.conditions == 0 {
            self.arguments = Some(line.after_dashes.to_vec());
        }
    }
}

/// A trap whose first operand is `-` or a number only resets signals.
fn is_reset(action: &str) -> bool {
    action == "-" || action.parse::<u8>().is_ok()
}
