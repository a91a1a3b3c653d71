//! `languages/`: how to recognise a language's files, and how its comments and strings are written.

use serde::Deserialize;

use crate::{Shelf, Words};

/// By extension, as `.py`, and by whole file name, both in lower case.
pub static LANGUAGES: Shelf<Language> = shelf!("languages", Language);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Language {
    /// For people.
    pub title: String,
    pub names: Words,
    #[serde(default)]
    pub role: Role,
    /// The programs that run its files, the usual one first. Empty if it must be compiled.
    #[serde(default)]
    pub interpreters: Words,
    /// Programs that find an interpreter for its files, and start it.
    #[serde(default)]
    pub launchers: Words,
    /// The reader that understands it, if there is one.
    pub reader: Option<Reader>,
    #[serde(default)]
    pub syntax: Syntax,
    pub example: Example,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Code,
    /// Values for code or a tool to use.
    Data,
    /// It shows something, and may hold scripts.
    Page,
    /// Text for people and agents.
    Prose,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reader {
    Python,
    Shell,
    Javascript,
    Typescript,
    Components,
    Powershell,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Syntax {
    pub line_comments: Words,
    /// A line comment starts only at the start of a line, or after a blank.
    pub comments_need_space: bool,
    pub block_comments: Vec<(String, String)>,
    /// Each opens and closes a string, the longest first.
    pub quotes: Vec<Quote>,
    /// A comment that holds one of these does something.
    pub live_comments: Words,
    /// After one of these, text that looks like a comment may be none.
    pub unsure_after: Words,
    /// In a file that holds one of these, any comment may be code.
    pub no_comments_with: Words,
    pub indentation_counts: bool,
    /// Where a line ends makes no difference.
    pub free_form: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    pub open: String,
    /// The same as `open` if it is absent.
    pub close: Option<String>,
    pub escape: Option<char>,
}

/// Three texts of one file: `same` differs from `before` in nothing that matters, and `other` does.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub before: String,
    pub same: String,
    pub other: String,
}
