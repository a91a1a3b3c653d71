//! A command line whose words have been given their roles.

use super::entry::{Entry, Habits, pair_fits};
use super::terms::{Action, Builtin, Prints, Role, Trait};

pub struct CommandLine<'a> {
    /// Without its folder.
    pub name: &'a str,
    /// An empty one for a program that the catalogue lacks.
    pub entry: &'static Entry,
    /// In order, and then those that the entry always has.
    pub arguments: Vec<Argument<'a>>,
    /// The words that follow `--`.
    pub after_dashes: &'a [String],
    /// The entry and those of its forms that fit, each with the operands that are its verbs.
    pub(super) forms: Vec<(&'static Entry, Vec<&'a str>)>,
}

#[derive(Clone, Debug)]
pub struct Argument<'a> {
    /// As `-o` or `--output`. Absent for an operand.
    pub option: Option<String>,
    pub role: Role,
    /// Empty for a switch.
    pub value: &'a str,
    /// The words after the value that belong to it.
    pub rest: &'a [String],
}

impl Argument<'_> {
    /// The value and the words that belong to it.
    pub fn words(&self) -> Vec<String> {
        let mut words = vec![self.value.to_owned()];
        words.extend_from_slice(self.rest);
        words
    }

    /// The same, from the program on: `env` and its like take assignments before that.
    pub fn command(&self) -> Vec<String> {
        let is_assignment = |word: &String| {
            word.split_once('=')
                .is_some_and(|(name, _)| !name.contains('/'))
        };
        self.words().into_iter().skip_while(is_assignment).collect()
    }

    pub(super) fn is_option(&self, pattern: &str) -> bool {
        let name = self.option.as_deref();
        name.is_some_and(|name| pair_fits(pattern, name, self.value))
    }
}

impl<'a> CommandLine<'a> {
    pub fn is_catalogued(&self) -> bool {
        !self.entry.names.is_empty()
    }

    pub fn has(&self, wanted: Trait) -> bool {
        let mut forms = self.forms.iter();
        forms.any(|(form, _)| form.traits.contains(&wanted))
    }

    pub fn has_option(&self, pattern: &str) -> bool {
        self.arguments.iter().any(|it| it.is_option(pattern))
    }

    pub fn first(&self, role: Role) -> Option<&Argument<'a>> {
        self.arguments.iter().find(|it| it.role == role)
    }

    pub fn values(&self, role: Role) -> impl Iterator<Item = &'a str> {
        let arguments = self.arguments.iter().filter(move |it| it.role == role);
        arguments.map(|it| it.value)
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a str> {
        let operands = self.arguments.iter().filter(|it| it.option.is_none());
        operands.map(|it| it.value)
    }

    /// What it does, and the words that name this use, as in `gh repo delete`.
    pub fn action(&self) -> Option<(Action, String)> {
        let mut forms = self.forms.iter().rev();
        let (action, verbs) = forms.find_map(|(form, verbs)| Some((form.action?, verbs)))?;
        let words = [&[self.name], &verbs[..]].concat();
        (!self.has(Trait::Rehearses)).then(|| (action, words.join(" ")))
    }

    pub fn does(&self, wanted: Action) -> bool {
        self.action().is_some_and(|(action, _)| action == wanted)
    }

    /// `None` unless it makes HTTP requests.
    pub fn method(&self) -> Option<&'a str> {
        let given = self.values(Role::Method).last();
        given.or_else(|| self.latest(|form| form.method.as_deref()))
    }

    pub fn input(&self) -> Role {
        self.latest(|form| form.input).unwrap_or(Role::Text)
    }

    pub fn prints(&self) -> Prints {
        self.latest(|form| form.prints).unwrap_or_default()
    }

    pub fn builtin(&self) -> Option<Builtin> {
        self.latest(|form| form.builtin)
    }

    pub fn habits(&self) -> Option<&'static Habits> {
        self.latest(|form| form.habits.as_ref())
    }

    fn latest<T>(&self, fact: impl Fn(&'static Entry) -> Option<T>) -> Option<T> {
        self.forms.iter().rev().find_map(|(form, _)| fact(form))
    }
}
