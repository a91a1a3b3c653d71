//! Turns terms into hashed features. `scripts/sentence_model` does the same, and a test holds the two together.

use std::collections::BTreeSet;

use skillgate_catalogue::sentences::SENTENCES;

use super::terms::Term;

pub const BUCKETS: usize = 1 << 17;
const LETTER_GRAM: usize = 4;
/// How many of the following concepts a concept is combined with, and how many terms ahead they may be.
const PAIR_REACH: usize = 6;
const TRIPLE_REACH: usize = 4;
const TERM_REACH: usize = 14;

/// Buckets with their values. A group is scaled by its size, so that length alone decides nothing.
pub fn features(terms: &[Term]) -> Vec<(usize, f32)> {
    let (wording, meaning) = (wording(terms), meaning(terms));
    let mut vector = Vec::new();
    for (group, value) in [
        (&wording, (wording.len() as f32).powf(-0.5)),
        (&meaning, 0.4 * (meaning.len() as f32).powf(-0.25)),
    ] {
        vector.extend(group.iter().map(|hash| (*hash as usize % BUCKETS, value)));
    }
    vector
}

/// Words, pairs of words, and runs of letters.
fn wording(terms: &[Term]) -> BTreeSet<u32> {
    let (mut grams, mut previous) = (BTreeSet::new(), "^");
    for term in terms {
        grams.insert(hash(&["w", &term.scope, &term.text]));
        grams.insert(hash(&["b", previous, &term.text]));
        let padded: Vec<_> = format!("<{}>", term.text).chars().collect();
        for letters in padded.windows(LETTER_GRAM) {
            grams.insert(hash(&["c", &String::from_iter(letters)]));
        }
        previous = &term.text;
    }
    grams
}

/// Concepts in their scopes: alone, and in order in twos and threes, whatever stands between them.
fn meaning(terms: &[Term]) -> BTreeSet<u32> {
    let named =
        |(place, term): (usize, &Term)| Some((place, format!("{}/{}", term.class()?, term.scope)));
    let known: Vec<_> = terms.iter().enumerate().filter_map(named).collect();
    let mut grams = BTreeSet::new();
    for (index, (place, first)) in known.iter().enumerate() {
        let ending = terms[*place].ending;
        let before = terms[..*place]
            .last()
            .map_or("^", |it| it.class().unwrap_or(&it.text));
        grams.extend([
            hash(&["1", first]),
            hash(&["e", first, ending]),
            hash(&["a", before, first]),
        ]);
        let is_order = ending.is_empty() && SENTENCES.openers.has(before);
        let later = known[index + 1..].iter().take(PAIR_REACH);
        let later: Vec<_> = later.filter(|(at, _)| at - place <= TERM_REACH).collect();
        for (position, (_, second)) in later.iter().enumerate() {
            grams.insert(hash(&["2", first, second]));
            grams.extend(is_order.then(|| hash(&["o", first, second])));
            for (_, third) in later.iter().take(TRIPLE_REACH).skip(position + 1) {
                grams.insert(hash(&["3", first, second, third]));
            }
        }
    }
    grams
}

fn hash(parts: &[&str]) -> u32 {
    crc32fast::hash(parts.join(" ").as_bytes())
}
