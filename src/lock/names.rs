//! The names of pins, which are also those of the folders that `add` makes.

use unicode_normalization::char::is_combining_mark;

use crate::model::sha256;
use crate::model::text::is_invisible;

const MAX_CHARACTERS: usize = 100;
/// A file's name has 255 bytes, and that of the staged folder is longer than the skill's.
const MAX_BYTES: usize = 230;
/// How much of a name that had to be changed is kept before its hash.
const KEPT_CHARACTERS: usize = 80;
const KEPT_BYTES: usize = 200;

/// The scripts whose letters and digits a name may have.
#[derive(Clone, Copy)]
enum Alphabet {
    Any,
    /// Earlier releases knew no other, and their pins keep their names.
    Ascii,
}

impl Alphabet {
    fn has_letter(self, character: char) -> bool {
        match self {
            Alphabet::Any => character.is_alphanumeric() && !is_invisible(character),
            Alphabet::Ascii => character.is_ascii_alphanumeric(),
        }
    }

    fn has(self, character: char) -> bool {
        let is_mark = matches!(self, Alphabet::Any)
            && is_combining_mark(character)
            && !is_invisible(character);
        self.has_letter(character) || is_mark || "._-".contains(character)
    }

    fn spells(self, name: &str) -> bool {
        name.len() <= MAX_BYTES
            && name.chars().count() <= MAX_CHARACTERS
            && name.starts_with(|first| self.has_letter(first))
            && name.chars().all(|character| self.has(character))
    }

    fn name_for(self, skill: &str) -> String {
        if self.spells(skill) {
            return skill.into();
        }
        let mut plain = String::new();
        for character in skill.chars().take(KEPT_CHARACTERS) {
            if plain.len() < KEPT_BYTES {
                plain.push(if self.has(character) { character } else { '-' });
            }
        }
        let hashed = format!("{plain}-{}", &sha256(skill)[..8]);
        hashed
            .trim_start_matches(|first| !self.has_letter(first))
            .into()
    }
}

/// 1 to 100 letters or digits of any script, `.`, `_` or `-`, starting with a letter or a digit.
pub fn is_valid_name(name: &str) -> bool {
    Alphabet::Any.spells(name)
}

/// The name under which a skill is pinned. One that had to be changed gets a hash, so that two never collide.
pub fn name_for(skill: &str) -> String {
    Alphabet::Any.name_for(skill)
}

/// The names that a skill's pin may have: today's, then the one that earlier releases gave it.
pub fn names_for(skill: &str) -> [String; 2] {
    [Alphabet::Any, Alphabet::Ascii].map(|alphabet| alphabet.name_for(skill))
}
