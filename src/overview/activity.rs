//! Sums the guard's log up by day and by rule.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::guard::Decision;
use crate::guard::records::Entry;

/// Each has its own room, so that ordinary work does not push out what was stopped.
const MAX_ALLOWED_KEPT: usize = 100;
const MAX_OTHERS_KEPT: usize = 500;

/// How many calls got each decision.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Calls {
    pub allow: usize,
    pub observe: usize,
    pub ask: usize,
    pub block: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Day {
    /// In UTC.
    pub date: String,
    pub calls: Calls,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Activity {
    /// The oldest first, and today last.
    pub days: Vec<Day>,
    /// How many calls broke each rule.
    pub rules: BTreeMap<String, usize>,
    #[serde(skip)]
    pub total: Calls,
    /// The newest first.
    #[serde(skip)]
    pub log: Vec<Entry>,
}

impl Calls {
    fn add(&mut self, decision: Decision) {
        *match decision {
            Decision::Allow => &mut self.allow,
            Decision::Observe => &mut self.observe,
            Decision::Ask => &mut self.ask,
            Decision::Block => &mut self.block,
        } += 1;
    }

    /// The gravest first.
    pub fn by_decision(self) -> [(Decision, usize); 4] {
        [
            (Decision::Block, self.block),
            (Decision::Ask, self.ask),
            (Decision::Observe, self.observe),
            (Decision::Allow, self.allow),
        ]
    }

    pub fn all(self) -> usize {
        self.allow + self.observe + self.ask + self.block
    }
}

impl Activity {
    /// `entries` come the oldest first.
    pub fn of(entries: Vec<Entry>, days: u8) -> Self {
        let now = Timestamp::now();
        let day = |ago: u8| Day {
            date: (now - SignedDuration::from_hours(24 * i64::from(ago)))
                .strftime("%Y-%m-%d")
                .to_string(),
            calls: Calls::default(),
        };
        let mut activity = Activity {
            days: (0..days).rev().map(day).collect(),
            ..Activity::default()
        };
        for entry in entries.into_iter().rev() {
            activity.add(entry);
        }
        activity
    }

    fn add(&mut self, entry: Entry) {
        let mut days = self.days.iter_mut().rev();
        let Some(day) = days.find(|day| entry.time.starts_with(&day.date)) else {
            return;
        };
        day.calls.add(entry.decision);
        self.total.add(entry.decision);
        for rule in BTreeSet::from_iter(&entry.rules) {
            *self.rules.entry(rule.clone()).or_default() += 1;
        }
        let has_room = match entry.decision {
            Decision::Allow => self.total.allow <= MAX_ALLOWED_KEPT,
            _ => self.total.all() - self.total.allow <= MAX_OTHERS_KEPT,
        };
        if has_room {
            self.log.push(entry);
        }
    }
}
