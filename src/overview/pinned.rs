//! A skill, a plugin or a server: whether it is what was pinned, and what it may reach.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::concern::Concern;
use crate::model::text::{enumerate, excerpt};
use crate::model::{Effect, Kind};

/// A person scans a list for these, so their targets are named. The others are counted.
const NAMED_KINDS: [Kind; 3] = [Kind::NetEgress, Kind::ProcExec, Kind::EnvRead];
const MAX_NAMED: usize = 3;

/// The worst comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Standing {
    Revoked,
    Drift,
    #[default]
    Unpinned,
    Missing,
    Match,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    #[default]
    Skill,
    Plugin,
    Server,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub name: String,
    pub form: Form,
    pub status: Standing,
    /// Who withdrew it, or what is wrong with a server.
    pub reason: Option<String>,
    pub version: Option<String>,
    pub source: Option<String>,
    pub path: Option<String>,
    /// Null if it has no pin.
    pub accepted_at: Option<String>,
    pub paused: bool,
    /// What its pin lets it do, as `effect:target`.
    pub reach: Vec<String>,
    pub withheld: Vec<String>,
    /// What says more of it.
    #[serde(skip)]
    pub command: String,
}

impl Standing {
    pub fn name(self) -> &'static str {
        ["REVOKED", "DRIFT", "UNPINNED", "MISSING", "MATCH"][self as usize]
    }
}

impl Item {
    pub fn is_pinned(&self) -> bool {
        self.accepted_at.is_some()
    }

    pub fn targets(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let entries = self.reach.iter();
        entries.filter_map(move |it| it.strip_prefix(kind.name())?.strip_prefix(':'))
    }

    pub(super) fn concern(&self) -> Option<Concern> {
        let what = match self.status {
            Standing::Match => return None,
            Standing::Revoked => "is revoked",
            Standing::Drift => "differs from its pin",
            Standing::Unpinned => "has no pin",
            Standing::Missing => "is pinned, and not installed",
        };
        let text = format!("{} {what}", self.name);
        Some(Concern::new(text, Some(&self.command)))
    }
}

/// In one line. `withheld` is a number of effects.
pub fn describe_reach(reach: &[String], withheld: usize) -> String {
    let effects: Vec<Effect> = reach.iter().filter_map(|it| it.parse().ok()).collect();
    let mut remarks = Vec::new();
    for kind in BTreeSet::from_iter(effects.iter().map(|effect| effect.kind)) {
        let of_kind = effects.iter().filter(|effect| effect.kind == kind);
        remarks.push(if NAMED_KINDS.contains(&kind) {
            let targets = of_kind.map(|effect| excerpt(effect.text(), 40));
            format!("{} {}", kind.name(), enumerate(targets, MAX_NAMED))
        } else {
            format!("{} ({})", kind.name(), of_kind.count())
        });
    }
    if remarks.is_empty() {
        remarks.push("no reach".into());
    }
    if withheld > 0 {
        remarks.push(format!("{withheld} withheld"));
    }
    remarks.join("; ")
}
