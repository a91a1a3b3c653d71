//! The roles that start another command, or take a package.

use skillgate_catalogue::programs::{Argument, Role, Trait};

use super::run::Run;
use super::start::environment_setting;
use crate::model::inventory::Need;
use crate::model::names::is_url;
use crate::model::{Ecosystem, extension, file_name};
use crate::skill::language::Language;
use crate::surface::holes::{self, hole};
use crate::surface::packages;
use crate::surface::shell::stream::Stream;

fn fill(word: &str, placeholder: &str, value: &str) -> String {
    match word.matches(placeholder).count() * value.len() > holes::MAX_TEXT_BYTES {
        true => hole(&format!("{word}{value}")).into(),
        false => word.replace(placeholder, value),
    }
}

/// A comma also parts a package's extras, and the bounds of its range.
fn requirements_in(list: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, _) in list.match_indices(',') {
        let is_in_extras = list[start..at].contains('[') && !list[start..at].contains(']');
        if !is_in_extras
            && !list[at + 1..]
                .trim_start()
                .starts_with(['<', '>', '=', '!', '~'])
        {
            found.push(&list[start..at]);
            start = at + 1;
        }
    }
    found.push(&list[start..]);
    found
}

impl Run<'_, '_> {
    pub(super) fn launch(&mut self, argument: &Argument) {
        let value = argument.value;
        let ecosystem = Ecosystem(self.line.entry.ecosystem.as_deref().unwrap_or("system"));
        match argument.role {
            Role::Command => self.command(argument.words()),
            Role::EachCommand => {
                let found = self.found();
                let words = argument.words().into_iter();
                let words: Vec<_> = words.map(|word| fill(&word, "{}", &found)).collect();
                Run::start(self.out, &words, None);
            }
            Role::Index if value.contains("://") => {
                for index in value.split_whitespace().filter(|word| is_url(word)) {
                    packages::from_source(self.out, ecosystem, "*", index);
                }
            }
            Role::Index => self.out.possible_path(value),
            Role::Tool => self.tool(ecosystem, argument),
            _ if argument.option.is_none() => self.require(ecosystem, value),
            _ => {
                for requirement in requirements_in(value) {
                    self.require(ecosystem, requirement);
                }
            }
        }
    }

    fn require(&mut self, ecosystem: Ecosystem, requirement: &str) {
        let need = (!self.line.has(Trait::OwnRegistry)).then_some(Need::Command);
        self.out.site.tool = self.line.first(Role::Tool).map(|tool| {
            let (name, _) = crate::model::inventory::split_at_version(tool.value);
            let mut parts = name.split(['=', '<', '>', '~', '!', '[']);
            parts.next().unwrap_or(name).into()
        });
        packages::required(self.out, ecosystem, requirement, need);
        self.out.site.tool = None;
    }

    fn command(&mut self, mut words: Vec<String>) {
        let is_setting = |word: &&String| word.contains('=') && !word.starts_with(['-', '/', '.']);
        let count = words.iter().take_while(is_setting).count();
        for setting in words.drain(..count) {
            if let Some((name, value)) = setting.split_once('=') {
                environment_setting(self.out, name, value);
                self.out.handed_on(name, value);
            }
        }
        if let (Some(interpreter), Some(first)) = (&self.line.entry.interpreter, words.first())
            && Language::of_extension(&extension(first))
                == Some(Language::of_interpreter(interpreter))
        {
            words.insert(0, interpreter.clone());
        }
        // The hook follows what xargs is given on the real disk.
        let printed = if self.line.has(Trait::PassesInput) && !self.out.is_agents_own() {
            let lines = self.lines_for_input(&words);
            let start = |line: &Vec<String>| Run::start(self.out, line, None);
            lines.iter().flat_map(start).collect()
        } else {
            Run::start(self.out, &words, self.input)
        };
        self.passed_on = Some(printed);
    }

    /// The command lines that xargs makes of `words` and its input.
    fn lines_for_input(&mut self, words: &[String]) -> Vec<Vec<String>> {
        let input = match self.line.first(Role::Read) {
            Some(file) => self.content_of(file.value),
            None => self.input.cloned(),
        };
        let input = input.unwrap_or(Stream::of(hole("input")));
        input.follow(self.out);
        let lines = input.lines().into_iter();
        let Some(placeholder) = self.line.first(Role::Placeholder) else {
            let given = lines.flat_map(str::split_whitespace).map(Into::into);
            return vec![[words, &holes::bounded(given.collect())].concat()];
        };
        let filled = |line: &String| {
            let filled = words.iter().map(|word| fill(word, placeholder.value, line));
            filled.collect()
        };
        let lines = holes::bounded(lines.map(Into::into).collect());
        lines.iter().map(filled).collect()
    }

    /// The package is the effect, and the program in it is none.
    fn tool(&mut self, ecosystem: Ecosystem, argument: &Argument) {
        if self.line.first(Role::Provider).is_none() {
            self.require(ecosystem, argument.value);
        }
        let mut words = argument.words();
        let name = file_name(argument.value).split(['@', '=', '[']).next();
        words[0] = name.unwrap_or_default().into();
        self.passed_on = Some(Run::within(self.out, &words, self.input, |run| run.read()));
    }
}
