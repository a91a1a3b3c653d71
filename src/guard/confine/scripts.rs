//! Finds the commands of a call that run a pinned skill's code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use skillgate_catalogue::programs::{self, Action, Argument, CommandLine, Role, Trait};

use crate::guard::setting::real;
use crate::guard::{Guard, touched};
use crate::host;
use crate::lock::installed::is_load_folder;
use crate::model::{Kind, extension};
use crate::skill::language::{self, Language};
use crate::surface::call::{Command, Slot, Transcript};

/// One command that runs the code of one skill.
pub struct ScriptUse<'a> {
    /// The folder under which it was verified.
    pub skill: &'a Path,
    /// Absent if nothing can be put before the command.
    pub slot: Option<&'a Slot>,
    /// Where the command starts. `*` stands for what could not be worked out.
    pub folder: &'a str,
}

type Skills<'a> = BTreeSet<&'a Path>;

fn is_unknown(word: &str) -> bool {
    word.trim() == "*"
}

fn is_script(path: &Path) -> bool {
    Language::of_extension(&extension(&path.to_string_lossy())).is_some() || host::is_program(path)
}

/// Whether it may run what it finds in a folder or a file that it is pointed to.
fn may_run_code(line: &CommandLine) -> bool {
    let is_inert = [Trait::Plain, Trait::Looks, Trait::NoProcess, Trait::Repairs];
    let module = line
        .first(Role::Module)
        .map(|it| programs::for_module(it.value));
    let manages_packages = module.and_then(|name| programs::find(&name)?.ecosystem.as_ref());
    if is_inert.into_iter().any(|it| line.has(it))
        || line.entry.dialect.is_some()
        || line.does(Action::Installs)
        || manages_packages.is_some()
    {
        return false;
    }
    line.entry.input == Some(Role::Code)
        || line.entry.ecosystem.is_some()
        || !line.is_catalogued()
        || line.has(Trait::GoesByVerb)
        || language::starts_scripts(line.name)
}

impl Guard<'_> {
    pub(super) fn script_uses<'a>(&'a self, transcript: &'a Transcript) -> Vec<ScriptUse<'a>> {
        let mut uses = Vec::new();
        let mut add = |skills: Skills<'a>, slot, folder| {
            uses.extend(skills.into_iter().map(|skill| ScriptUse {
                skill,
                slot,
                folder,
            }));
        };
        for command in &transcript.commands {
            let slot = transcript.start_of(command).and_then(|it| it.slot.as_ref());
            add(
                self.skills_run_by(command, transcript),
                slot,
                command.folder.as_str(),
            );
        }
        for loaded in &transcript.loaded {
            let skills = match &loaded.path {
                Some(path) => self.skills_at(path, |_| true),
                None => self.skills_with_read_scripts(transcript),
            };
            add(skills, loaded.slot.as_ref(), loaded.folder.as_str());
        }
        uses
    }

    /// For text that could not be parsed: the skills whose folders or scripts it names.
    pub(super) fn skills_with_code_in(&self, text: &str, folder: &str) -> Skills<'_> {
        let is_word = !is_unknown(text) && !text.contains(char::is_whitespace);
        let paths = touched::paths_in(text, is_word, folder, &self.places.home);
        let holds_code = |path: &Path| path.is_dir() || is_script(path);
        paths
            .iter()
            .flat_map(|path| self.skills_at(path, holds_code))
            .collect()
    }

    /// The verified skills that hold something which fits `pattern` and `counts`.
    fn skills_at(&self, pattern: &str, counts: impl Fn(&Path) -> bool) -> Skills<'_> {
        let named = BTreeMap::from([(pattern.to_owned(), false)]);
        let found = touched::skills(&named, &self.places, &self.pins).into_iter();
        let found = found.filter(|(_, path)| !is_load_folder(path) && counts(path));
        let verified_around = |(holder, _): (PathBuf, PathBuf)| {
            let holder = PathBuf::from(real(&holder));
            let around = self
                .verified
                .keys()
                .filter(|it| holder.starts_with(real(it)));
            around.max_by_key(|it| real(it).len()).map(PathBuf::as_path)
        };
        found.filter_map(verified_around).collect()
    }

    fn skills_with_read_scripts(&self, transcript: &Transcript) -> Skills<'_> {
        let read = transcript.uses(Kind::FsRead);
        read.flat_map(|(path, _)| self.skills_at(path, is_script))
            .collect()
    }

    fn skills_run_by(&self, command: &Command, transcript: &Transcript) -> Skills<'_> {
        let (line, verified) = (command.line(), self.verified.keys().map(PathBuf::as_path));
        let holding = |word: &str| self.skills_at(&command.path(word, &self.places), |_| true);
        let of_program: Skills = match command.words.first() {
            Some(program) if program.contains('/') => holding(program),
            // An agent puts a plugin's `bin` on the search path.
            Some(program) => {
                let has_it = |folder: &&Path| host::is_program(&folder.join("bin").join(program));
                verified.clone().filter(has_it).collect()
            }
            None => return Skills::new(),
        };
        if !of_program.is_empty() || line.has(Trait::Confines) {
            return of_program;
        }
        let is_file_of_code = |it: &&Argument| matches!(it.role, Role::Script | Role::CodeFile);
        let files = line.arguments.iter().filter(is_file_of_code);
        let of_files: Skills = files.flat_map(|it| holding(it.value)).collect();
        if !of_files.is_empty() || !may_run_code(&line) {
            return of_files;
        }
        let code = line.arguments.iter().find(|it| it.role.is_code());
        match code {
            Some(it) if is_unknown(it.value) && it.role == Role::Script => {
                return verified.collect();
            }
            Some(it) if is_unknown(it.value) => return self.skills_with_read_scripts(transcript),
            // Its commands are in the transcript themselves.
            Some(it)
                if it.role == Role::Inline
                    && Language::of_interpreter(line.name) == Language::Shell =>
            {
                return Skills::new();
            }
            _ => {}
        }
        let takes_input = line.input() == Role::Code
            && code.is_none_or(|it| matches!(it.value, "-" | "/dev/stdin"));
        let start = transcript.start_of(command);
        let environment = start.iter().flat_map(|it| &it.environment);
        let input = start.filter(|_| takes_input).map(|it| &it.input);
        let given = command.words[1..].iter().chain(environment).chain(input);
        let mut skills = holding(".");
        skills.extend(given.flat_map(|text| self.skills_with_code_in(text, &command.folder)));
        if takes_input {
            skills.extend(self.skills_with_read_scripts(transcript));
        }
        skills
    }
}
