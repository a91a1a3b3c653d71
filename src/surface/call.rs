//! Reads what an agent is about to do on the real machine, with the readers that read skills.

use super::collector::Collector;
use super::holes::starred;
use super::{Cache, shell};
use crate::model::place::{self, Places};
use crate::model::{Kind, Surface, file_name};
use crate::skill::Skill;
use crate::skill::language::Language;

/// One thing that a tool call does.
#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    Shell(String),
    Read(String),
    /// It learns names, and no content.
    List(String),
    Write(String),
    Fetch(String),
}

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
    running: String,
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
        self.words.iter().skip(1).map(String::as_str).filter(|word| !word.starts_with('-')).collect()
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
        self.paths.push(Use { kind, path: starred(path), program: self.running.clone() });
    }
}

/// Notes a command, and that the paths which `work` finds are its own.
pub(super) fn during<T>(out: &mut Collector, words: &[String], work: impl FnOnce(&mut Collector) -> T) -> T {
    let folder = out.transcript.as_ref().map(|_| starred(&out.absolute(".")));
    let outer = out.transcript.as_mut().zip(folder).map(|(transcript, folder)| {
        let command = Command { words: words.iter().map(|word| starred(word)).collect(), folder };
        let outer = std::mem::replace(&mut transcript.running, command.program().into());
        transcript.commands.push(command);
        outer
    });
    let result = work(out);
    out.transcript.iter_mut().zip(outer).for_each(|(transcript, outer)| transcript.running = outer);
    result
}

pub fn read(acts: &[Act], places: &Places, working_folder: &str) -> Transcript {
    // No folder can have this name, so nothing is taken for a file of the skill.
    let (skill, cache) = (Skill { name: "\0".into(), ..Skill::default() }, Cache::default());
    let mut out = Collector::new(&skill, &cache);
    (out.places, out.transcript, out.site.file) = (places.clone(), Some(Transcript::default()), "the command".into());
    let mut has_gaps = false;
    for act in acts {
        out.site.folder = Some(working_folder.into());
        match act {
            Act::Shell(text) => match cache.script(&Language::Shell, text) {
                Ok(script) => {
                    has_gaps |= !script.outline.gaps.is_empty();
                    shell::read(&mut out, &script);
                }
                Err(_) => has_gaps = true,
            },
            Act::Read(path) => out.path(Kind::FsRead, &out.absolute(path)),
            Act::List(path) => during(&mut out, &["ls".into()], |out| out.path(Kind::FsRead, &out.absolute(path))),
            Act::Write(path) => out.path(Kind::FsWrite, &out.absolute(path)),
            Act::Fetch(url) => out.url(url),
        }
    }
    has_gaps |= !out.reading.unread.is_empty();
    Transcript { surface: out.reading.surface, has_gaps, ..out.transcript.unwrap_or_default() }
}
