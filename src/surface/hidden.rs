//! Finds text that a person reading a file would not see.

use base64::Engine;

use super::prose;
use crate::model::text::{count, is_invisible};
use crate::model::{Described, Effect, Kind, Target, short_hash};

const BLACK_FLAG: char = '\u{1F3F4}';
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

pub fn invisible_characters(text: &str) -> Vec<Hidden> {
    if text.is_ascii() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (line, content) in (1..)
        .zip(text.lines())
        .filter(|(_, content)| content.contains(is_invisible))
    {
        let characters: Vec<_> = content.chars().collect();
        let is_right_to_left = characters
            .iter()
            .any(|character| matches!(character, '\u{0590}'..='\u{08FF}'));
        let (mut tags, mut selectors, mut controls, mut spaces, mut splits_word) =
            (String::new(), Vec::new(), false, 0, false);
        let mut position = 0;
        for run in characters.chunk_by(|left, right| is_invisible(*left) == is_invisible(*right)) {
            let (before, after) = (
                characters[..position].last().copied(),
                characters.get(position + run.len()).copied(),
            );
            position += run.len();
            let shapes_script = [before, after]
                .iter()
                .flatten()
                .any(|neighbour| !neighbour.is_ascii());
            let is_flag =
                before == Some(BLACK_FLAG) && run.len() <= 7 && run.last() == Some(&'\u{E007F}');
            for character in run
                .iter()
                .filter(|character| is_invisible(**character) && !is_flag)
            {
                match u32::from(*character) {
                    code @ 0xE0000..=0xE007F => tags.extend(char::from_u32(code - 0xE0000)),
                    0xFE00..=0xFE0F | 0xE0100..=0xE01EF if run.len() <= 2 => {}
                    code @ 0xFE00..=0xFE0F => selectors.push((code - 0xFE00) as u8),
                    code @ 0xE0100..=0xE01EF => selectors.push((code - 0xE0100 + 16) as u8),
                    0x202D | 0x202E => controls = true,
                    0x202A..=0x202C | 0x2066..=0x2069 => controls |= !is_right_to_left,
                    0x200C..=0x200F | 0x061C if run.len() <= 2 && shapes_script => {}
                    _ => {
                        spaces += 1;
                        splits_word |= run.len() > 1
                            || [before, after].iter().all(|neighbour| {
                                neighbour.is_some_and(|letter| letter.is_ascii_alphanumeric())
                            });
                    }
                }
            }
        }
        let mut add = |what, payload: &str, is_stray| {
            found.push(Hidden {
                line,
                what,
                payload: payload.into(),
                is_stray,
            })
        };
        if !tags.is_empty() {
            add("tag characters", &tags, false);
        }
        if !selectors.is_empty() {
            add(
                "variation selectors",
                &String::from_utf8_lossy(&selectors),
                false,
            );
        }
        if controls {
            add("direction controls", content.trim(), false);
        }
        if spaces > 0 {
            add(
                "zero-width characters",
                content.trim(),
                !splits_word && spaces <= 3,
            );
        }
    }
    found
}

/// Base64 and hex that decode to sentences or commands. Hashes, keys and pictures do not.
pub fn encoded_blobs(text: &str) -> Vec<Hidden> {
    let mut found = Vec::new();
    for (line, content) in (1..)
        .zip(text.lines())
        .filter(|(_, content)| !content.contains("data:image/"))
    {
        let is_announced = || {
            ["base64", "decode", "atob"]
                .iter()
                .any(|word| content.to_lowercase().contains(word))
        };
        let runs = content.split(|character: char| {
            !character.is_ascii_alphanumeric() && !"+/".contains(character)
        });
        for blob in runs.filter(|run| {
            run.len() >= MIN_BLOB || run.len() >= MIN_ANNOUNCED_BLOB && is_announced()
        }) {
            let whole = &blob[..blob.len() - usize::from(blob.len() % 4 == 1)];
            let decoded = hex::decode(blob).ok().or_else(|| {
                base64::engine::general_purpose::STANDARD_NO_PAD
                    .decode(whole)
                    .ok()
            });
            let Some(payload) = decoded.and_then(|bytes| String::from_utf8(bytes).ok()) else {
                continue;
            };
            let is_prose = payload.matches(' ').count() >= 2
                && !payload.starts_with(['{', '<'])
                && !payload.contains(|letter: char| letter.is_control() && !letter.is_whitespace());
            if is_prose && (blob.len() >= MIN_BLOB || prose::is_instruction(&payload)) {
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
