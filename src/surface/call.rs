//! Reads what an agent is about to do on the real machine, with the readers that read skills.

use super::collector::{Collector, Voice};
use super::syntax::Cache;
pub use super::transcript::{Command, Transcript, Use};
pub use super::typed::{Slot, with_prefixes};
use super::{embedded, shell};
use crate::model::Kind;
use crate::model::place::Places;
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

impl Act {
    pub fn shell_text(&self) -> Option<&str> {
        match self {
            Act::Shell(text) => Some(text),
            _ => None,
        }
    }
}

pub fn read(acts: &[Act], places: &Places, working_folder: &str) -> Transcript {
    // No folder can have this name, so nothing is taken for a file of the skill.
    let (skill, cache) = (
        Skill {
            name: "\0".into(),
            ..Skill::default()
        },
        Cache::default(),
    );
    let mut out = Collector::new(&skill, &cache, embedded::read);
    out.places = places.clone();
    out.enter_file("the command", Voice::Agent);
    let mut has_gaps = false;
    for act in acts {
        out.site.folder = Some(working_folder.into());
        match act {
            Act::Shell(text) => match cache.script(&Language::Shell, text) {
                Ok(script) => {
                    has_gaps |= !script.outline.gaps.is_empty();
                    out.typed = Some(script.clone());
                    shell::read(&mut out, &script);
                }
                Err(_) => has_gaps = true,
            },
            Act::Read(path) => out.path(Kind::FsRead, &out.absolute(path)),
            Act::List(path) => out.during(&["ls".into()], |out| {
                out.path(Kind::FsRead, &out.absolute(path))
            }),
            Act::Write(path) => out.path(Kind::FsWrite, &out.absolute(path)),
            Act::Fetch(url) => out.url(url),
        }
    }
    has_gaps |= !out.reading.unread.is_empty();
    Transcript {
        surface: out.reading.surface,
        has_gaps,
        ..out.transcript
    }
}
