//! Groups findings by what a person would say yes or no to.
//!
//! Each finding has a topic, ties join topics into groups, and a title puts each group into words.

mod clauses;
mod grouping;
mod phrases;
mod ties;
mod titles;
mod topic;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::grouping::Group;
use self::topic::Item;
use crate::model::{Decision, Finding, Severity};

/// The findings of one skill, in groups. The worst comes first.
pub struct Grouped {
    pub blocking: Vec<Decision>,
    pub others: Vec<Decision>,
}

/// Each of the findings is in exactly one of the decisions, and the worst comes first.
pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Decision> {
    let mut by_skill: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in findings {
        by_skill.entry(&finding.skill).or_default().push(finding);
    }
    let groups = by_skill.values().flat_map(|own| grouping::group(own));
    let mut decisions: Vec<_> = groups
        .filter_map(|group| decision(&group, |_| true))
        .collect();
    sort(&mut decisions);
    decisions
}

/// What does not block can still explain a decision, as the host of a download does.
pub fn by_weight(findings: &[&Finding]) -> Grouped {
    let groups = grouping::group(findings);
    let mut blocking: Vec<_> = groups
        .iter()
        .filter_map(|group| decision(group, |it| it.blocking))
        .collect();
    sort(&mut blocking);
    let others = of(findings.iter().copied().filter(|it| !it.blocking));
    Grouped { blocking, others }
}

/// Those of one skill and one severity keep their order.
pub fn sort(decisions: &mut [Decision]) {
    decisions.sort_by_key(|decision| (Reverse(decision.severity), decision.skill.clone()));
}

/// `None` if no finding of the group is asked about.
fn decision(group: &Group, is_asked: impl Fn(&Finding) -> bool) -> Option<Decision> {
    let items: Vec<&Item> = group
        .items
        .iter()
        .filter(|item| is_asked(item.finding))
        .collect();
    let worst = items.first()?.finding;
    let findings: Vec<_> = items.iter().map(|item| item.finding.id.clone()).collect();
    // Each step of running a download is ordinary, and the whole is not.
    let runs_download = worst.blocking && items.iter().any(|item| group.is_download(item));
    Some(Decision {
        id: Decision::id_of(&findings),
        title: titles::title(&items, group),
        severity: worst.severity.max(if runs_download {
            Severity::High
        } else {
            Severity::Info
        }),
        skill: worst.skill.clone(),
        findings,
    })
}
