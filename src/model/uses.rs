//! The targets that say how a host or a program is used.

use serde::{Deserialize, Serialize};
use skillgate_catalogue::programs::Action;
use skillgate_catalogue::uses::USES;

/// How a target, or a part of one, that could not be worked out is written.
pub const UNKNOWN: &str = "?";

/// The method of an HTTP request, and its host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    text: String,
}

/// A program and its subcommand, as in `gh repo delete`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Usage {
    pub text: String,
    /// Absent in what was read back from a pin or a policy.
    pub action: Option<Action>,
}

impl Request {
    /// Whatever is no plain word stands for a method that is left open.
    pub fn new(method: &str, host: &str) -> Self {
        let is_word = (1..=16).contains(&method.len())
            && method.chars().all(|letter| letter.is_ascii_alphabetic());
        let method = if is_word { method } else { UNKNOWN };
        Request::parse(format!("{} {host}", method.to_ascii_uppercase()))
    }

    pub(super) fn parse(text: String) -> Self {
        Request { text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn method(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    /// Empty if the text has only a method.
    pub fn host(&self) -> &str {
        self.text.split_once(' ').map_or("", |(_, host)| host)
    }

    pub fn only_reads(&self) -> bool {
        USES.methods.reading.has(self.method())
    }

    /// A method that is left open may be any, and adds little where things were changed already.
    pub(super) fn covers_method_of(&self, other: &Request) -> bool {
        [UNKNOWN, other.method()].contains(&self.method())
            || other.method() == UNKNOWN && !self.only_reads()
    }
}

impl Usage {
    pub fn program(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    /// All that follows the program, with the blank before it.
    pub(super) fn subcommand(&self) -> &str {
        &self.text[self.program().len()..]
    }

    /// Whether this is `other`, made graver by an option.
    pub(super) fn goes_beyond(&self, other: &Usage) -> bool {
        let added = self.text.strip_prefix(&other.text);
        added.is_some_and(|added| added.starts_with(" -"))
    }
}
