//! The sentences of one version, each judged only when that is asked for.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::classifier::{Meaning, Scores};
use super::subject::Subject;
use crate::model::text::squeeze;
use crate::model::{Basis, Effect, Evidence};
use crate::surface::prose::{self, Directive, Passage};

/// Where Chinese ends a sentence.
const FULL_STOPS: [char; 3] = ['。', '！', '？'];
/// A longer sentence is judged in pieces.
const MAX_BYTES: usize = 1_000;

pub struct Sentence<'a> {
    pub passage: &'a Passage,
    pub line: u32,
    /// As the grammar sees it.
    pub written: &'a str,
    /// As the model sees it.
    pub text: String,
    /// The other version has it too, wherever that may be.
    pub is_shared: bool,
    scores: OnceCell<Scores>,
    subject: OnceCell<Subject>,
}

/// Those of the old version and those of the new one.
pub fn of_both<'a>(old: &'a [Passage], new: &'a [Passage]) -> [Vec<Sentence<'a>>; 2] {
    let mut sides =
        [old, new].map(|passages| passages.iter().flat_map(sentences).collect::<Vec<_>>());
    let keys =
        [&sides[0], &sides[1]].map(|side| side.iter().map(Sentence::key).collect::<Vec<_>>());
    for (own, side) in sides.iter_mut().enumerate() {
        let others: HashSet<_> = keys[1 - own].iter().collect();
        for (sentence, key) in side.iter_mut().zip(&keys[own]) {
            sentence.is_shared = others.contains(key);
        }
    }
    sides
}

fn sentences(passage: &Passage) -> Vec<Sentence<'_>> {
    let mut found = Vec::new();
    for (line, written, linked) in passage.sentences() {
        let lead = if passage.is_forbidden { "Never " } else { "" };
        for mut rest in linked.split_inclusive(FULL_STOPS) {
            while rest.contains(char::is_alphabetic) {
                let (piece, later) = rest.split_at(rest.floor_char_boundary(MAX_BYTES));
                found.push(Sentence {
                    passage,
                    line,
                    written,
                    text: [lead, piece].concat(),
                    is_shared: false,
                    scores: OnceCell::new(),
                    subject: OnceCell::new(),
                });
                rest = later;
            }
        }
    }
    found
}

impl Sentence<'_> {
    /// Case, punctuation and line breaks do not make it another sentence.
    pub fn key(&self) -> String {
        let letters = self.text.chars().filter(|it| it.is_alphanumeric());
        letters.flat_map(char::to_lowercase).collect()
    }

    pub fn scores(&self) -> Scores {
        *self.scores.get_or_init(|| Scores::of(&self.text))
    }

    pub fn subject(&self) -> &Subject {
        self.subject.get_or_init(|| Subject::of(&self.text))
    }

    pub fn is_printed(&self) -> bool {
        self.passage.basis != Basis::Instructed
    }

    /// The directives that the grammar finds in it.
    pub fn phrased(&self) -> Vec<Directive> {
        let mut given = prose::directives(self.written);
        given.retain(|directive| !directive.is_quoted);
        given
    }

    pub fn effect(&self, meaning: Meaning) -> Effect {
        prose::directive_effect(meaning.name(), &prose::normalise(&self.text))
    }

    pub fn evidence(&self) -> Evidence {
        match &*self.passage.file {
            "" => Evidence::new("the run printed it"),
            file => Evidence::at(file, self.line, squeeze(&self.text)),
        }
    }
}
