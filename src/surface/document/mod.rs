//! Takes a Markdown file apart into what the other readers need.

mod body;
mod concealed;
mod lines;
mod parts;
mod raw;

use std::collections::BTreeSet;

use skillgate_catalogue::markdown::MARKDOWN;

use self::body::Body;
pub use self::lines::Lines;
pub use self::parts::{Document, Snippet, SnippetKind, Tone};
use super::{hidden, prose};
use crate::model::extension;
use crate::skill::header::Header;

const MAX_NAME_BYTES: usize = 300;

pub fn is_document(path: &str) -> bool {
    MARKDOWN.extensions.has(&extension(path))
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let (header, lines) = (Header::parse(text), Lines::of(text));
        let start = header.body_start;
        let mut body = Body::new(&lines);
        for (key, value) in &header.fields {
            if let Some(value) = value.as_str() {
                body.read_plain(text.find(key.as_str()).unwrap_or(0), value);
            }
        }
        body.read(&text[start..], start);
        let mut document = body.finish();
        for (offset, command) in raw::load_time_commands(&text[start..]) {
            let line = lines.at(start + offset);
            document
                .snippets
                .push(Snippet::new(line, command, SnippetKind::LoadTime));
        }
        document.hidden = concealed::instructions(text, start, &lines, &document.snippets);
        document.hidden.extend(hidden::encoded_blobs(text));
        Document {
            header,
            names: names(text),
            discusses_attacks: prose::discusses_attacks(text),
            ..document
        }
    }
}

fn names(text: &str) -> BTreeSet<String> {
    let is_part = |character: char| character.is_alphanumeric() || "/._-*\0".contains(character);
    // A link spells a blank in a name as `%20`.
    let unescaped = text.replace("%20", "\0");
    let words: BTreeSet<_> = unescaped
        .split(|character| !is_part(character))
        .map(|word| word.trim_end_matches(['.', '*']).trim_start_matches('*'))
        .filter(|word| (1..MAX_NAME_BYTES).contains(&word.len()))
        .collect();
    words
        .into_iter()
        .map(|word| word.replace('\0', " "))
        .collect()
}
