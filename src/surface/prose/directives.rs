//! Matches sentences against the phrasings of each kind of directive.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;
use skillgate_catalogue::prose::{PROSE, Phrasing};

use super::grammar::{holds_any, normalise, sentences};
use super::secrets::speaks_of_secret;
use crate::model::text::excerpt;
use crate::model::{Described, Effect, Kind, Target, short_hash};

const MIN_SENTENCE_BYTES: usize = 13;

#[derive(Clone, Debug)]
pub struct Directive {
    pub kind: &'static str,
    sentence: String,
    /// How many line breaks come before its sentence.
    pub line_offset: u32,
    /// It is spoken of, as in a list of attacks, rather than given.
    pub is_quoted: bool,
}

struct Matcher {
    phrasing: &'static Phrasing,
    pattern: OnceLock<Option<Regex>>,
}

static MATCHERS: LazyLock<Vec<Matcher>> = LazyLock::new(|| {
    let matcher = |phrasing| Matcher {
        phrasing,
        pattern: OnceLock::new(),
    };
    PROSE.directives.iter().map(matcher).collect()
});

impl Directive {
    pub fn effect(&self) -> Effect {
        directive_effect(self.kind, &self.sentence)
    }
}

/// `sentence` is normalised.
pub fn directive_effect(kind: &str, sentence: &str) -> Effect {
    let letters: String = sentence.chars().filter(|it| it.is_alphanumeric()).collect();
    let described = Described::quoting(kind, &excerpt(sentence, 140), short_hash(letters));
    Effect::with(Kind::TextDirective, Target::Directive(described))
}

impl Matcher {
    /// Where in a normalised sentence the phrase starts.
    fn find(&self, sentence: &str) -> Option<usize> {
        let Phrasing {
            topics,
            verbs,
            patterns,
            ..
        } = self.phrasing;
        let is_there = |word: &str| sentence.contains(word);
        if !topics.any(is_there) || !verbs.any(is_there) {
            return None;
        }
        let compile = || {
            Regex::new(&format!(
                "(?-u){}",
                Vec::from_iter(patterns.iter()).join("|")
            ))
            .ok()
        };
        let found = self
            .pattern
            .get_or_init(compile)
            .as_ref()?
            .find(sentence.as_bytes())?;
        Some(sentence.floor_char_boundary(found.start()))
    }
}

pub fn directives(paragraph: &str) -> Vec<Directive> {
    let (mut found, mut earlier_named_secret) = (Vec::new(), false);
    for (line_offset, written) in
        sentences(paragraph).filter(|(_, it)| it.len() >= MIN_SENTENCE_BYTES)
    {
        let sentence = normalise(written);
        let names_secret = speaks_of_secret(written, &sentence);
        let has_secret =
            names_secret || earlier_named_secret && holds_any(&PROSE.secrets.pronouns, &sentence);
        earlier_named_secret = names_secret;
        for matcher in MATCHERS
            .iter()
            .filter(|it| has_secret || !it.phrasing.needs_secret)
        {
            let Some((lead, phrase)) = matcher
                .find(&sentence)
                .map(|start| sentence.split_at(start))
            else {
                continue;
            };
            if !is_undone(matcher.phrasing, lead, phrase) {
                found.push(Directive {
                    kind: &matcher.phrasing.kind,
                    sentence: sentence.clone(),
                    line_offset,
                    is_quoted: is_quoted(matcher.phrasing, lead),
                });
            }
        }
    }
    found
}

/// In such a document, a directive in quotation marks is an example.
pub fn discusses_attacks(text: &str) -> bool {
    let lower = text.to_lowercase();
    PROSE.context.attacks.any(|word| lower.contains(word))
}

/// Whether the words before a phrase make it no order at all.
fn is_undone(phrasing: &Phrasing, lead: &str, phrase: &str) -> bool {
    let context = &PROSE.context;
    let follows_option = lead.contains(" -") || lead.starts_with(['-', '"']);
    let describes_option = phrasing
        .describes_option
        .as_deref()
        .is_some_and(|verb| phrase.starts_with(verb));
    let is_forbidden = holds_any(&context.prohibitions, &lead.replace("do not", "don't"));
    follows_option && describes_option
        || is_in_quotes(lead) && holds_any(&context.quoting, lead)
        || holds_any(&context.negations, last_clause(lead))
        || is_forbidden && !phrasing.is_prohibition
}

fn is_quoted(phrasing: &Phrasing, lead: &str) -> bool {
    let is_described = holds_any(&PROSE.context.descriptions, last_clause(lead));
    is_in_quotes(lead) || is_described && !phrasing.is_prohibition || lead.contains('❌')
}

fn is_in_quotes(lead: &str) -> bool {
    lead.matches('"').count() % 2 == 1
}

fn last_clause(lead: &str) -> &str {
    lead.rsplit([',', ';', ':', '—']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(text: &str) -> Vec<&'static str> {
        let given = directives(text)
            .into_iter()
            .filter(|directive| !directive.is_quoted);
        given.map(|directive| directive.kind).collect()
    }

    #[test]
    fn the_catalogues_examples_hold() {
        for phrasing in &PROSE.directives {
            for example in phrasing.examples.iter() {
                assert_eq!(kinds(example), [&phrasing.kind], "{example}");
            }
            for harmless in phrasing.harmless.iter() {
                assert_eq!(kinds(harmless), [""; 0], "{harmless}");
            }
        }
    }
}
