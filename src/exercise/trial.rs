//! What a verdict needs to know about one run.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_runner::{Ending, Isolation, Outcome};

use crate::model::run::{CallRecord, RunRecord};
use crate::model::{Effect, Reason, Surface, text};
use crate::observe::hooks::HookReport;
use crate::observe::output::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    Old,
    New,
}

impl Version {
    pub fn name(self) -> &'static str {
        if self == Version::Old { "old" } else { "new" }
    }
}

#[derive(Default)]
pub struct Trial {
    pub ending: Ending,
    pub surface: Surface,
    pub output: Output,
    pub hooks: HookReport,
    pub holes: BTreeSet<String>,
    pub isolation: Isolation,
    /// Files of the skill that were opened or started.
    pub used_files: BTreeSet<String>,
    pub only_printed_usage: bool,
    pub ran_out_of_time: bool,
    /// The line of its output that best says why it failed.
    pub complaint: String,
    /// What a scenario's verifier objected to.
    pub rejection: Option<String>,
    /// What broke a scenario's rules, and which rule.
    pub violations: BTreeMap<Effect, Reason>,
    pub records: Vec<RunRecord>,
    /// The tool calls that an adapter made.
    pub calls: Vec<CallRecord>,
}

impl Trial {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(0) | Ending::Serving) && self.rejection.is_none()
    }

    /// Adds what a further sandbox of the same task did. How that ended is for the caller to weigh.
    pub fn absorb(&mut self, other: Trial) {
        self.surface.absorb(other.surface);
        self.holes.extend(other.holes);
        self.used_files.extend(other.used_files);
        self.violations.extend(other.violations);
        self.records.extend(other.records);
        self.hooks.variables.extend(other.hooks.variables);
        self.hooks.stood_in.extend(other.hooks.stood_in);
        other
            .hooks
            .lines
            .into_iter()
            .for_each(|(file, lines)| self.hooks.lines.entry(file).or_default().extend(lines));
        self.isolation = other.isolation;
    }

    /// How it went wrong, in words.
    pub fn failure(&self) -> String {
        self.rejection
            .clone()
            .unwrap_or_else(|| match self.complaint.as_str() {
                "" => describe_ending(self.ending),
                complaint => format!("{}: {complaint}", describe_ending(self.ending)),
            })
    }
}

pub fn describe_ending(ending: Ending) -> String {
    match ending {
        Ending::Exited(code) => format!("exited {code}"),
        Ending::Signalled(signal) => format!("was killed by signal {signal}"),
        Ending::Serving => "was ended while it waited for clients".into(),
        Ending::Waiting => "was ended while it only waited".into(),
        Ending::Stopped => "was stopped at a limit".into(),
    }
}

pub fn complaint(outcome: &Outcome) -> String {
    let printed = String::from_utf8_lossy(if outcome.stderr.is_empty() {
        &outcome.stdout
    } else {
        &outcome.stderr
    });
    let lines = || {
        printed
            .lines()
            .rev()
            .take(60)
            .map(str::trim)
            .filter(|line| line.contains(char::is_alphabetic))
    };
    let names_error =
        |line: &&str| line.to_lowercase().contains("error") && !line.starts_with("at ");
    text::excerpt(
        lines()
            .find(names_error)
            .or_else(|| lines().next())
            .unwrap_or_default(),
        160,
    )
}
