//! Where a command stands in the text that an agent typed, so that another program can be put before it.

use std::ops::Range;

/// What the shell knew when it started one simple command.
#[derive(Debug, Default)]
pub struct Start {
    /// For a command in a string, as after `bash -c`, that of the typed command which leads to it.
    /// Absent where only the shell itself can do it, as after `eval` or `trap`.
    pub slot: Option<Slot>,
    /// The values that the call has put into the command's environment.
    pub environment: Vec<String>,
    /// Its standard input, as far as that is known.
    pub input: String,
}

/// Code that the shell takes into itself, by `source` or `eval`.
#[derive(Debug)]
pub struct Loaded {
    /// Absent for text that could not be worked out.
    pub path: Option<String>,
    pub slot: Option<Slot>,
    pub folder: String,
}

/// A place in the typed text before which a program can be put. All offsets are in bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub at: usize,
    /// The command from its program on.
    pub words: String,
    /// It begins with assignments, which become arguments of `env`.
    pub(super) assigns: bool,
    /// Where a quote must go, since an argument is split and expanded where an assignment is not.
    pub(super) quotes: Vec<usize>,
}

impl Slot {
    pub(super) fn quote(&mut self, part: Range<usize>) {
        self.quotes.extend([part.start, part.end]);
    }
}

/// `text` with each prefix before its command. All else stays as it was typed.
pub fn with_prefixes<'a>(
    text: &str,
    prefixes: impl IntoIterator<Item = (&'a Slot, String)>,
) -> Option<String> {
    let mut insertions = Vec::new();
    for (slot, prefix) in prefixes {
        let env = if slot.assigns { "env " } else { "" };
        insertions.push((slot.at, format!("{prefix} {env}")));
        insertions.extend(slot.quotes.iter().map(|at| (*at, "\"".to_owned())));
    }
    insertions.sort_by_key(|(at, _)| *at);
    let (mut result, mut copied) = (String::new(), 0);
    for (at, insertion) in insertions {
        result += text.get(copied..at)?;
        result += &insertion;
        copied = at;
    }
    Some(result + text.get(copied..)?)
}
