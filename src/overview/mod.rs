//! The state of a project's skills and of its guard, as the one value that `status` renders.

mod activity;
mod concern;
mod pinned;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::activity::{Activity, Calls};
pub use self::concern::Concern;
pub use self::pinned::{Form, Item, Standing, describe_reach};
use crate::lock::news::News;
use crate::model::text::count;
use crate::policy::Mode;

const VERSION: u32 = 1;

/// What `skillgate status --json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub version: u32,
    pub status: Health,
    pub generated_at: String,
    pub counts: Counts,
    /// All that makes the status ATTENTION.
    pub concerns: Vec<Concern>,
    #[serde(flatten)]
    pub facts: Facts,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub project: String,
    pub lock: String,
    /// Skills, plugins and servers. Those that do not match their pins come first.
    pub skills: Vec<Item>,
    pub updates: Updates,
    /// The calls that wait for `guard approve`.
    pub waiting: Vec<WaitingCall>,
    pub mode: Mode,
    /// Those that are in use, or have the hook.
    pub agents: Vec<AgentState>,
    pub activity: Activity,
    /// What else is wrong, and what could not be read.
    #[serde(skip)]
    pub problems: Vec<Concern>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Health {
    Ok,
    Attention,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Updates {
    /// As `outdated` and `update` last found them.
    pub known: Vec<Update>,
    /// The oldest of the pins' latest checks.
    pub checked_at: Option<String>,
    /// The pins that follow a source, and were not checked at their present version.
    pub unchecked: Vec<String>,
    /// The `skillgate/*` branches, also of remotes, that HEAD has not merged.
    pub branches: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    pub name: String,
    pub status: News,
    /// A tag or a commit.
    pub latest: Option<String>,
    pub checked_at: String,
}

#[derive(Serialize, JsonSchema)]
pub struct WaitingCall {
    pub id: String,
    pub time: String,
    pub tool: String,
    pub call: String,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentState {
    pub name: String,
    /// Whether its tool calls reach the hook.
    pub gated: bool,
    pub summary: String,
    pub caveats: Vec<String>,
}

/// Each is present, also when it is 0.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub concerns: usize,
    /// Of skills, plugins and servers.
    pub pins: usize,
    pub servers: usize,
    pub matching: usize,
    pub drifted: usize,
    pub missing: usize,
    pub revoked: usize,
    pub unpinned: usize,
    pub paused: usize,
    pub updates_waiting: usize,
    pub updates_unchecked: usize,
    pub update_branches: usize,
    pub calls_waiting: usize,
    pub agents_gated: usize,
    pub agents_not_gated: usize,
    /// Over the days of `activity`.
    pub calls: Calls,
}

impl Health {
    pub fn name(self) -> &'static str {
        ["OK", "ATTENTION"][self as usize]
    }
}

impl Facts {
    /// A waiting update or a stopped call is none, since both show the gate at work.
    fn concerns(&self) -> Vec<Concern> {
        let mut concerns = Vec::from_iter(self.skills.iter().filter_map(Item::concern));
        concerns.extend(self.problems.iter().cloned());
        if self.agents.is_empty() {
            let install = Some("skillgate guard install");
            concerns.push(Concern::new("no agent is gated", install));
        }
        for agent in self.agents.iter().filter(|agent| !agent.gated) {
            let text = format!("{} is not gated", agent.name);
            concerns.push(Concern::new(text, Some("skillgate guard status")));
        }
        if !self.waiting.is_empty() {
            let text = format!("{} waiting for a person", count(self.waiting.len(), "call"));
            concerns.push(Concern::new(text, Some("skillgate guard pending")));
        }
        concerns
    }

    fn counts(&self, concerns: usize) -> Counts {
        let items = |test: &dyn Fn(&Item) -> bool| self.skills.iter().filter(|it| test(it)).count();
        let with = |standing| items(&|it| it.status == standing);
        let agents_gated = self.agents.iter().filter(|agent| agent.gated).count();
        Counts {
            concerns,
            pins: items(&Item::is_pinned),
            servers: items(&|it| it.form == Form::Server),
            matching: with(Standing::Match),
            drifted: with(Standing::Drift),
            missing: with(Standing::Missing),
            revoked: with(Standing::Revoked),
            unpinned: with(Standing::Unpinned),
            paused: items(&|it| it.paused),
            updates_waiting: self.updates.known.len(),
            updates_unchecked: self.updates.unchecked.len(),
            update_branches: self.updates.branches.len(),
            calls_waiting: self.waiting.len(),
            agents_gated,
            agents_not_gated: self.agents.len() - agents_gated,
            calls: self.activity.total,
        }
    }
}

impl Overview {
    pub fn of(mut facts: Facts) -> Self {
        let order = |it: &Item| (it.status, it.name.clone());
        facts.skills.sort_by_cached_key(order);
        let concerns = facts.concerns();
        Overview {
            version: VERSION,
            status: match concerns.is_empty() {
                true => Health::Ok,
                false => Health::Attention,
            },
            generated_at: format!("{:.0}", jiff::Timestamp::now()),
            counts: facts.counts(concerns.len()),
            concerns,
            facts,
        }
    }
}
