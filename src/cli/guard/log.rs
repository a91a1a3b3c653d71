//! `skillgate guard log`.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::cli::console_io::{answer, warn};
use crate::guard::Decision;
use crate::guard::records::{self, Entry};
use crate::model::text::{count, printable};

/// Show the calls that the hook has judged, and sum them up
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate guard log --since 2h --decision block")]
pub struct Log {
    /// Only calls with this decision; give it once for each
    #[arg(long, value_enum)]
    decision: Vec<Decision>,
    /// Only calls that broke this rule, such as pin, policy, not-allowed or destructive
    #[arg(long)]
    rule: Option<String>,
    /// Only calls of the conversation whose id starts with this
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only calls of this tool, such as Bash or Read
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only calls that used this pinned skill
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// Only calls that are younger than this, such as 30m, 2h or 7d
    #[arg(long, value_name = "AGE", value_parser = age)]
    since: Option<SignedDuration>,
    /// Show only the newest N; the sums count them all
    #[arg(long, value_name = "N", default_value = "50")]
    limit: usize,
    /// Show only the sums
    #[arg(long)]
    summary: bool,
    /// Print the policy lines that would have allowed this project's calls
    #[arg(long, conflicts_with_all = ["summary", "limit"])]
    suggest: bool,
}

fn age(text: &str) -> Result<SignedDuration, String> {
    let days = text
        .strip_suffix('d')
        .and_then(|days| days.parse::<u16>().ok())
        .map(|days| SignedDuration::from_hours(i64::from(days) * 24));
    days.or_else(|| text.parse().ok())
        .ok_or("write it as a number and s, m, h or d".into())
}

fn tally<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

impl Log {
    fn takes(&self, entry: &Entry) -> bool {
        let is_recent = |age| {
            entry
                .time
                .parse()
                .is_ok_and(|time| Timestamp::now().duration_since(time) <= age)
        };
        (self.decision.is_empty() || self.decision.contains(&entry.decision))
            && self
                .rule
                .as_ref()
                .is_none_or(|rule| entry.rules.contains(rule))
            && self
                .skill
                .as_ref()
                .is_none_or(|skill| entry.skills.contains(skill))
            && self
                .session
                .as_ref()
                .is_none_or(|start| entry.session.starts_with(start))
            && self
                .tool
                .as_ref()
                .is_none_or(|tool| entry.tool.eq_ignore_ascii_case(tool))
            && self.since.is_none_or(is_recent)
    }

    pub fn run(self, json: bool) -> Result<u8> {
        let (mut entries, damaged) = records::read()?;
        if damaged > 0 {
            warn(&format!(
                "{} of the log could not be read",
                count(damaged, "line")
            ));
        }
        entries.retain(|entry| self.takes(entry));
        if self.suggest {
            return super::suggest::run(&entries, json);
        }
        let shown =
            &entries[entries
                .len()
                .saturating_sub(if self.summary { 0 } else { self.limit })..];
        let decisions = tally(entries.iter().map(|entry| entry.decision.name()));
        let rules = tally(
            entries
                .iter()
                .flat_map(|entry| &entry.rules)
                .map(String::as_str),
        );
        let mut lines = Vec::new();
        for entry in shown {
            lines.push(format!(
                "{:.19}  {:7}  {}  {}",
                entry.time,
                entry.decision.name(),
                entry.tool,
                entry.call
            ));
            lines.extend(
                entry
                    .reasons
                    .iter()
                    .map(|reason| format!("{:21}{reason}", "")),
            );
        }
        let list = |counts: &BTreeMap<&str, usize>| {
            counts
                .iter()
                .map(|(name, number)| format!(", {number} {name}"))
                .collect::<String>()
        };
        lines.push(format!(
            "{}{}",
            count(entries.len(), "call"),
            list(&decisions)
        ));
        lines.extend(
            list(&rules)
                .strip_prefix(", ")
                .map(|rules| format!("By rule: {rules}")),
        );
        let document = json!({"entries": shown, "calls": entries.len(), "decisions": decisions, "rules": rules});
        answer(
            json,
            &document,
            &lines
                .iter()
                .map(|line| printable(line) + "\n")
                .collect::<String>(),
        )
        .map(|()| 0)
    }
}
