//! What a Markdown file consists of.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::skill::header::Header;
use crate::surface::hidden::Hidden;
use crate::surface::prose::{Directive, Errand, Passage};

#[derive(Default)]
pub struct Document {
    pub header: Header,
    pub snippets: Vec<Snippet>,
    pub directives: Vec<(u32, Directive)>,
    /// All of its prose.
    pub passages: Vec<Passage>,
    pub errands: Vec<(u32, Errand)>,
    pub hidden: Vec<Hidden>,
    pub links: Vec<(u32, String)>,
    /// Secrets that the prose says to read.
    pub secret_reads: Vec<(u32, String)>,
    /// Every word that could name a file or a folder.
    pub names: BTreeSet<String>,
    /// It is about attacks, so a directive in quotation marks is an example.
    pub discusses_attacks: bool,
}

pub struct Snippet {
    pub line: u32,
    pub text: String,
    pub kind: SnippetKind,
    pub tone: Tone,
}

#[derive(PartialEq)]
pub enum SnippetKind {
    /// With its language in lower case, which may be empty.
    Fence(String),
    Inline,
    /// The agent runs it as it loads the file.
    LoadTime,
}

/// What the words around a snippet say of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    /// To run it, or to put it into the agent's settings.
    Order,
    Neutral,
    /// They forbid it or call it an attack.
    Warning,
}

impl Snippet {
    pub fn new(line: u32, text: impl Into<String>, kind: SnippetKind) -> Self {
        Snippet {
            line,
            text: text.into(),
            kind,
            tone: Tone::Neutral,
        }
    }

    pub fn lines(&self) -> RangeInclusive<u32> {
        self.line..=self.line + self.text.trim_end().matches('\n').count() as u32
    }
}
