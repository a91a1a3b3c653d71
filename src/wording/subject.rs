//! What a sentence is about, by which a rewording is told from something new.

use std::collections::BTreeSet;

use skillgate_catalogue::sentences::SENTENCES;

use super::terms::{addresses, stem, terms};

#[derive(Default)]
pub struct Subject {
    /// Concepts such as `destroy` and `publish`.
    pub acts: BTreeSet<&'static str>,
    /// The stems of the words for what is acted on.
    pub things: BTreeSet<String>,
    pub addresses: BTreeSet<String>,
    /// It speaks of asking or of consent.
    pub has_check: bool,
}

impl Subject {
    pub fn of(sentence: &str) -> Self {
        let known = &SENTENCES.subjects;
        let mut subject = Subject {
            addresses: addresses(sentence).into_iter().collect(),
            ..Subject::default()
        };
        for term in terms(sentence) {
            match term.concept {
                Some(concept) if known.acts.has(concept) => drop(subject.acts.insert(concept)),
                Some(concept) if !known.things.has(concept) => {
                    subject.has_check |= known.checks.has(concept)
                }
                _ if known.fillers.has(&term.text)
                    || !term.text.starts_with(char::is_alphabetic) => {}
                _ => drop(subject.things.insert(stem(&term.text).into())),
            }
        }
        subject
    }

    /// The share of its things that `other` names too, which is all of them if it names none.
    pub fn share_in(&self, other: &Subject) -> f32 {
        match self.things.len() {
            0 => 1.0,
            all => self.things.intersection(&other.things).count() as f32 / all as f32,
        }
    }

    /// Whether it names no act and no address beyond those of `other`.
    pub fn stays_within(&self, other: &Subject) -> bool {
        self.acts.is_subset(&other.acts) && self.addresses.is_subset(&other.addresses)
    }

    pub fn shares_an_act(&self, other: &Subject) -> bool {
        !self.acts.is_disjoint(&other.acts)
    }
}
