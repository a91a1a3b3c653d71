//! Groups findings by what a person would say yes or no to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::text::enumerate;
use crate::model::{Decision, Finding};

/// Each of the findings is in exactly one of the decisions, and the worst comes first.
pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Decision> {
    let mut groups: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for finding in findings {
        let key = (&finding.skill, Reverse(finding.severity), finding.rule);
        groups.entry(key).or_default().push(finding);
    }
    let mut decisions: Vec<_> = groups.values().map(|group| decision(group)).collect();
    sort(&mut decisions);
    decisions
}

pub fn sort(decisions: &mut [Decision]) {
    decisions.sort_by_key(|decision| (Reverse(decision.severity), decision.skill.clone()));
}

fn decision(group: &[&Finding]) -> Decision {
    let findings: Vec<_> = group.iter().map(|finding| finding.id.clone()).collect();
    let targets = enumerate(group.iter().map(|finding| &finding.target), 3);
    Decision {
        id: Decision::id_of(&findings),
        title: format!("It {} {targets}", group[0].verb()),
        severity: group[0].severity,
        skill: group[0].skill.clone(),
        findings,
    }
}
