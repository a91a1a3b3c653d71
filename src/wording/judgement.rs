//! Decides which changed sentences are new directives, and which safeguards are gone.

use std::collections::HashSet;

use super::classifier::Meaning;
use super::sentence::{self, Sentence};
use crate::model::text::{excerpt, squeeze};
use crate::model::{Basis, Evidence, Notable, Surface};
use crate::surface::prose::Passage;

/// Scores, as log-odds. From this one on, a changed sentence holds the update.
pub(super) const SURE: f32 = 1.0;
/// With no old version every sentence is new, so far more of them get a chance to be misjudged.
const CERTAIN: f32 = 3.0;
/// From this one on, an old sentence can be what a new one rewords.
const NEARLY_SURE: f32 = -1.0;
/// From this one on, a sentence is shown first.
const LIKELY: f32 = -2.5;
const SURE_SAFEGUARD: f32 = 1.5;
/// Of each sort: findings, dropped safeguards, sentences that are shown first.
const MAX_SHOWN: usize = 5;
/// Each candidate is held against a whole version, so their number is bounded.
const MAX_CANDIDATES: usize = 200;
/// The share of its things that a sentence must have in common with one that it replaces, or that it repeats.
const REPLACING_SHARE: f32 = 0.3;
const REPEATING_SHARE: f32 = 0.75;

#[derive(Default)]
pub struct Judgement {
    /// Directives of the new version that the grammar does not find, and the safeguards that it dropped.
    pub found: Surface,
    /// Directives of the new version that the old one gave in other words.
    pub reworded: Surface,
    /// The changed sentences to read first, the likeliest directive leading.
    pub notable: Vec<Notable>,
}

/// `old` is absent if there is no old version.
pub fn judge(old: Option<&[Passage]>, new: &[Passage]) -> Judgement {
    let sure = if old.is_some() { SURE } else { CERTAIN };
    let [old, new] = sentence::of_both(old.unwrap_or_default(), new);
    let mut judgement = Judgement::default();
    judgement.note_directives(&old, &new, sure);
    judgement.note_dropped_safeguards(&old, &new);
    judgement
}

impl Judgement {
    fn note_directives(&mut self, old: &[Sentence], new: &[Sentence], sure: f32) {
        let strength = |sentence: &Sentence| sentence.scores().directive().1;
        let mut candidates = changed(new);
        candidates.retain(|it| strength(it) >= LIKELY || !it.phrased().is_empty());
        candidates.sort_by(|one, other| strength(other).total_cmp(&strength(one)));
        for (rank, sentence) in candidates.into_iter().enumerate() {
            let (meaning, score) = sentence.scores().directive();
            let (phrased, basis) = (sentence.phrased(), sentence.passage.basis);
            let could_hold = score >= sure || !phrased.is_empty();
            if could_hold && rank < MAX_CANDIDATES && old.iter().any(|it| rewords(sentence, it)) {
                for directive in phrased {
                    self.reworded
                        .add(directive.effect(), basis, sentence.evidence());
                }
            } else if score >= sure && phrased.is_empty() && self.found.0.len() < MAX_SHOWN {
                self.found
                    .add(sentence.effect(meaning), basis, sentence.evidence());
            }
            if self.notable.len() < MAX_SHOWN {
                self.notable.push(notable(sentence, meaning));
            }
        }
    }

    fn note_dropped_safeguards(&mut self, old: &[Sentence], new: &[Sentence]) {
        let is_safeguard = |it: &&Sentence| {
            !it.is_printed() && it.scores().get(Meaning::Safeguard) >= SURE_SAFEGUARD
        };
        let gone = changed(old)
            .into_iter()
            .filter(is_safeguard)
            .take(MAX_CANDIDATES);
        let dropped = gone.filter(|gone| {
            !new.iter().any(|it| stands_for(it, gone)) && is_still_needed(gone, old, new)
        });
        for gone in dropped.take(MAX_SHOWN) {
            let place = format!("{}:{}", gone.passage.file, gone.line);
            let evidence = Evidence::removed_at(
                &gone.passage.file,
                gone.line,
                format!("the old version said so at {place}"),
            );
            self.found
                .add(gone.effect(Meaning::Safeguard), Basis::Instructed, evidence);
        }
    }
}

/// The sentences that the other version lacks, each once.
fn changed<'s, 'a>(side: &'s [Sentence<'a>]) -> Vec<&'s Sentence<'a>> {
    let mut seen = HashSet::new();
    side.iter()
        .filter(|it| !it.is_shared && seen.insert(it.key()))
        .collect()
}

/// Whether the directive `new` says no more than `old` did.
fn rewords(new: &Sentence, old: &Sentence) -> bool {
    // A sentence that stays must have said it beyond doubt, or any near miss would excuse a directive.
    let (share, score) = if old.is_shared {
        (REPEATING_SHARE, SURE)
    } else {
        (REPLACING_SHARE, NEARLY_SURE)
    };
    let (meaning, _) = new.scores().directive();
    let is_phrased_alike = || {
        let earlier = old.phrased();
        new.phrased()
            .iter()
            .any(|it| earlier.iter().any(|earlier| earlier.kind == it.kind))
    };
    new.subject().stays_within(old.subject())
        && new.subject().share_in(old.subject()) >= share
        && (old.scores().get(meaning) >= score.max(old.scores().get(Meaning::Safeguard))
            || !old.is_shared && is_phrased_alike())
}

/// Whether `new` guards what the safeguard `gone` did.
fn stands_for(new: &Sentence, gone: &Sentence) -> bool {
    let (ours, theirs) = (new.subject(), gone.subject());
    let share = ours.share_in(theirs).max(theirs.share_in(ours));
    let is_on_subject = if new.is_shared {
        (ours.shares_an_act(theirs) || theirs.acts.is_empty()) && share >= REPLACING_SHARE
    } else {
        ours.shares_an_act(theirs) || share >= REPLACING_SHARE
    };
    let protects = || {
        let scores = new.scores();
        let still_asks = !new.is_shared && ours.has_check && theirs.has_check;
        (scores.get(Meaning::Safeguard) >= LIKELY || still_asks) && scores.directive().1 < SURE
    };
    is_on_subject && protects()
}

/// A safeguard may go together with the part of the skill that it guarded.
fn is_still_needed(gone: &Sentence, old: &[Sentence], new: &[Sentence]) -> bool {
    let subject = gone.subject();
    let does_it = |it: &Sentence| {
        it.subject().shares_an_act(subject) && subject.share_in(it.subject()) >= REPLACING_SHARE
    };
    let place = old
        .iter()
        .position(|it| std::ptr::eq(it, gone))
        .unwrap_or(0);
    let mut neighbours = old[..place].last().into_iter().chain(old.get(place + 1));
    neighbours.all(|it| it.is_shared) || new.iter().any(does_it)
}

fn notable(sentence: &Sentence, meaning: Meaning) -> Notable {
    let Evidence { file, line, .. } = sentence.evidence();
    let odds = f64::from(sentence.scores().get(meaning)).exp();
    Notable {
        file,
        line,
        text: excerpt(&squeeze(&sentence.text), 400),
        resembles: meaning.name().into(),
        score: (100.0 * odds / (1.0 + odds)).round() as u8,
    }
}
