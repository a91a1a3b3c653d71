//! Joins the findings of one skill into groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::ties::{self, are_one_act, may_fill, starts_what_is_written};
use super::topic::{Item, Sort, Topic};
use crate::model::{Finding, Rule};

/// Beyond this many questions, those of one family are asked as one.
const FEW: usize = 3;
/// Ties are looked for in every pair, so more findings than this are grouped by topic alone.
const MAX_TIED: usize = 1000;

/// Its worst finding comes first.
pub struct Group<'a> {
    pub items: Vec<Item<'a>>,
}

/// Groups that one title can list without hiding any of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    /// Ordinary programs, packages, variables and files of the project.
    Tools,
    Folders,
    /// Hosts that are given no credential.
    Hosts,
    /// Hosts with their own keys.
    Services,
    Grave(Sort),
}

pub fn group<'a>(findings: &[&'a Finding]) -> Vec<Group<'a>> {
    let follows_ties = findings.len() <= MAX_TIED;
    let mut items: Vec<_> = findings.iter().map(|finding| Item::of(finding)).collect();
    items.sort_by_key(|item| (item.sort, item.text(), &item.finding.id));
    let (helpers, leads): (Vec<_>, Vec<_>) = items
        .into_iter()
        .partition(|item| follows_ties && item.sort.serves_another());

    let mut topics: BTreeMap<Topic, Vec<Item>> = BTreeMap::new();
    for lead in leads {
        topics.entry(lead.topic()).or_default().push(lead);
    }
    let mut groups: Vec<_> = topics.into_values().map(|items| Group { items }).collect();
    if follows_ties {
        groups = joined(groups, |left, right| left.any_pair(right, are_one_act));
        attach(helpers, &mut groups);
        groups = joined(groups, |left, right| {
            left.fetches_for(right) || right.fetches_for(left)
        });
    }
    let mut groups = fewer(groups);
    for group in &mut groups {
        group
            .items
            .sort_by_key(|item| (Reverse(item.finding.severity), item.sort));
    }
    groups.sort_by_key(|group| (!group.runs_a_download(), group.lead()));
    groups
}

fn joined<'a>(
    groups: Vec<Group<'a>>,
    belong_together: impl Fn(&Group, &Group) -> bool,
) -> Vec<Group<'a>> {
    let mut done: Vec<Group> = Vec::new();
    for mut group in groups {
        let tied: Vec<_> = done
            .extract_if(.., |earlier| belong_together(earlier, &group))
            .collect();
        group
            .items
            .extend(tied.into_iter().flat_map(|earlier| earlier.items));
        done.push(group);
    }
    done
}

/// Each helper joins the one group that it serves most closely, so that a shared one never merges two.
fn attach<'a>(helpers: Vec<Item<'a>>, groups: &mut Vec<Group<'a>>) {
    let mut loose: BTreeMap<Topic, usize> = BTreeMap::new();
    for helper in helpers {
        let closeness = |(at, group): (usize, &Group)| {
            let leads = group.items.iter().filter(|lead| lead.sort != helper.sort);
            Some((
                leads.filter_map(|lead| ties::serves(&helper, lead)).min()?,
                at,
            ))
        };
        let at = match groups.iter().enumerate().filter_map(closeness).min() {
            Some((_, at)) => at,
            None => *loose.entry(helper.topic()).or_insert_with(|| {
                groups.push(Group { items: Vec::new() });
                groups.len() - 1
            }),
        };
        groups[at].items.push(helper);
    }
}

/// Merges families, the mildest first, until few groups are left. Graver ones merge only if they are many themselves.
fn fewer(groups: Vec<Group>) -> Vec<Group> {
    let mut count = groups.len();
    let mut families: BTreeMap<Family, Vec<Group>> = BTreeMap::new();
    let mut done = Vec::new();
    for group in groups {
        families.entry(group.family()).or_default().push(group);
    }
    for (family, members) in families {
        let crowd = if family <= Family::Hosts {
            count
        } else {
            members.len()
        };
        if crowd > FEW {
            count -= members.len() - 1;
            let items = members
                .into_iter()
                .flat_map(|member| member.items)
                .collect();
            done.push(Group { items });
        } else {
            done.extend(members);
        }
    }
    done
}

impl Group<'_> {
    /// Whether `item` is code that is fetched and then run.
    pub fn is_download(&self, item: &Item) -> bool {
        let is_fetched = |write: &Item| self.items.iter().any(|host| may_fill(host, write));
        item.sort == Sort::Download
            || item.sort == Sort::Program
                && self
                    .items
                    .iter()
                    .any(|write| starts_what_is_written(item, write) && is_fetched(write))
    }

    fn runs_a_download(&self) -> bool {
        self.items.iter().any(|item| self.is_download(item))
    }

    /// Whether one of its hosts fills a file that `other` writes and starts.
    fn fetches_for(&self, other: &Group) -> bool {
        let is_started = |write: &Item| {
            other
                .items
                .iter()
                .any(|it| starts_what_is_written(it, write))
        };
        self.any_pair(other, |host, write| {
            may_fill(host, write) && is_started(write)
        })
    }

    fn any_pair(&self, other: &Group, test: impl Fn(&Item, &Item) -> bool) -> bool {
        self.items
            .iter()
            .any(|own| other.items.iter().any(|theirs| test(own, theirs)))
    }

    fn lead(&self) -> Option<Sort> {
        self.items.iter().map(|item| item.sort).min()
    }

    fn family(&self) -> Family {
        if self.runs_a_download() {
            return Family::Grave(Sort::Download);
        }
        let of_item = |item: &Item| match item.sort {
            Sort::Program | Sort::Workspace | Sort::Package | Sort::Variable => Family::Tools,
            Sort::Files => Family::Folders,
            Sort::Host | Sort::OpenHost => Family::Hosts,
            Sort::Credential => Family::Services,
            Sort::Flow if item.finding.rule == Rule::OwnKey => Family::Services,
            grave => Family::Grave(grave),
        };
        let families = || self.items.iter().map(of_item);
        let gravest = families()
            .filter(|family| matches!(family, Family::Grave(_)))
            .min();
        gravest.or(families().max()).unwrap_or(Family::Tools)
    }
}
