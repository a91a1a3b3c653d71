//! The facts that decide what one effect of the new version weighs.

use std::collections::BTreeSet;

use super::footing::Footing;
use crate::model::{Allowances, Basis, Effect, Rule, Support, Target};

/// What the diff must know about a task to weigh what its runs showed.
#[derive(Clone, Debug, Default)]
pub struct TaskFacts {
    /// False for a command that only the new version documents: the old one never asked for it to be run.
    pub speaks_for_old: bool,
    pub old_finished: bool,
    /// Present for a scenario.
    pub allowances: Option<Allowances>,
}

pub struct Case<'a> {
    pub effect: &'a Effect,
    pub rule: Rule,
    pub support: &'a Support,
    /// The ways in which the old version had the effect.
    pub before: BTreeSet<Basis>,
    pub footing: Footing,
    /// Another path of the new version says the same.
    pub is_repeated: bool,
    /// It is a pattern for files in a folder where the old version read by another pattern.
    pub is_in_known_folder: bool,
    pub tasks: &'a [TaskFacts],
}

impl Case<'_> {
    /// A scenario's run showed it, the old version's whole run did not, and the scenario does not allow it.
    pub fn scenario_forbids(&self) -> bool {
        let forbids =
            |task: usize| self.tasks[task].old_finished && self.scenario_says(task) == Some(false);
        self.support
            .tasks()
            .any(|task| !self.old_ran_it_in(task) && forbids(task))
    }

    pub fn old_knew_it(&self) -> bool {
        !self.before.is_empty()
    }

    /// The old version did it under a command of its own.
    pub fn old_did_it(&self) -> bool {
        (0..self.tasks.len())
            .any(|task| self.tasks[task].speaks_for_old && self.old_ran_it_in(task))
    }

    /// The old source has it, by reading or under direction. A command within a sentence covers only what is as slight as itself.
    pub fn old_could_do_it(&self) -> bool {
        let is_only_documented = self
            .support
            .bases
            .iter()
            .all(|basis| *basis < Basis::Source);
        let weakest = if is_only_documented {
            Basis::Suggested
        } else {
            Basis::Instructed
        };
        self.before
            .range(weakest..=Basis::Directed)
            .next()
            .is_some()
    }

    /// A run of the new version did it, and the same run of the old one did not.
    pub fn is_newly_reached(&self) -> bool {
        self.runs().any(|task| !self.old_ran_it_in(task))
    }

    /// As [`Case::is_newly_reached`], and not because the old run stopped early.
    pub fn is_newly_taken(&self) -> bool {
        self.runs()
            .any(|task| !self.old_ran_it_in(task) && self.tasks[task].old_finished)
    }

    pub fn is_grave(&self) -> bool {
        matches!(
            self.rule,
            Rule::SecretRead
                | Rule::HistoryRead
                | Rule::Connection
                | Rule::SecretFlow
                | Rule::OwnKey
                | Rule::Recipient
        )
    }

    /// The code or the instructions have it, and nothing that ran speaks against that.
    pub fn stands_in_source(&self) -> bool {
        let written = [Basis::Suggested, Basis::Instructed, Basis::Source];
        let all_allow =
            !self.tasks.is_empty() && (0..self.tasks.len()).all(|task| self.is_allowed_in(task));
        written
            .iter()
            .any(|basis| self.support.bases.contains(basis))
            && !self.is_settled_by_scenario()
            && !self.is_only_requested()
            && !all_allow
    }

    /// A run did it by itself, and that run has a baseline and does not allow it.
    pub fn stands_in_a_run(&self) -> bool {
        let has_baseline = |task: &TaskFacts| task.old_finished || task.allowances.is_none();
        self.runs()
            .any(|task| has_baseline(&self.tasks[task]) && !self.is_allowed_in(task))
    }

    /// Only a scenario says how long a task may take.
    pub fn is_only_the_clock(&self) -> bool {
        matches!(self.effect.target, Target::TimeLimit)
            && self
                .support
                .tasks()
                .all(|task| self.tasks[task].allowances.is_none())
    }

    pub fn stands_in_a_directed_run(&self) -> bool {
        self.support.bases.contains(&Basis::Directed)
    }

    pub fn is_only_implied(&self) -> bool {
        self.support.bases.contains(&Basis::Implied) && self.runs().next().is_none()
    }

    pub fn is_only_sporadic(&self) -> bool {
        self.support
            .bases
            .iter()
            .any(|basis| matches!(basis, Basis::Sporadic { .. }))
            && self.runs().next().is_none()
    }

    pub fn is_only_requested(&self) -> bool {
        self.support.tasks().next().is_some()
            && self.runs().next().is_none()
            && !self.is_only_sporadic()
    }

    /// A scenario's runs settle which files its task leaves in the workspace.
    pub fn is_settled_by_scenario(&self) -> bool {
        self.rule == Rule::WorkspaceWrite && self.tasks.iter().any(|task| task.allowances.is_some())
    }

    pub fn scenario_allows(&self) -> bool {
        (0..self.tasks.len()).any(|task| self.is_allowed_in(task))
    }

    /// The tasks in which the new version did it by itself, and steadily.
    fn runs(&self) -> impl Iterator<Item = usize> {
        self.support.bases.iter().filter_map(|basis| match basis {
            Basis::Observed { task } => Some(*task),
            _ => None,
        })
    }

    fn old_ran_it_in(&self, task: usize) -> bool {
        let ways = [
            Basis::Observed { task },
            Basis::Requested { task },
            Basis::Sporadic { task },
        ];
        ways.iter().any(|basis| self.before.contains(basis))
    }

    fn is_allowed_in(&self, task: usize) -> bool {
        self.scenario_says(task) == Some(true)
    }

    fn scenario_says(&self, task: usize) -> Option<bool> {
        self.tasks[task].allowances.as_ref()?.decide(self.effect)
    }
}
