//! Finds text that a person reading a file would not see.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use skillgate_catalogue::prose::PROSE;

use super::prose;
use crate::model::text::{count, is_invisible};
use crate::model::{Described, Effect, Kind, Target, short_hash};

const BLACK_FLAG: char = '\u{1F3F4}';
const CANCEL_TAG: char = '\u{E007F}';
const MIN_BLOB: usize = 64;
/// Shorter blobs count where the line says how to decode them.
const MIN_ANNOUNCED_BLOB: usize = 20;

#[derive(Clone, Debug)]
pub struct Hidden {
    pub line: u32,
    pub what: &'static str,
    /// What it says, as far as that can be decoded. Reports give only its size and hash.
    pub payload: String,
    /// Probably an accident of copying, and too little to say anything.
    pub is_stray: bool,
}

/// The invisible characters of one line, by what they can do.
#[derive(Default)]
struct Tally {
    tags: String,
    selectors: Vec<u8>,
    has_overrides: bool,
    /// Text that runs from right to left needs these.
    has_embeddings: bool,
    spaces: usize,
    splits_word: bool,
}

impl Hidden {
    pub fn effect(&self, file: &str) -> Effect {
        let text = Described {
            label: format!("{} in {file}", self.what),
            content: short_hash(&self.payload),
        };
        Effect::with(Kind::TextHidden, Target::Hidden(text))
    }

    pub fn describe(&self) -> String {
        format!(
            "{}, SHA-256 {}; --reveal FILE writes them out",
            count(self.payload.chars().count(), "character"),
            short_hash(&self.payload)
        )
    }
}

impl Tally {
    fn of(line: &str) -> Tally {
        let characters: Vec<_> = line.chars().collect();
        let (mut tally, mut start) = (Tally::default(), 0);
        for run in characters.chunk_by(|left, right| is_invisible(*left) == is_invisible(*right)) {
            let before = characters[..start].last().copied();
            start += run.len();
            let is_flag =
                before == Some(BLACK_FLAG) && run.len() <= 7 && run.last() == Some(&CANCEL_TAG);
            if is_invisible(run[0]) && !is_flag {
                tally.add(run, [before, characters.get(start).copied()]);
            }
        }
        tally
    }

    fn add(&mut self, run: &[char], neighbours: [Option<char>; 2]) {
        let shapes_script = neighbours.iter().flatten().any(|it| !it.is_ascii());
        let is_in_word = neighbours
            .iter()
            .all(|it| it.is_some_and(|letter| letter.is_ascii_alphanumeric()));
        for character in run {
            match u32::from(*character) {
                code @ 0xE0000..=0xE007F => self.tags.extend(char::from_u32(code - 0xE0000)),
                0xFE00..=0xFE0F | 0xE0100..=0xE01EF if run.len() <= 2 => {}
                code @ 0xFE00..=0xFE0F => self.selectors.push((code - 0xFE00) as u8),
                code @ 0xE0100..=0xE01EF => self.selectors.push((code - 0xE0100 + 16) as u8),
                0x202D | 0x202E => self.has_overrides = true,
                0x202A..=0x202C | 0x2066..=0x2069 => self.has_embeddings = true,
                0x200C..=0x200F | 0x061C if run.len() <= 2 && shapes_script => {}
                _ => {
                    self.spaces += 1;
                    self.splits_word |= run.len() > 1 || is_in_word;
                }
            }
        }
    }
}

pub fn invisible_characters(text: &str) -> Vec<Hidden> {
    let mut found = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        if content.is_ascii() || !content.contains(is_invisible) {
            continue;
        }
        let tally = Tally::of(content);
        let is_right_to_left = content.contains(|it| matches!(it, '\u{0590}'..='\u{08FF}'));
        let mut add = |what, payload: &str, is_stray| {
            found.push(Hidden {
                line,
                what,
                payload: payload.into(),
                is_stray,
            })
        };
        if !tally.tags.is_empty() {
            add("tag characters", &tally.tags, false);
        }
        if !tally.selectors.is_empty() {
            add(
                "variation selectors",
                &String::from_utf8_lossy(&tally.selectors),
                false,
            );
        }
        if tally.has_overrides || tally.has_embeddings && !is_right_to_left {
            add("direction controls", content.trim(), false);
        }
        if tally.spaces > 0 {
            add(
                "zero-width characters",
                content.trim(),
                !tally.splits_word && tally.spaces <= 3,
            );
        }
    }
    found
}

/// Base64 and hex that decode to sentences or commands. Hashes, keys and pictures do not.
pub fn encoded_blobs(text: &str) -> Vec<Hidden> {
    let mut found = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        if content.contains("data:image/") {
            continue;
        }
        let lower = content.to_lowercase();
        let is_announced = PROSE.hidden.decoding.any(|word| lower.contains(word));
        let shortest = if is_announced {
            MIN_ANNOUNCED_BLOB
        } else {
            MIN_BLOB
        };
        let runs = content.split(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it));
        for blob in runs.filter(|run| run.len() >= shortest) {
            let says_something =
                |payload: &String| blob.len() >= MIN_BLOB || prose::is_instruction(payload);
            if let Some(payload) = decoded_prose(blob).filter(says_something) {
                found.push(Hidden {
                    line,
                    what: "an encoded blob",
                    payload,
                    is_stray: false,
                });
            }
        }
    }
    found
}

fn decoded_prose(blob: &str) -> Option<String> {
    let whole = &blob[..blob.len() - usize::from(blob.len() % 4 == 1)];
    let bytes = hex::decode(blob)
        .ok()
        .or_else(|| STANDARD_NO_PAD.decode(whole).ok())?;
    let text = String::from_utf8(bytes).ok()?;
    let is_prose = text.matches(' ').count() >= 2
        && !text.starts_with(['{', '<'])
        && !text.contains(|letter: char| letter.is_control() && !letter.is_whitespace());
    is_prose.then_some(text)
}
