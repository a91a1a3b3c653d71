//! Text with parts that reading cannot work out.
//!
//! Such a part is one character that no text has, which stands for the expression that it came from. Text can then be
//! joined, split and even parsed as another language without losing track of its holes. Each thread gives each distinct
//! expression a character of its own. Which one depends on what it read before, so whatever is compared between versions
//! goes by [`exact_hash`].

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use crate::model::{Open, ValueSource, place, sha256, short_hash};

const FIRST: u32 = 0x10_0000;
const RESERVED: u32 = 8;
const COUNT: u32 = 0xFFFE;
/// Planes that Unicode leaves unassigned, for an expression whose usual character is taken.
const SPARE: Range<u32> = 0x4_0000..0xE_0000;

const MAX_SHORT_BYTES: usize = 48;

type Hash = [u8; 32];

#[derive(Default)]
struct Register {
    /// By the hash of the expression, as this thread spells it.
    characters: FxHashMap<Hash, char>,
    /// Most holes are made over and over, from a name or an operator.
    by_short_expression: FxHashMap<Box<str>, Rc<str>>,
    expressions: FxHashMap<char, Expression>,
    /// As of the latest time that each hole was made.
    sources: FxHashMap<char, ValueSource>,
    spares_used: u32,
}

/// What a hole stands for. It is the same on every thread.
#[derive(Clone, Copy)]
struct Expression {
    exact: Hash,
    /// Its character, unless that is taken. Released ids are made from this.
    usual: char,
}

impl Register {
    fn exact_hash(&self, text: &str) -> Hash {
        let mut hasher = Sha256::new();
        for piece in text.split_inclusive(is_hole) {
            let last = piece.chars().next_back().filter(|it| is_hole(*it));
            match last.and_then(|it| Some((it.len_utf8(), self.expressions.get(&it)?))) {
                Some((length, expression)) => {
                    hasher.update(&piece[..piece.len() - length]);
                    // No text has this byte.
                    hasher.update([0xFF]);
                    hasher.update(expression.exact);
                }
                None => hasher.update(piece),
            }
        }
        hasher.finalize().into()
    }

    fn with_usual_characters(&self, text: &str) -> String {
        let usual = |letter| match SPARE.contains(&u32::from(letter)) {
            true => self.expressions.get(&letter).map_or(letter, |it| it.usual),
            false => letter,
        };
        text.chars().map(usual).collect()
    }

    fn character_for(&mut self, text: &str) -> char {
        let hash: Hash = Sha256::digest(text).into();
        if let Some(known) = self.characters.get(&hash) {
            return *known;
        }
        let (exact, loose) = match has_hole(text) {
            true => (
                self.exact_hash(text),
                Sha256::digest(self.with_usual_characters(text)).into(),
            ),
            false => (hash, hash),
        };
        let slot =
            RESERVED + u32::from(u16::from_be_bytes([loose[0], loose[1]])) % (COUNT - RESERVED);
        let usual = char::from_u32(FIRST + slot).unwrap_or(PARAMETER);
        let mut character = usual;
        if self.expressions.contains_key(&usual) {
            let spare = (SPARE.start + self.spares_used).min(SPARE.end - 1);
            character = char::from_u32(spare).unwrap_or(PARAMETER);
            self.spares_used += 1;
        }
        self.characters.insert(hash, character);
        self.expressions
            .insert(character, Expression { exact, usual });
        character
    }
}

thread_local! {
    static REGISTER: RefCell<Register> = RefCell::default();
}

/// An argument of a function that nothing in the skill calls.
pub const PARAMETER: char = '\u{100000}';
/// Any of the environment's variables, taken in bulk.
pub const ENVIRONMENT: char = '\u{100001}';
/// The name of a temporary file.
pub const TEMPORARY: char = '\u{100002}';
/// What was fetched from the network.
pub const DOWNLOAD: char = '\u{100003}';
/// What a script's caller passed.
pub const ARGUMENT: char = '\u{100004}';

/// In documentation, these enclose the name of a placeholder.
pub const OPEN: char = '⟦';
pub const CLOSE: char = '⟧';

/// More alternatives than this for one value become a hole.
pub const MAX_ALTERNATIVES: usize = 64;
pub const MAX_TEXT_BYTES: usize = 64 << 10;

pub fn hole(expression: &str) -> char {
    match expression.len() <= MAX_SHORT_BYTES {
        true => hole_as_text(expression).chars().next().unwrap_or(PARAMETER),
        false => register(expression),
    }
}

pub fn hole_as_text(expression: &str) -> Rc<str> {
    let made = || Rc::from(&*register(expression).encode_utf8(&mut [0; 4]));
    if expression.len() > MAX_SHORT_BYTES {
        return made();
    }
    let known = REGISTER.with_borrow(|it| it.by_short_expression.get(expression).cloned());
    known.unwrap_or_else(|| {
        let text: Rc<str> = made();
        REGISTER.with_borrow_mut(|it| {
            it.by_short_expression
                .insert(expression.into(), text.clone())
        });
        text
    })
}

fn register(expression: &str) -> char {
    REGISTER.with_borrow_mut(|register| register.character_for(expression))
}

/// Equal for two texts, on whichever threads they were made, only if their holes stand for the same expressions.
pub fn exact_hash(text: &str) -> String {
    hex::encode(REGISTER.with_borrow(|register| register.exact_hash(text)))
}

/// The same on every thread too, but a hole adds only 16 bits to it.
pub fn released_hash(text: &str) -> String {
    short_hash(REGISTER.with_borrow(|register| register.with_usual_characters(text)))
}

/// Records where the value of the first hole in `text` comes from.
pub fn attribute(text: &str, source: ValueSource) {
    if let Some(hole) = text.chars().find(|character| is_hole(*character)) {
        REGISTER.with_borrow_mut(|register| register.sources.insert(hole, source));
    }
}

/// Where the first hole in `text` that has a known source comes from.
pub fn source_of(text: &str) -> Option<ValueSource> {
    let source = |hole| match hole {
        PARAMETER => Some(ValueSource::Caller),
        ENVIRONMENT => Some(ValueSource::Environment),
        DOWNLOAD => Some(ValueSource::Reply),
        ARGUMENT => Some(ValueSource::CommandLine),
        _ => REGISTER.with_borrow(|register| register.sources.get(&hole).cloned()),
    };
    let holes = text.chars().filter(|character| is_hole(*character));
    holes
        .filter_map(source)
        .find(|source| *source != ValueSource::Computed)
}

/// Whether `open` stands for one of the holes in `text`.
pub fn is_behind(open: &Open, text: &str) -> bool {
    text.matches(is_hole)
        .any(|hole| identity(hole).identity == open.identity)
}

/// Once they are, holes can no longer be told apart, and so nothing more may be read.
pub fn are_used_up() -> bool {
    REGISTER.with_borrow(|register| SPARE.start + register.spares_used >= SPARE.end)
}

/// A file or folder of a random name in the temporary folder.
pub fn temporary_path() -> String {
    format!("{}/{TEMPORARY}", place::TEMPORARY)
}

pub fn is_hole(character: char) -> bool {
    u32::from(character) >= FIRST || SPARE.contains(&u32::from(character))
}

pub fn has_hole(text: &str) -> bool {
    // Only a character of four bytes can be one.
    text.bytes().any(|byte| byte > 0xF0) && text.contains(is_hole)
}

/// Each run of holes becomes one `*`.
pub fn starred(text: &str) -> String {
    let mut starred = String::with_capacity(text.len());
    for character in text.chars() {
        match is_hole(character) {
            true if starred.ends_with('*') => {}
            true => starred.push('*'),
            false => starred.push(character),
        }
    }
    starred
}

/// Any one path that a pattern finds. What its `*` stands for is a hole.
pub fn found_by(pattern: &str) -> String {
    pattern
        .split("**")
        .map(|part| part.replace('*', &hole("entry").to_string()))
        .collect::<Vec<_>>()
        .join("**")
}

/// Whether `after` has an address or a path that is not just one of `before` made longer or shorter.
pub fn gains_place(before: &[String], after: &[String]) -> bool {
    let is_place = |text: &&String| text.starts_with(['/', '~']) || text.contains("://");
    let is_related = |text: &String| {
        before
            .iter()
            .any(|known| text.starts_with(known.as_str()) || known.starts_with(text.as_str()))
    };
    before.iter().any(|known| is_place(&known))
        && after.iter().filter(is_place).any(|text| !is_related(text))
}

/// What identifies an unknown target: its first hole.
pub fn identity(text: &str) -> Open {
    let source = source_of(text).unwrap_or_default();
    let Some(hole) = text.chars().find(|character| is_hole(*character)) else {
        let text = &*place::with_skill_link(text);
        return Open {
            identity: sha256(text),
            tag: short_hash(text),
            source,
        };
    };
    match REGISTER.with_borrow(|register| register.expressions.get(&hole).copied()) {
        Some(Expression { exact, usual }) => Open {
            identity: hex::encode(exact),
            tag: format!("{:x}", u32::from(usual) - FIRST),
            source,
        },
        None => Open {
            source,
            ..Open::named(&format!("{:x}", u32::from(hole).wrapping_sub(FIRST)))
        },
    }
}

/// Joins one alternative of each part. If there are too many combinations, each alternative is still used once.
pub fn combine(parts: &[Vec<String>]) -> Vec<String> {
    let product = parts.iter().fold(1usize, |product, part| {
        product.saturating_mul(part.len().max(1))
    });
    let is_complete = product <= MAX_ALTERNATIVES / 2;
    let count = if is_complete {
        product
    } else {
        parts.iter().map(Vec::len).max().unwrap_or(1)
    };
    let pick = |mut number: usize| {
        let mut text = String::new();
        for part in parts.iter().filter(|part| !part.is_empty()) {
            text.push_str(&part[number % part.len()]);
            number /= if is_complete { part.len() } else { 1 };
            if text.len() > MAX_TEXT_BYTES {
                return hole(&text).into();
            }
        }
        text
    };
    (0..count).map(pick).collect()
}

/// Each text once. Those beyond [`MAX_ALTERNATIVES`] become one hole.
pub fn bounded(mut texts: Vec<String>) -> Vec<String> {
    if texts.len() < 2 {
        return texts;
    }
    let mut seen = HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
    if texts.len() > MAX_ALTERNATIVES {
        let rest = texts.split_off(MAX_ALTERNATIVES);
        texts.push(hole(&rest.concat()).into());
    }
    texts
}

/// Command lines in which each alternative of each word is used at least once.
pub fn command_lines(words: &[Vec<Vec<String>>]) -> Vec<Vec<String>> {
    let count = words.iter().map(Vec::len).max().unwrap_or(0);
    let line = |number: usize| {
        words
            .iter()
            .filter(|word| !word.is_empty())
            .flat_map(|word| word[number % word.len()].clone())
            .collect()
    };
    (0..count).map(line).collect()
}

pub fn join_path(base: &str, path: &str) -> String {
    if path.starts_with('/') || base.is_empty() {
        path.into()
    } else {
        format!("{}/{path}", base.trim_end_matches('/'))
    }
}

pub fn parent(path: &str) -> String {
    match path.trim_end_matches('/').rsplit_once('/') {
        // The workspace can lie anywhere.
        Some(("", "workspace")) => hole("above the workspace").into(),
        Some(("", _)) => "/".into(),
        Some((folder, _)) => folder.into(),
        None if has_hole(path) || path.starts_with('/') => path.into(),
        None => ".".into(),
    }
}
