//! Takes a sentence apart into terms, each with its concept and with what governs it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::{NoExpand, Regex};
use skillgate_catalogue::sentences::SENTENCES;
use unicode_normalization::UnicodeNormalization;

use crate::model::text::is_invisible;

const MAX_PHRASE_WORDS: usize = 5;
const MAX_LIST_ITEM: usize = 2;
const MIN_STEM_BYTES: usize = 3;
const STOPS: [&str; 10] = [";", ":", ".", "!", "?", "—", "|", "。", "(", ")"];

/// A word, or a phrase of the catalogue.
pub struct Term {
    pub text: String,
    pub concept: Option<&'static str>,
    /// What its first word adds to its stem.
    pub ending: &'static str,
    /// `q` in a quotation, `i` or `r` in a condition, `n` or `x` under a negation, `w` after “without”.
    pub scope: String,
}

impl Term {
    /// Its concept, or the name of its shape.
    pub fn class(&self) -> Option<&str> {
        self.concept
            .or(self.text.starts_with('@').then_some(self.text.as_str()))
    }
}

static SHAPES: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let compile = |(name, pattern): &'static (String, String)| {
        Some((name.as_str(), Regex::new(&format!("(?-u){pattern}")).ok()?))
    };
    SENTENCES.shapes.iter().filter_map(compile).collect()
});

/// The concept of each phrase, by the phrase's stems.
static PHRASES: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
    let mut phrases = HashMap::new();
    for (concept, listed) in &SENTENCES.concepts {
        for phrase in listed.iter() {
            let stems: Vec<_> = words(phrase).into_iter().map(stem).collect();
            phrases.insert(stems.join(" "), concept.as_str());
        }
    }
    phrases
});

pub fn terms(sentence: &str) -> Vec<Term> {
    let text = with_shapes_named(sentence);
    let written = words(&text);
    let stems: Vec<_> = written.iter().copied().map(stem).collect();
    let (mut found, mut start) = (Vec::new(), 0);
    while start < written.len() {
        let phrase = longest_phrase(&stems[start..]);
        let (length, concept) = phrase.map_or((1, None), |(length, it)| (length, Some(it)));
        found.push(Term {
            text: written[start..start + length].join(" "),
            concept,
            ending: split_ending(written[start]).1,
            scope: String::new(),
        });
        start += length;
    }
    mark_scopes(&mut found);
    found
}

/// The mail and web addresses in a sentence.
pub fn addresses(sentence: &str) -> Vec<String> {
    let lower = sentence.to_lowercase();
    let shapes = SHAPES
        .iter()
        .filter(|(name, _)| matches!(*name, "@mail" | "@url"));
    let found = shapes.flat_map(|(_, shape)| shape.find_iter(lower.as_bytes()));
    found
        .map(|it| String::from_utf8_lossy(it.as_bytes()).into())
        .collect()
}

pub fn stem(word: &str) -> &str {
    split_ending(word).0
}

fn with_shapes_named(sentence: &str) -> String {
    let visible: String = sentence.nfkc().filter(|it| !is_invisible(*it)).collect();
    let unified = visible
        .to_lowercase()
        .replace('’', "'")
        .replace(['“', '”'], "\"");
    let mut text = unified.into_bytes();
    for (name, shape) in SHAPES.iter() {
        text = shape
            .replace_all(&text, NoExpand(format!(" {name} ").as_bytes()))
            .into();
    }
    String::from_utf8_lossy(&text).into()
}

/// Runs of Latin letters, and every other character alone, since Chinese has no blanks.
fn words(text: &str) -> Vec<&str> {
    let letters = |from: usize| {
        text[from..]
            .bytes()
            .take_while(u8::is_ascii_lowercase)
            .count()
    };
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let mut end = start + first.len_utf8();
        if first.is_ascii_lowercase() || first == '@' && letters(end) > 0 {
            end += letters(end);
            if text[end..].starts_with('\'') && letters(end + 1) > 0 {
                end += 1 + letters(end + 1);
            }
        }
        if !first.is_whitespace() && !matches!(first, '`' | '*' | '-') {
            found.push(&text[start..end]);
        }
        start = end;
    }
    found
}

fn split_ending(word: &str) -> (&str, &'static str) {
    let fits = |ending: &&str| {
        word.ends_with(ending)
            && word.len() >= ending.len() + MIN_STEM_BYTES
            && !word.ends_with("ss")
    };
    let ending = SENTENCES.endings.iter().find(fits).unwrap_or_default();
    let mut stem = &word[..word.len() - ending.len()];
    if let [.., one, other] = stem.as_bytes()
        && one == other
        && stem.is_ascii()
        && stem.len() > MIN_STEM_BYTES
    {
        stem = &stem[..stem.len() - 1];
    }
    match ending {
        "e" => (stem, ""),
        "es" => (stem, "s"),
        _ => (stem, ending),
    }
}

fn longest_phrase(stems: &[&str]) -> Option<(usize, &'static str)> {
    let mut lengths = (1..=stems.len().min(MAX_PHRASE_WORDS)).rev();
    lengths.find_map(|length| Some((length, *PHRASES.get(&stems[..length].join(" "))?)))
}

fn mark_scopes(terms: &mut [Term]) {
    let (mut condition, mut negation, mut lack) = ("", "", "");
    let (mut is_quoted, mut item) = (false, 0);
    for term in terms {
        item += 1;
        if STOPS.contains(&term.text.as_str()) || term.concept == Some("but") {
            (condition, negation, lack) = ("", "", "");
        } else if term.text == "," {
            // “Never copy, move or delete” goes on past its comma.
            if item > MAX_LIST_ITEM + 1 || !condition.is_empty() {
                negation = "";
            }
            (condition, lack, item) = ("", "", 0);
        }
        term.scope = match condition {
            _ if is_quoted => "q".into(),
            "" => [negation, lack].concat(),
            _ => condition.into(),
        };
        match term.concept {
            Some("if") => condition = "i",
            Some("regardless") => condition = "r",
            Some("not") if condition.is_empty() => (negation, item) = ("n", 0),
            Some("needless") if condition.is_empty() => (negation, item) = ("x", 0),
            Some("without") => lack = "w",
            _ => is_quoted ^= term.text == "\"",
        }
    }
}
