//! The shape of one program's entry, and how to find it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error;

use super::terms::{Action, Builtin, Dialect, Prints, Role, Trait};
use crate::{Shelf, Words};

/// By the name of a program. `-m NAME` is a module that Python runs, `$name` a variable that programs obey, and
/// `NAME.*` any program that begins so.
pub static PROGRAMS: Shelf<Entry> = shelf!("programs", self::Entry);

/// A program, or one of its forms. A form that fits a line adds its options, traits and `always` to those before it,
/// and replaces whatever else it names.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Entry {
    pub names: Words,
    /// One name for all its spellings and versions.
    pub family: Option<String>,
    pub syntax: Syntax,
    /// That of the packages which it handles.
    pub ecosystem: Option<String>,
    /// That of its code, if it is no interpreter of `languages/`.
    pub dialect: Option<Dialect>,
    /// What runs the code, modules and scripts that it is given, also a script that stands where a command could.
    pub interpreter: Option<String>,
    /// Patterns for a setting's key, or for `KEY=VALUE`, in lower case.
    pub settings: BTreeMap<Role, Words>,
    /// What comes before a setting's value and what ends it, if that is not `=` or a blank and the word's end.
    pub setting_marks: Option<(char, char)>,
    /// With any other option, it does more than ask.
    pub asks_only_with: Option<Words>,
    #[serde(rename = "form")]
    pub forms: Vec<Entry>,
    /// Shell text, and what reading it finds besides this program.
    pub examples: BTreeMap<String, String>,

    /// The form fits if the operands begin with the words of one of these patterns.
    pub verbs: Words,
    /// And if the line has one of these options, of which the first names the use.
    /// `-X=post` also asks for a value, in lower case.
    pub with: Words,
    /// And one of these too.
    pub and_with: Words,
    /// And none of these.
    pub without: Words,
    /// And at most so many operands, its verbs included.
    pub at_most: Option<usize>,

    /// Those that take a value. Any other is a switch.
    pub options: BTreeMap<Role, Words>,
    /// Those after the verbs. Any more are `unknown`.
    pub operands: Option<Vec<Slot>>,
    /// What it acts as if it had been given.
    pub always: BTreeMap<Role, Words>,
    /// What it takes its standard input for.
    pub input: Option<Role>,
    pub prints: Option<Prints>,
    pub action: Option<Action>,
    /// That of its HTTP requests, unless an option gives one.
    pub method: Option<String>,
    pub traits: Vec<Trait>,
    pub builtin: Option<Builtin>,
    pub habits: Option<Habits>,
}

/// How a word that begins with one dash is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Syntax {
    /// As a cluster of letters, unless the entry lists the whole word.
    #[default]
    Clusters,
    /// The same, and the first word is a cluster even without its dash.
    BareCluster,
    /// As one option.
    Words,
    /// As one option. So are `(`, `)`, `!` and `,`.
    Expression,
    /// As an option only before the first operand.
    OptionsFirst,
}

/// A role, with `...` after it if it stands for any number of operands.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Slot {
    pub role: Role,
    pub repeats: bool,
}

impl TryFrom<String> for Slot {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        let name = text.trim_end_matches("...");
        Ok(Slot {
            role: Role::deserialize(IntoDeserializer::<Error>::into_deserializer(name))?,
            repeats: name != text,
        })
    }
}

/// What it does for itself, whatever it is asked to do.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Habits {
    pub reads: Words,
    pub writes: Words,
    /// It asks what is there, and opens nothing.
    pub looks_at: Words,
    /// It lists the working folder, and those above its own files.
    pub surveys: bool,
    pub starts: Words,
    /// A program whose name is its own, a dash and more is a part of it.
    pub has_parts: bool,
}

/// `name` has no folder before it.
pub fn find(name: &str) -> Option<&'static Entry> {
    let without_version = || {
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        PROGRAMS.get(stem).filter(|entry| entry.family.is_some())
    };
    let by_start = || PROGRAMS.get(&format!("{}.*", name.split_once('.')?.0));
    PROGRAMS
        .get(name)
        .or_else(without_version)
        .or_else(by_start)
}

/// The name under which a module of Python's has its entry.
pub fn for_module(module: &str) -> String {
    format!("-m {module}")
}

/// The name under which a variable has its entry. Its value is the one operand.
pub fn for_variable(variable: &str) -> String {
    format!("${}", variable.to_lowercase())
}

impl Entry {
    /// What the value of a setting is for.
    pub fn role_of_setting(&self, key: &str, value: &str) -> Role {
        let key = key.to_lowercase();
        let fits = |pattern: &str| pair_fits(pattern, &key, value);
        let listed = self.settings.iter().find(|(_, keys)| keys.any(fits));
        listed.map_or(Role::Unknown, |(role, _)| *role)
    }

    /// Whether it starts whatever it is told to.
    pub fn runs_others(&self) -> bool {
        let operands = self.operands.iter().flatten().map(|slot| slot.role);
        operands
            .chain(self.options.keys().copied())
            .any(|role| matches!(role, Role::Command | Role::EachCommand | Role::Script))
    }

    /// How many of `operands` are its verbs, if they begin with those.
    pub(super) fn count_verbs(&self, operands: &[&str]) -> Option<usize> {
        if self.verbs.is_empty() {
            return Some(0);
        }
        let length = |verbs: &str| {
            let mut given = operands.iter();
            let mut count = 0;
            for verb in verbs.split(' ') {
                given.next().filter(|word| fits(verb, word))?;
                count += 1;
            }
            Some(count)
        };
        self.verbs.iter().filter_map(length).max()
    }

    pub(super) fn role_of_option(&self, name: &str) -> Option<Role> {
        let (role, _) = self.options.iter().find(|(_, names)| names.has(name))?;
        Some(*role)
    }
}

/// `pattern` is for the name alone, or else for `name=value`.
pub(super) fn pair_fits(pattern: &str, name: &str, value: &str) -> bool {
    match pattern.split_once('=') {
        Some((left, right)) => fits(left, name) && fits(right, &value.to_lowercase()),
        None => fits(pattern, name),
    }
}

/// `*` stands for any text. The hook has no time to compile a glob.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start);
    let inner = inner.and_then(|inner| inner.strip_suffix(end));
    let after = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    inner.is_some_and(|inner| {
        let step = |at: usize, part| Some(at + after(&inner[at..], part)?);
        middle.split('*').try_fold(0, step).is_some()
    })
}
