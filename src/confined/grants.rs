//! What a confined run is given: the accepted surface and the caller's additions, less what the policy denies.

use std::fmt;

use crate::lock::withheld::{Ban, Withheld};
use crate::model::declaration::Declaration;
use crate::model::matching::{endpoint_matches, is_within, path_matches, split_endpoint};
use crate::model::{Effect, Kind, Pattern, names, place};
use crate::policy::Policy;

pub struct Grants {
    accepted: Vec<Effect>,
    added: Vec<Pattern>,
    declared: Vec<Declaration>,
    policy: Policy,
    withheld: Withheld,
    skill: String,
}

/// Why something is refused whatever else grants it.
pub enum Denial<'a> {
    Policy(&'a Pattern),
    Withheld(&'a Ban),
}

impl fmt::Display for Denial<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Denial::Policy(rule) => write!(out, "the policy denies {rule}"),
            Denial::Withheld(Ban { entry, .. }) => write!(
                out,
                "its pin withholds {} until `skillgate accept` is given --approve {}",
                entry.what, entry.id
            ),
        }
    }
}

impl Grants {
    pub fn new(skill: &str, surface: &[String], added: Vec<Pattern>, policy: Policy) -> Self {
        let accepted = surface
            .iter()
            .filter_map(|text| text.parse().ok())
            .filter(Effect::is_definite)
            .collect();
        Grants {
            accepted,
            added,
            declared: Vec::new(),
            policy,
            withheld: Withheld::default(),
            skill: skill.into(),
        }
    }

    pub fn without(self, withheld: Withheld) -> Self {
        Grants { withheld, ..self }
    }

    /// Drops what was accepted and the skill does not declare. Programs stay in sight, and [`Grants::may_start`] judges them.
    pub fn narrowed_to(mut self, declared: &[Declaration]) -> Self {
        self.accepted.retain(|effect| {
            effect.kind == Kind::ProcExec || declared.iter().all(|one| one.permits(effect))
        });
        self.declared = declared.to_vec();
        self
    }

    /// Whether the skill's declarations permit a program, or the caller does.
    pub fn may_start(&self, program: &str) -> bool {
        let effect = Effect::new(Kind::ProcExec, program);
        self.is_added(Kind::ProcExec, program)
            || self.declared.iter().all(|one| one.permits(&effect))
    }

    /// Whether the caller asks to write `target` or something beneath it, by name.
    pub fn caller_writes_in(&self, target: &str) -> bool {
        self.added
            .iter()
            .any(|Pattern(effect)| effect.kind == Kind::FsWrite && is_within(effect.text(), target))
    }

    pub fn denial(&self, kind: Kind, target: &str) -> Option<Denial<'_>> {
        let by_policy = self
            .policy
            .denying(&self.skill, kind, target)
            .map(Denial::Policy);
        by_policy.or_else(|| self.withheld.refusing(kind, target).map(Denial::Withheld))
    }

    /// The patterns of all that the policy denies or the pin withholds.
    pub fn refused(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let withheld = self.withheld.bans().iter().map(|ban| &ban.reach);
        let all = self.policy.denied(&self.skill).chain(withheld);
        all.filter(move |rule| rule.0.kind == kind)
            .map(|rule| rule.0.text())
    }

    fn all(&self) -> impl Iterator<Item = &Effect> {
        self.accepted
            .iter()
            .chain(self.added.iter().map(|pattern| &pattern.0))
    }

    pub fn names(&self, kind: Kind) -> impl Iterator<Item = String> {
        self.all()
            .filter(move |effect| effect.kind == kind)
            .map(|effect| effect.text().to_owned())
    }

    pub fn has_variable(&self, name: &str) -> bool {
        let is_named = self
            .accepted
            .iter()
            .any(|effect| effect.kind == Kind::EnvRead && effect.text() == name);
        (is_named || self.is_added(Kind::EnvRead, name))
            && self.denial(Kind::EnvRead, name).is_none()
    }

    pub fn has_host(&self, host: &str, port: u16) -> bool {
        let endpoint = format!("{host}:{port}");
        let asked = Effect::new(Kind::NetEgress, &endpoint);
        let is_accepted = self.accepted.iter().any(|effect| effect.covers(&asked));
        (is_accepted || self.is_added(Kind::NetEgress, &endpoint))
            && self.denial(Kind::NetEgress, &endpoint).is_none()
    }

    /// Whether the caller named this very address. No wildcard names one, and nor does a pin.
    pub fn names_address(&self, endpoint: &str) -> bool {
        let asked = names::canonical_endpoint(endpoint);
        self.added.iter().any(|Pattern(effect)| {
            effect.kind == Kind::NetEgress
                && !split_endpoint(effect.text()).0.contains('*')
                && endpoint_matches(&names::canonical_endpoint(effect.text()), &asked)
        })
    }

    fn is_added(&self, kind: Kind, target: &str) -> bool {
        self.added
            .iter()
            .any(|pattern| pattern.matches(kind, target))
    }

    /// Each path with whether it may be written. A folder that only lies on the way to another path is left out.
    pub fn paths(&self) -> Vec<(&str, bool)> {
        let is_on_the_way = |folder: &Effect| {
            let is_deeper = |other: &Effect| {
                other.kind.is_path()
                    && other.text() != folder.text()
                    && is_within(other.text(), folder.text())
            };
            // Nobody accepts the whole home folder by accepting that a script looks at it.
            let names_nothing = folder
                .text()
                .split('/')
                .skip(1)
                .all(|part| part.trim_matches('*').is_empty());
            names_nothing || self.accepted.iter().any(is_deeper)
        };
        let accepted = self
            .accepted
            .iter()
            .filter(|effect| !effect.kind.is_path() || !is_on_the_way(effect));
        let as_path = |effect| match Effect::text(effect) {
            path if effect.kind.is_path() => Some((path, effect.kind == Kind::FsWrite)),
            endpoint if effect.kind == Kind::NetEgress => {
                Some((endpoint.strip_prefix("unix:")?, false))
            }
            _ => None,
        };
        let effects = accepted.chain(self.added.iter().map(|pattern| &pattern.0));
        effects
            .filter(|effect| self.denial(effect.kind, effect.text()).is_none())
            .filter_map(as_path)
            // What is shown can be read.
            .filter(|(path, _)| self.denial(Kind::FsRead, path).is_none())
            .collect()
    }

    /// Whether a path that a grant's wildcard could stand for is really given.
    pub fn has_path(&self, kind: Kind, target: &str) -> bool {
        let gives = |(granted, writes): &(&str, bool)| {
            (*writes || kind == Kind::FsRead)
                && (is_within(target, granted)
                    || granted.contains('*') && place::covers(granted, target))
        };
        let is_open =
            !place::is_in_secret(target) || self.names_sensitive(kind, target, place::is_in_secret);
        is_open
            && (self.is_added(kind, target) || self.paths().iter().any(gives))
            && self.denial(kind, target).is_none()
    }

    /// Whether a sensitive path is given: only by a grant that spells out a path which is as sensitive itself.
    /// A pin gives a secret only by its very name, since nobody saw which files a folder or a wildcard would hold.
    pub fn names_sensitive(
        &self,
        kind: Kind,
        target: &str,
        is_sensitive: impl Fn(&str) -> bool,
    ) -> bool {
        let needs_caller =
            kind == Kind::FsWrite && (place::is_gate_setting(target) || is_run_unasked(target));
        let gives = |effect: &Effect| {
            let path = effect
                .text()
                .strip_prefix("unix:")
                .unwrap_or(effect.text())
                .trim_end_matches("/**");
            let fits = effect.kind == Kind::FsWrite
                || kind == Kind::FsRead && matches!(effect.kind, Kind::FsRead | Kind::NetEgress);
            fits && is_sensitive(path) && (is_within(target, path) || path_matches(path, target))
        };
        let is_secret = place::is_in_secret(target);
        let pin_may_give = |effect: &&Effect| {
            !needs_caller && (!is_secret || effect.text().trim_start_matches("unix:") == target)
        };
        let added = self.added.iter().map(|pattern| &pattern.0);
        self.accepted
            .iter()
            .filter(pin_may_give)
            .chain(added)
            .any(gives)
            && self.denial(kind, target).is_none()
    }

    /// Whether some grant lies strictly beneath `folder`.
    pub fn reaches_into(&self, folder: &str, to_write: bool) -> bool {
        let is_beneath = |path: &str| path != folder && is_within(path, folder);
        self.all().any(|effect| {
            (effect.kind == Kind::FsWrite || !to_write && effect.kind.is_path())
                && is_beneath(effect.text())
        })
    }
}

/// Git's hooks and settings, and an agent's skills, hooks and plugins.
fn is_run_unasked(target: &str) -> bool {
    let parts: Vec<_> = target.split('/').collect();
    let is_agents = |folder: &str| {
        folder.starts_with('.') && place::is_agent_configuration(&format!("./{folder}"))
    };
    parts.contains(&".mcp.json")
        || parts.windows(2).any(|pair| {
            pair[0] == ".git"
                || is_agents(pair[0]) && matches!(pair[1], "skills" | "hooks" | "plugins")
        })
}
