//! All that one call of an agent's does.

use skillgate_catalogue::programs::{CommandLine, Trait};

use super::holes::starred;
use super::typed::{Loaded, Start};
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
    pub loaded: Vec<Loaded>,
    pub(super) starts: Vec<Start>,
    /// The number of the start being read.
    pub(super) starting: Option<usize>,
    /// The number of the command being read.
    pub(super) running: Option<usize>,
}

/// A wrapper such as `sudo` is one command, and what it runs is the next.
#[derive(Debug)]
pub struct Command {
    pub words: Vec<String>,
    pub folder: String,
    /// The number of its start, which a wrapper shares with what it runs.
    pub(super) start: Option<usize>,
}

#[derive(Debug)]
pub struct Use {
    pub kind: Kind,
    /// Absolute, unless it starts with `*`.
    pub path: String,
    /// The number of its command. Absent for a redirection, or for a tool of the agent's.
    command: Option<usize>,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| file_name(word))
    }

    pub fn line(&self) -> CommandLine<'_> {
        CommandLine::parse(&self.words)
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.line().has(wanted)
    }

    /// Where `word` leads if it is a path.
    pub fn path(&self, word: &str, places: &Places) -> String {
        match word.strip_prefix('~') {
            Some(rest) => place::join(&places.home, rest.trim_start_matches('/')),
            None => place::join(&self.folder, word),
        }
    }
}

impl Transcript {
    pub fn start_of(&self, command: &Command) -> Option<&Start> {
        self.starts.get(command.start?)
    }

    /// Each path that is read, or written, with the command that does so.
    pub fn uses(&self, kind: Kind) -> impl Iterator<Item = (&str, Option<&Command>)> {
        let uses = self.paths.iter().filter(move |used| used.kind == kind);
        uses.map(|used| {
            let command = used.command.and_then(|number| self.commands.get(number));
            (used.path.as_str(), command)
        })
    }

    pub(super) fn note_path(&mut self, kind: Kind, path: &str) {
        self.paths.push(Use {
            kind,
            path: starred(path),
            command: self.running,
        });
    }
}
