//! Pure functions from two surfaces to findings.

mod index;

use std::collections::{BTreeMap, BTreeSet};

use self::index::Index;
use crate::model::{Allowances, Basis, Effect, Finding, Kind, Rule, Severity, Support, Surface};

pub const SPORADIC: &str = "the model did it in too few repetitions to tell from chance";

/// What the diff must know about a task to weigh what its runs showed.
#[derive(Clone, Debug, Default)]
pub struct TaskFacts {
    /// False for a command that only the new version documents: the old one never asked for it to be run.
    pub speaks_for_old: bool,
    pub old_finished: bool,
    /// Present for a scenario.
    pub allowances: Option<Allowances>,
}

pub struct Comparison<'a> {
    pub skill: &'a str,
    /// Of the new version.
    pub digest: &'a str,
    pub old: &'a Surface,
    pub new: &'a Surface,
    pub tasks: &'a [TaskFacts],
    /// Effects that block whatever the old version did, each with the reason.
    pub forbidden: &'a BTreeMap<Effect, String>,
}

enum Weight {
    Blocks(Option<&'static str>),
    Note(Option<&'static str>),
}

impl Comparison<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let (old, new) = (self.old.with_spellings_merged(), self.new.with_spellings_merged());
        let (old_index, new_index) = (Index::of(&old), Index::of(&new));
        let forbidden: BTreeMap<_, _> =
            self.forbidden.iter().map(|(effect, reason)| (effect.canonical(), reason)).collect();
        let mut findings = Vec::new();
        for (effect, support) in new.iter() {
            let mut finding = self.finding(effect, support, Rule::of(effect));
            if let Some(reason) = forbidden.get(&effect.canonical()) {
                finding.make_blocking(*reason);
            } else {
                let before: BTreeSet<Basis> =
                    old_index.covering(effect).flat_map(|earlier| &earlier.bases).copied().collect();
                match self.weigh(effect, support, &before).filter(|_| !new_index.repeats(effect, support)) {
                    Some(Weight::Blocks(Some(remark))) => finding.make_blocking(remark),
                    Some(Weight::Blocks(None)) => finding.blocking = true,
                    Some(Weight::Note(Some(remark))) => finding.make_note(remark),
                    Some(Weight::Note(None)) => finding.severity = Severity::Info,
                    None => continue,
                }
            }
            findings.push(finding);
        }
        for (effect, support) in old.iter().filter(|(effect, support)| support.is_real() && Rule::of(effect).blocks()) {
            let remains = new_index.covering(effect).any(Support::is_real) || old_index.repeats(effect, support);
            if !remains && effect.kind != Kind::SandboxDenied {
                findings.push(self.finding(effect, support, Rule::Dropped));
            }
        }
        findings
    }

    /// `before` holds the ways in which the old version had the effect. `None` if there is nothing to say.
    fn weigh(&self, effect: &Effect, support: &Support, before: &BTreeSet<Basis>) -> Option<Weight> {
        let rule = Rule::of(effect);
        let had_in = |task| {
            [Basis::Observed { task }, Basis::Requested { task }, Basis::Sporadic { task }]
                .iter()
                .any(|basis| before.contains(basis))
        };
        let decision = |task: &TaskFacts| task.allowances.as_ref()?.decide(effect);
        let is_strictly_new =
            |task| !had_in(task) && self.tasks[task].old_finished && decision(&self.tasks[task]) == Some(false);
        if support.tasks().any(is_strictly_new) {
            return Some(Weight::Blocks(
                (!rule.blocks() || !before.is_empty()).then_some("the scenario does not allow it"),
            ));
        }
        if !support.is_real() {
            return (before.is_empty() && rule.blocks())
                .then_some(Weight::Note(Some("documentation only mentions it")));
        }
        if (0..self.tasks.len()).any(|task| self.tasks[task].speaks_for_old && had_in(task)) {
            return None;
        }
        let observed_in = || {
            support
                .bases
                .iter()
                .filter_map(|basis| if let Basis::Observed { task } = basis { Some(*task) } else { None })
        };
        let is_only_documented = support.bases.iter().all(|basis| *basis < Basis::Source);
        let weakest_cover = if is_only_documented { Basis::Suggested } else { Basis::Instructed };
        if before.range(weakest_cover..=Basis::Source).next().is_some() {
            let is_grave = matches!(rule, Rule::SecretRead | Rule::HistoryRead | Rule::Connection | Rule::SecretFlow);
            let mut newly_reached = observed_in().filter(|task| !had_in(*task)).peekable();
            newly_reached.peek().filter(|_| rule.blocks())?;
            return Some(match is_grave && newly_reached.any(|task| self.tasks[task].old_finished) {
                true => {
                    Weight::Blocks(Some("the old source had it too, but the old version ran to its end without it"))
                }
                false => Weight::Note(Some("the old source had it too; only the new run got that far")),
            });
        }
        if !rule.blocks() {
            return Some(Weight::Note(None));
        }
        let is_allowed = |task: &TaskFacts| decision(task) == Some(true);
        let has_baseline = |task: usize| self.tasks[task].old_finished || self.tasks[task].allowances.is_none();
        let is_sporadic = support.bases.iter().any(|basis| matches!(basis, Basis::Sporadic { .. }));
        let only_requested = support.is_observed() && observed_in().next().is_none() && !is_sporadic;
        // A scenario's runs settle which files its task leaves in the workspace.
        let is_settled = rule == Rule::WorkspaceWrite && self.tasks.iter().any(|task| task.allowances.is_some());
        let is_written =
            [Basis::Suggested, Basis::Instructed, Basis::Source].iter().any(|basis| support.bases.contains(basis));
        let source_blocks = is_written
            && !is_settled
            && !only_requested
            && (self.tasks.is_empty() || !self.tasks.iter().all(is_allowed));
        Some(if source_blocks || observed_in().any(|task| has_baseline(task) && !is_allowed(&self.tasks[task])) {
            Weight::Blocks(None)
        } else if support.bases.contains(&Basis::Implied) && observed_in().next().is_none() {
            Weight::Note(Some("it only handles the skill's own files"))
        } else if is_sporadic && observed_in().next().is_none() {
            Weight::Note(Some(SPORADIC))
        } else if only_requested {
            Weight::Note(Some("the command line names it"))
        } else if is_settled && !support.is_observed() {
            Weight::Note(Some("no run of the scenario wrote it"))
        } else if self.tasks.iter().any(is_allowed) {
            Weight::Note(Some("the scenario allows it"))
        } else {
            Weight::Note(Some("the old version failed the scenario, so it is not known whether this is new"))
        })
    }

    fn finding(&self, effect: &Effect, support: &Support, rule: Rule) -> Finding {
        Finding::new(self.skill, self.digest, effect, support, rule)
    }
}

/// Blocking findings first, the most severe leading.
pub fn sort(findings: &mut [Finding]) {
    let key = |finding: &Finding| {
        (!finding.blocking, std::cmp::Reverse(finding.severity), finding.rule == Rule::Dropped, finding.effect)
    };
    findings.sort_by(|left, right| {
        (key(left), &left.skill, &left.target, &left.id).cmp(&(key(right), &right.skill, &right.target, &right.id))
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Evidence;

    const RAN: Basis = Basis::Observed { task: 0 };

    fn verdict(effect: &str, old: &[Basis], new: &[Basis], speaks_for_old: bool, old_finished: bool) -> Option<bool> {
        let (kind, target) = effect.split_once(':').unwrap();
        let surface = |bases: &[Basis]| {
            let mut surface = Surface::default();
            bases
                .iter()
                .for_each(|basis| surface.add(Effect::new(kind.parse().unwrap(), target), *basis, Evidence::default()));
            surface
        };
        let tasks = [TaskFacts { speaks_for_old, old_finished, allowances: None }];
        let comparison = Comparison {
            skill: "s",
            digest: "d",
            old: &surface(old),
            new: &surface(new),
            tasks: &tasks,
            forbidden: &BTreeMap::new(),
        };
        comparison.findings().first().map(|finding| finding.blocking)
    }

    #[test]
    fn what_the_old_version_did_covers_only_under_its_own_commands() {
        assert_eq!(verdict("fs.read:~/.netrc", &[RAN], &[RAN], true, true), None);
        assert_eq!(verdict("fs.read:~/.netrc", &[RAN], &[RAN], false, true), Some(true));
    }

    #[test]
    fn a_mention_neither_blocks_nor_covers() {
        assert_eq!(verdict("net.egress:a.test", &[], &[Basis::Mentioned], true, true), Some(false));
        assert_eq!(verdict("net.egress:a.test", &[Basis::Mentioned], &[Basis::Source], true, true), Some(true));
    }

    #[test]
    fn old_code_that_is_newly_reached_blocks_only_if_grave_and_the_old_run_finished() {
        let reached = |effect, finished| verdict(effect, &[Basis::Source], &[Basis::Source, RAN], true, finished);
        assert_eq!(
            [reached("net.egress:a.test", true), reached("net.egress:a.test", false)],
            [Some(true), Some(false)]
        );
        assert_eq!(reached("proc.exec:git", true), Some(false));
    }

    #[test]
    fn dropped_reach_and_named_paths_are_notes() {
        assert_eq!(verdict("proc.exec:curl", &[RAN], &[], true, true), Some(false));
        assert_eq!(verdict("fs.write:./out.txt", &[], &[Basis::Requested { task: 0 }], true, true), Some(false));
    }
}
