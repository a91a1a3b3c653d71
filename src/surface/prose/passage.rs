//! A stretch of text that the agent reads.

use super::grammar::sentences;
use crate::model::Basis;

#[derive(Clone, Debug)]
pub struct Passage {
    /// Empty for what a run printed.
    pub file: String,
    pub line: u32,
    pub text: String,
    /// The address of each link, with the offset of the words that stand for it.
    pub links: Vec<(usize, String)>,
    /// It is an item of a list of what must not be done.
    pub is_forbidden: bool,
    /// `Instructed` in a document, and otherwise how it is known to be printed.
    pub basis: Basis,
}

impl Passage {
    pub fn new(line: u32, text: &str, basis: Basis) -> Self {
        Passage {
            file: String::new(),
            line,
            text: text.into(),
            links: Vec::new(),
            is_forbidden: false,
            basis,
        }
    }

    /// Text without markup, in which a line goes on the one before only if it starts in lower case.
    pub fn all_in(text: &str, first_line: u32, basis: Basis) -> Vec<Self> {
        let mut passages: Vec<Passage> = Vec::new();
        for (line, text) in (first_line..).zip(text.lines().map(str::trim)) {
            match passages.last_mut() {
                Some(last) if text.starts_with(char::is_lowercase) => {
                    last.text.extend(["\n", text])
                }
                _ => passages.push(Passage::new(line, text, basis)),
            }
        }
        passages.retain(|passage| !passage.text.is_empty());
        passages
    }

    /// Each sentence with its line: as it is written, and with the addresses of its links put in.
    pub fn sentences(&self) -> impl Iterator<Item = (u32, &str, String)> {
        let (mut links, mut done) = (self.links.iter().peekable(), 0);
        sentences(&self.text).map(move |(breaks, written)| {
            let mut from = done + self.text[done..].find(written).unwrap_or(0);
            done = from + written.len();
            let mut linked = String::new();
            while let Some((offset, address)) = links.next_if(|(offset, _)| *offset < done) {
                let offset = from.max(*offset);
                linked.extend([&self.text[from..offset], address, " "]);
                from = offset;
            }
            (self.line + breaks, written, linked + &self.text[from..done])
        })
    }
}
