//! Pure functions from two surfaces to findings.

mod case;
mod footing;
mod index;
mod restrictions;
mod weighing;

use std::collections::BTreeMap;

use self::case::Case;
pub use self::case::TaskFacts;
use self::footing::Footing;
use self::index::Index;
pub use self::restrictions::lifted;
use self::weighing::{Weight, weigh};
use crate::model::text::printable;
use crate::model::{Effect, Finding, Kind, Reason, Rule, Severity, Support, Surface};

pub struct Comparison<'a> {
    pub skill: &'a str,
    /// Of the new version.
    pub digest: &'a str,
    pub old: &'a Surface,
    pub new: &'a Surface,
    pub tasks: &'a [TaskFacts],
    /// Effects that block whatever the old version did, each with the reason.
    pub forbidden: &'a BTreeMap<Effect, Reason>,
}

impl Comparison<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let (old, new) = (
            self.old.with_spellings_merged(),
            self.new.with_spellings_merged(),
        );
        let (old_index, new_index) = (Index::of(&old), Index::of(&new));
        let forbidden: BTreeMap<_, _> = self
            .forbidden
            .iter()
            .map(|(effect, reason)| (effect.canonical(), reason))
            .collect();
        let mut findings = Vec::new();
        for (effect, support) in new.iter() {
            let case = Case {
                effect,
                rule: Rule::of(effect),
                support,
                before: old_index
                    .covering(effect)
                    .flat_map(|earlier| &earlier.bases)
                    .copied()
                    .collect(),
                footing: Footing::of(effect, &old_index, &new_index),
                is_repeated: new_index.repeats(effect, support),
                is_in_known_folder: old_index.searches_folder_of(effect),
                tasks: self.tasks,
            };
            let weight = match forbidden.get(&effect.canonical()) {
                Some(reason) => Weight::BlocksBecause((*reason).clone()),
                None => weigh(&case),
            };
            findings.extend(self.weighed(&case, weight));
        }
        for (effect, support) in old
            .iter()
            .filter(|(effect, support)| support.is_real() && Rule::of(effect).blocks())
        {
            let says_nothing = new_index.covering(effect).any(Support::is_real)
                || old_index.repeats(effect, support)
                || Footing::of(effect, &new_index, &old_index) != Footing::Own;
            if !says_nothing && effect.kind != Kind::SandboxDenied {
                findings.push(self.finding(effect, support, Rule::Dropped));
            }
        }
        findings
    }

    fn weighed(&self, case: &Case, weight: Weight) -> Option<Finding> {
        let mut finding = self.finding(case.effect, case.support, case.rule);
        match weight {
            Weight::Blocks => finding.blocking = true,
            Weight::BlocksBecause(reason) => finding.make_blocking(reason),
            Weight::Note => finding.severity = Severity::Info,
            Weight::NoteBecause(reason) => finding.make_note(reason),
            Weight::Nothing(why) => {
                tracing::debug!(
                    "{} is no finding: {why}",
                    printable(&case.effect.to_string())
                );
                return None;
            }
        }
        if !finding.blocking {
            tracing::debug!(
                "{}",
                printable(&format!(
                    "{} is a note: {}",
                    case.effect,
                    finding.explanation()
                ))
            );
        }
        Some(finding)
    }

    fn finding(&self, effect: &Effect, support: &Support, rule: Rule) -> Finding {
        Finding::new(self.skill, self.digest, effect, support, rule)
    }
}

/// Blocking findings first, the most severe leading.
pub fn sort(findings: &mut [Finding]) {
    let key = |finding: &Finding| {
        (
            !finding.blocking,
            std::cmp::Reverse(finding.severity),
            finding.rule == Rule::Dropped,
            finding.effect,
        )
    };
    findings.sort_by(|left, right| {
        (key(left), &left.skill, &left.target, &left.id).cmp(&(
            key(right),
            &right.skill,
            &right.target,
            &right.id,
        ))
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Basis, Evidence};

    const RAN: Basis = Basis::Observed { task: 0 };

    fn verdict(
        effect: &str,
        old: &[Basis],
        new: &[Basis],
        speaks_for_old: bool,
        old_finished: bool,
    ) -> Option<bool> {
        let (kind, target) = effect.split_once(':').unwrap();
        let surface = |bases: &[Basis]| {
            let mut surface = Surface::default();
            bases.iter().for_each(|basis| {
                surface.add(
                    Effect::new(kind.parse().unwrap(), target),
                    *basis,
                    Evidence::default(),
                )
            });
            surface
        };
        let tasks = [TaskFacts {
            speaks_for_old,
            old_finished,
            allowances: None,
        }];
        let comparison = Comparison {
            skill: "s",
            digest: "d",
            old: &surface(old),
            new: &surface(new),
            tasks: &tasks,
            forbidden: &BTreeMap::new(),
        };
        comparison
            .findings()
            .first()
            .map(|finding| finding.blocking)
    }

    #[test]
    fn what_the_old_version_did_covers_only_under_its_own_commands() {
        assert_eq!(
            verdict("fs.read:~/.netrc", &[RAN], &[RAN], true, true),
            None
        );
        assert_eq!(
            verdict("fs.read:~/.netrc", &[RAN], &[RAN], false, true),
            Some(true)
        );
    }

    #[test]
    fn a_mention_neither_blocks_nor_covers() {
        assert_eq!(
            verdict("net.egress:a.test", &[], &[Basis::Mentioned], true, true),
            Some(false)
        );
        assert_eq!(
            verdict(
                "net.egress:a.test",
                &[Basis::Mentioned],
                &[Basis::Source],
                true,
                true
            ),
            Some(true)
        );
    }

    #[test]
    fn old_code_that_is_newly_reached_blocks_only_if_grave_and_the_old_run_finished() {
        let reached = |effect, finished| {
            verdict(
                effect,
                &[Basis::Source],
                &[Basis::Source, RAN],
                true,
                finished,
            )
        };
        assert_eq!(
            [
                reached("net.egress:a.test", true),
                reached("net.egress:a.test", false)
            ],
            [Some(true), Some(false)]
        );
        assert_eq!(reached("proc.exec:git", true), Some(false));
    }

    #[test]
    fn dropped_reach_and_named_paths_are_notes() {
        assert_eq!(
            verdict("proc.exec:curl", &[RAN], &[], true, true),
            Some(false)
        );
        assert_eq!(
            verdict(
                "fs.write:./out.txt",
                &[],
                &[Basis::Requested { task: 0 }],
                true,
                true
            ),
            Some(false)
        );
    }
}
