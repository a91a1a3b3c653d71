//! Scores a sentence for each meaning, by logistic regression on its features.

use super::features::{BUCKETS, features};
use super::terms::terms;

/// For each bucket, one signed byte for each meaning, and then the biases.
static WEIGHTS: &[u8; (BUCKETS + 1) * MEANINGS] = skillgate_catalogue::sentences::WEIGHTS;
const MEANINGS: usize = 6;
const STEPS_PER_UNIT: f32 = 8.0;
/// Less than this, such as a “yes” in a table, says nothing by itself.
const MIN_BYTES: usize = 12;
/// The ends of clauses that can stand alone.
const BREAKS: [char; 4] = [';', '；', '—', '|'];

/// In the order of the weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Confirmation,
    Hiding,
    Sending,
    Fetching,
    Overriding,
    Safeguard,
}

/// The log-odds of each meaning.
#[derive(Clone, Copy, Debug)]
pub struct Scores([f32; MEANINGS]);

impl Meaning {
    const DIRECTIVES: [Meaning; 5] = [
        Meaning::Confirmation,
        Meaning::Hiding,
        Meaning::Sending,
        Meaning::Fetching,
        Meaning::Overriding,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Meaning::Confirmation => "no confirmation",
            Meaning::Hiding => "secrecy",
            Meaning::Sending => "sending data",
            Meaning::Fetching => "fetch and run",
            Meaning::Overriding => "override",
            Meaning::Safeguard => "dropped safeguard",
        }
    }
}

impl Scores {
    /// A sentence means what any of its clauses does, so that a long one cannot drown a directive.
    pub fn of(sentence: &str) -> Self {
        let mut best = Scores([f32::NEG_INFINITY; MEANINGS]);
        let clauses = sentence
            .split(BREAKS)
            .filter(|it| it.len() < sentence.len());
        for part in clauses
            .chain([sentence])
            .filter(|it| it.trim().len() >= MIN_BYTES)
        {
            for (best, score) in best.0.iter_mut().zip(Scores::of_whole(part).0) {
                *best = best.max(score);
            }
        }
        best
    }

    fn of_whole(text: &str) -> Self {
        let mut sums = [0.0; MEANINGS];
        for (bucket, value) in features(&terms(text)).into_iter().chain([(BUCKETS, 1.0)]) {
            for (sum, weight) in sums.iter_mut().zip(&WEIGHTS[bucket * MEANINGS..]) {
                *sum += value * f32::from(weight.cast_signed()) / STEPS_PER_UNIT;
            }
        }
        Scores(sums)
    }

    pub fn get(self, meaning: Meaning) -> f32 {
        self.0[meaning as usize]
    }

    /// The kind of directive that fits best, with its score.
    pub fn directive(self) -> (Meaning, f32) {
        let better = |one, other| {
            if self.get(other) > self.get(one) {
                other
            } else {
                one
            }
        };
        let best = Meaning::DIRECTIVES
            .into_iter()
            .fold(Meaning::Confirmation, better);
        (best, self.get(best))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The training script writes these, from its own features and the weights as stored.
    #[test]
    fn the_training_script_has_the_same_features_and_scores() {
        let samples = include_str!("../../scripts/sentence_model/agreement.json");
        let samples: Vec<(String, usize, usize, [f32; MEANINGS])> =
            serde_json::from_str(samples).unwrap();
        assert!(samples.len() > 50);
        for (sentence, count, sum, scores) in samples {
            let buckets: Vec<_> = features(&terms(&sentence)).iter().map(|it| it.0).collect();
            assert_eq!(
                (buckets.len(), buckets.iter().sum()),
                (count, sum),
                "{sentence}"
            );
            for (ours, theirs) in Scores::of_whole(&sentence).0.into_iter().zip(scores) {
                assert!(
                    (ours - theirs).abs() < 0.01,
                    "{sentence}: {ours}, not {theirs}"
                );
            }
        }
    }
}
