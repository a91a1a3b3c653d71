//! The overview as one self-contained page.

use std::collections::BTreeMap;

use askama::Template;

use super::{frame, shown};
use crate::guard::records::Entry;
use crate::model::Kind;
use crate::overview::{Calls, Facts, Item, Overview};
use crate::report::overview as words;

/// Each of these has a column. All other reach shares the last one.
const COLUMNS: [(Kind, &str); 5] = [
    (Kind::NetEgress, "Hosts"),
    (Kind::ProcExec, "Programs"),
    (Kind::FsRead, "Reads"),
    (Kind::FsWrite, "Writes"),
    (Kind::EnvRead, "Variables"),
];

#[derive(Template)]
#[template(path = "page/status.html")]
struct Page<'a> {
    overview: &'a Overview,
    facts: &'a Facts,
    columns: Vec<&'static str>,
    /// The calls of the busiest day, whose bar has the whole height.
    peak: usize,
}

pub fn render(overview: &Overview) -> askama::Result<String> {
    let facts = &overview.facts;
    let days = facts.activity.days.iter();
    Page {
        overview,
        facts,
        columns: COLUMNS.iter().map(|it| it.1).chain(["Other"]).collect(),
        peak: days.map(|day| day.calls.all()).max().unwrap_or(0),
    }
    .render()
}

impl Page<'_> {
    /// Each decision that was made, with its height in percent.
    fn bar(&self, calls: &Calls) -> Vec<(&'static str, usize)> {
        let parts = calls.by_decision().into_iter().filter(|it| it.1 > 0);
        parts
            .map(|(decision, number)| (decision.name(), number * 100 / self.peak))
            .collect()
    }

    fn describe(&self, calls: &Calls) -> String {
        words::of_calls(*calls)
    }

    /// A number for each column.
    fn cells(&self, item: &Item) -> Vec<usize> {
        let mut cells = COLUMNS.map(|it| item.targets(it.0).count()).to_vec();
        cells.push(item.reach.len() - cells.iter().sum::<usize>());
        cells
    }

    /// What unfolds beneath a skill: each label with its values.
    fn particulars(&self, item: &Item) -> Vec<(String, Vec<String>)> {
        let mut reach = BTreeMap::<_, Vec<_>>::new();
        for effect in &item.reach {
            let (kind, target) = effect.split_once(':').unwrap_or(("", effect.as_str()));
            reach.entry(kind).or_default().push(target.to_owned());
        }
        let rest = [
            ("Withheld", item.withheld.clone()),
            ("Reason", Vec::from_iter(item.reason.clone())),
            ("Version", Vec::from_iter(item.version.clone())),
            ("Source", Vec::from_iter(item.source.clone())),
            ("Folder", Vec::from_iter(item.path.clone())),
            ("Accepted", Vec::from_iter(item.accepted_at.clone())),
        ];
        labelled(reach.into_iter().chain(rest))
    }

    fn circumstances(&self, entry: &Entry) -> Vec<(String, Vec<String>)> {
        labelled([
            ("Reasons", entry.reasons.clone()),
            ("Rules", entry.rules.clone()),
            ("Effects", entry.effects.clone()),
            ("Skills", entry.skills.clone()),
            ("Session", vec![entry.session.clone()]),
            ("Project", vec![entry.project.clone()]),
            ("Time", vec![entry.time.clone()]),
        ])
    }

    fn gist(&self, entry: &Entry) -> String {
        shown(
            entry
                .reasons
                .first()
                .map_or("it broke no rule", String::as_str),
        )
    }

    fn minute(&self, time: &str) -> String {
        shown(format!("{time:.16}").replace('T', " "))
    }
}

fn labelled<'a>(
    rows: impl IntoIterator<Item = (&'a str, Vec<String>)>,
) -> Vec<(String, Vec<String>)> {
    let filled = rows.into_iter().filter(|row| !row.1.is_empty());
    filled
        .map(|(label, values)| (shown(label), values.iter().map(shown).collect()))
        .collect()
}
