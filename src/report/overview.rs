//! The overview on one screen of a terminal, and the words that its page shares with that.

use console::{Alignment, measure_text_width, pad_str, style};

use crate::guard::Decision;
use crate::lock::news::News;
use crate::model::text::{count, excerpt, printable};
use crate::overview::{Calls, Form, Health, Item, Overview, Standing, Update, describe_reach};
use crate::policy::Mode;
use crate::source::upstream::abbreviated;

const MAX_CONCERNS: usize = 5;
const MAX_SKILLS: usize = 8;
const MAX_DETAILS: usize = 3;
const MAX_NAME: usize = 24;
const MAX_LINE: usize = 110;

pub(super) fn headline(overview: &Overview) -> String {
    match overview.concerns.len() {
        0 => "Nothing needs you".into(),
        1 => "1 thing needs you".into(),
        number => format!("{number} things need you"),
    }
}

/// Leaves out what there is none of.
fn sums<'a>(parts: impl IntoIterator<Item = (usize, &'a str)>) -> String {
    let present = parts.into_iter().filter(|(number, _)| *number > 0);
    Vec::from_iter(present.map(|(number, what)| format!("{number} {what}"))).join(", ")
}

pub(super) fn of_pins(overview: &Overview) -> String {
    let counts = &overview.counts;
    if overview.facts.skills.is_empty() {
        return "none; `skillgate add` or `skillgate pin` makes some".into();
    }
    sums([
        (counts.matching, "matching"),
        (counts.revoked, "revoked"),
        (counts.drifted, "drifted"),
        (counts.missing, "missing"),
        (counts.unpinned, "unpinned"),
        (counts.paused, "paused"),
    ])
}

pub(super) fn of_item(item: &Item) -> String {
    let marks = [
        (item.form == Form::Plugin).then(|| "plugin".into()),
        (item.form == Form::Server).then(|| "server".into()),
        item.paused.then(|| "paused".into()),
        item.reason.clone(),
        Some(match item.is_pinned() {
            true => describe_reach(&item.reach, item.withheld.len()),
            false => "not reviewed, so its reach is unknown".into(),
        }),
    ];
    Vec::from_iter(marks.into_iter().flatten()).join("; ")
}

pub(super) fn of_updates(overview: &Overview) -> String {
    let updates = &overview.facts.updates;
    let mut parts = Vec::new();
    parts.extend(
        updates
            .checked_at
            .as_ref()
            .map(|time| match updates.known.len() {
                0 => format!("none as of {time:.10}"),
                number => format!("{number} waiting as of {time:.10}"),
            }),
    );
    if !updates.unchecked.is_empty() {
        let pins = count(updates.unchecked.len(), "pin");
        parts.push(format!("{pins} not checked (`skillgate outdated`)"));
    }
    if parts.is_empty() {
        parts.push("no pin follows a source".into());
    }
    parts.join("; ")
}

fn of_update(update: &Update) -> String {
    let what = match update.status {
        News::Current => "is up to date",
        News::Behind => "has a newer version",
        News::Hold => "has an update that was held",
        News::Inconclusive => "has an update whose review was inconclusive",
        News::Conflict => "has an update that conflicts with your changes",
    };
    let latest = update.latest.as_deref().map(abbreviated);
    let latest = latest.map_or(String::new(), |it| format!(", {it}"));
    let found = &update.checked_at;
    format!("{} {what}{latest} (found {found:.10})", update.name)
}

pub(super) fn waiting_updates(overview: &Overview) -> Vec<String> {
    let updates = &overview.facts.updates;
    let branches = updates.branches.iter();
    let branches = branches.map(|name| format!("the branch {name} is not merged"));
    updates
        .known
        .iter()
        .map(of_update)
        .chain(branches)
        .collect()
}

pub(super) fn of_calls(calls: Calls) -> String {
    let word = |decision| match decision {
        Decision::Block => "blocked",
        Decision::Ask => "put to a person",
        Decision::Observe => "let through against a rule",
        Decision::Allow => "allowed",
    };
    match calls.all() {
        0 => "no calls".into(),
        _ => sums(calls.by_decision().map(|(it, number)| (number, word(it)))),
    }
}

pub(super) fn of_guard(overview: &Overview) -> String {
    let facts = &overview.facts;
    let remark = match facts.mode {
        Mode::Observe => ", so only pins block",
        Mode::Prompt | Mode::Enforce => "",
    };
    let days = count(facts.activity.days.len(), "day");
    let calls = of_calls(overview.counts.calls);
    format!("{} mode{remark}; in {days}: {calls}", facts.mode)
}

pub(super) fn of_agents(overview: &Overview) -> String {
    let counts = &overview.counts;
    match overview.facts.agents.len() {
        0 => "none found".into(),
        all => format!("{} of {all} gated", counts.agents_gated),
    }
}

/// `lines` are printable already.
fn details(lines: impl IntoIterator<Item = String>, limit: usize, rest: &str) -> String {
    let mut lines = Vec::from_iter(lines);
    if lines.len() > limit + 1 {
        let more = lines.split_off(limit).len();
        lines.push(format!("and {more} more (`skillgate {rest}`)"));
    }
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

fn heading(title: &str, summary: &str) -> String {
    let title = style(format!("{title:8}")).bold();
    format!("{title} {}\n", printable(summary))
}

fn skills(items: &[Item]) -> impl Iterator<Item = String> {
    let name = |item: &Item| excerpt(&item.name, MAX_NAME);
    let widths = items.iter().map(|item| measure_text_width(&name(item)));
    let width = widths.max().unwrap_or(0);
    items.iter().map(move |item| {
        let status = style(format!("{:8}", item.status.name()));
        format!(
            "{} {}  {}",
            match item.status {
                Standing::Match => status.green(),
                _ => status.red().bold(),
            },
            pad_str(&name(item), width, Alignment::Left, None),
            style(excerpt(&of_item(item), MAX_LINE.saturating_sub(width + 11))).dim()
        )
    })
}

pub fn render(overview: &Overview) -> String {
    let (facts, cut) = (&overview.facts, |line: String| excerpt(&line, MAX_LINE));
    let status = style(overview.status.name()).bold();
    let status = match overview.status {
        Health::Ok => status.green(),
        Health::Attention => status.red(),
    };
    let project = printable(&facts.project);
    let mut text = format!("{status}  {} in {project}\n", headline(overview));
    let concerns = overview.concerns.iter().map(|it| match &it.command {
        Some(command) => printable(&format!("{}: {command}", it.text)),
        None => printable(&it.text),
    });
    text += &details(concerns, MAX_CONCERNS, "status --json");
    text += "\n";
    text += &heading("Pins", &of_pins(overview));
    text += &details(skills(&facts.skills), MAX_SKILLS, "list");
    text += &heading("Updates", &of_updates(overview));
    let updates = waiting_updates(overview).into_iter();
    text += &details(updates.map(cut), MAX_DETAILS, "status --json");
    if !facts.waiting.is_empty() {
        text += &heading("Waiting", &count(facts.waiting.len(), "call"));
        let calls = facts.waiting.iter();
        let calls = calls.map(|it| cut(format!("{}  {}  {}", it.id, it.tool, it.call)));
        text += &details(calls, MAX_DETAILS, "guard pending");
    }
    text += &heading("Agents", &of_agents(overview));
    for agent in &facts.agents {
        text += &format!("  {}: {}\n", agent.name, agent.summary);
    }
    text += &heading("Guard", &of_guard(overview));
    let log = facts.activity.log.iter();
    for entry in log
        .filter(|it| it.decision != Decision::Allow)
        .take(MAX_DETAILS)
    {
        let (time, decision) = (&entry.time, entry.decision.name());
        let line = format!("{time:.16}  {decision}  {}  {}", entry.tool, entry.call);
        text += &format!("  {}\n", cut(line));
    }
    text
}
