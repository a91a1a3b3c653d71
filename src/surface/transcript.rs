//! All that one call of an agent's does.

use super::holes::starred;
use crate::model::place::{self, Places};
use crate::model::{Kind, Surface, file_name};

/// All that a call does. In its words and paths, `*` also stands for what could not be worked out.
#[derive(Debug, Default)]
pub struct Transcript {
    pub surface: Surface,
    pub commands: Vec<Command>,
    pub paths: Vec<Use>,
    /// Some of the shell text could not be parsed.
    pub has_gaps: bool,
    /// An interpreter is started with no code, and so would run whatever is typed into it.
    pub awaits_code: bool,
    pub(super) running: String,
}

/// A wrapper such as `sudo` is one command, and what it runs is the next.
#[derive(Debug)]
pub struct Command {
    pub words: Vec<String>,
    pub folder: String,
}

#[derive(Debug)]
pub struct Use {
    pub kind: Kind,
    /// Absolute, unless it starts with `*`.
    pub path: String,
    /// Empty for a redirection, or for a tool of the agent's.
    pub program: String,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| file_name(word))
    }

    pub fn operands(&self) -> Vec<&str> {
        self.words
            .iter()
            .skip(1)
            .map(String::as_str)
            .filter(|word| !word.starts_with('-'))
            .collect()
    }

    /// Where `word` leads if it is a path.
    pub fn path(&self, word: &str, places: &Places) -> String {
        match word.strip_prefix('~') {
            Some(rest) => place::join(&places.home, rest.trim_start_matches('/')),
            None => place::join(&self.folder, word),
        }
    }

    /// Whether a switch is given, alone, in a cluster or by its long name.
    pub fn has(&self, letter: char, long: &str) -> bool {
        let is_it = |word: &String| match word.strip_prefix("--") {
            Some(_) => word.split('=').next() == Some(long),
            None => word.starts_with('-') && word.contains(letter),
        };
        self.words.iter().skip(1).any(is_it)
    }
}

impl Transcript {
    pub(super) fn note_path(&mut self, kind: Kind, path: &str) {
        self.paths.push(Use {
            kind,
            path: starred(path),
            program: self.running.clone(),
        });
    }
}
