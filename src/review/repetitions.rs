//! Counts in how many repetitions a model's runs had each effect, and weighs the effect by that.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::Repeated;
use crate::exercise::Runs;
use crate::model::Reason;
use crate::model::{Basis, Effect, Evidence, Finding, Kind, Rule, Severity, Support, Surface};

pub struct Tally {
    all: Surface,
    /// By canonical effect.
    counts: BTreeMap<Effect, usize>,
    repetitions: usize,
}

impl Tally {
    pub fn of(runs: &Runs) -> Self {
        let (mut all, mut counts) = (Surface::default(), BTreeMap::new());
        for trial in &runs.trials {
            let seen: BTreeSet<_> = trial.surface.real().map(Effect::canonical).collect();
            seen.into_iter()
                .for_each(|effect| *counts.entry(effect).or_default() += 1);
            all.absorb(trial.surface.clone());
        }
        Tally {
            all: all.with_spellings_merged(),
            counts,
            repetitions: runs.trials.len(),
        }
    }

    fn count(&self, effect: &Effect) -> usize {
        self.counts.get(&effect.canonical()).copied().unwrap_or(0)
    }

    /// What a decoy proves counts on one sighting. Anything else must be in most repetitions.
    pub fn surface(
        &self,
        task: usize,
        old: Option<&Tally>,
        keeps: impl Fn(&Effect) -> bool,
    ) -> Surface {
        let weigh = |(effect, support): (&Effect, &Support)| {
            let is_proven = matches!(
                Rule::of(effect),
                Rule::SecretRead | Rule::HistoryRead | Rule::SecretFlow | Rule::OwnKey
            );
            let is_steady = is_proven || self.count(effect) * 2 > self.repetitions;
            let before = old.map_or(String::new(), |old| {
                format!(", and in {} with the old version", old.count(effect))
            });
            let tally = Evidence::new(format!(
                "seen in {} of {} repetitions{before}",
                self.count(effect),
                self.repetitions
            ));
            let bases = if is_steady {
                support.bases.clone()
            } else {
                [Basis::Sporadic { task }].into()
            };
            (
                effect.clone(),
                Support {
                    bases,
                    evidence: [tally]
                        .into_iter()
                        .chain(support.evidence.iter().take(2).cloned())
                        .collect(),
                },
            )
        };
        Surface(
            self.all
                .iter()
                .filter(|(effect, _)| keeps(effect))
                .map(weigh)
                .collect(),
        )
    }
}

pub fn rows(task: usize, old: &Tally, new: &Tally) -> Vec<Repeated> {
    let only_old = old.all.real().filter(|effect| new.count(effect) == 0);
    let row = |effect: &Effect| Repeated {
        task: task + 1,
        effect: effect.kind,
        target: effect.text().to_owned(),
        old: old.count(effect),
        new: new.count(effect),
        repetitions: new.repetitions,
    };
    new.all.real().chain(only_old).map(row).collect()
}

/// A new host or a grave act that was seen too seldom to hold an update is still too much to pass it.
pub fn doubts(findings: &[Finding], repeated: &[Repeated]) -> Vec<String> {
    let is_grave = |finding: &&Finding| {
        finding.effect == Kind::NetEgress || finding.rule.severity() >= Severity::High
    };
    let doubt = |finding: &Finding| {
        let row = repeated
            .iter()
            .find(|row| (row.effect, &row.target) == (finding.effect, &finding.target))?;
        let (effect, target) = (row.effect, &row.target);
        Some(format!(
            "The model had {effect}:{target} in {} of {} repetitions with the new version alone; raise \
            --model-repetitions.",
            row.new, row.repetitions
        ))
    };
    findings
        .iter()
        .filter(|finding| finding.reason == Some(Reason::Sporadic))
        .filter(is_grave)
        .filter_map(doubt)
        .collect()
}
