//! The permissions that a skill declares for itself. They can narrow what it may do, and never excuse anything.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matching::is_within;
use super::{Effect, Kind, Pattern, place};

/// Starts a path pattern that stands for one of [`place::class`].
pub const CLASS: &str = "class:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Declaration {
    /// `clictl`, `skill-manifest`, `skillerr` or `skillspec`.
    pub format: String,
    /// Where it was read from.
    pub file: String,
    /// An effect that is not listed is not limited.
    pub limits: Vec<Limit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limit {
    pub effect: Kind,
    pub allow: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
}

fn matches(kind: Kind, pattern: &str, target: &str) -> bool {
    let is_on_the_way =
        || kind.is_path() && !place::is_secret(target) && is_within(pattern, target);
    pattern == target
        || match pattern.strip_prefix(CLASS) {
            Some(class) => place::class(target) == class,
            None => Pattern(Effect::new(kind, pattern)).matches(kind, target) || is_on_the_way(),
        }
}

impl Limit {
    fn allows(&self, target: &str) -> bool {
        self.allow
            .iter()
            .any(|pattern| matches(self.effect, pattern, target))
    }

    fn denies(&self, target: &str) -> bool {
        self.deny
            .iter()
            .any(|pattern| matches(self.effect, pattern, target))
    }
}

impl Declaration {
    fn limit(&self, kind: Kind) -> Option<&Limit> {
        self.limits.iter().find(|limit| limit.effect == kind)
    }

    pub fn permits(&self, effect: &Effect) -> bool {
        self.limit(effect.kind)
            .is_none_or(|limit| limit.allows(effect.text()) && !limit.denies(effect.text()))
    }

    /// The patterns that `newer` permits and this does not. A declaration that is gone permits everything.
    pub fn widened_by(&self, newer: Option<&Declaration>) -> Vec<Effect> {
        let mut wider = Vec::new();
        for before in &self.limits {
            let everything = Limit {
                effect: before.effect,
                allow: vec!["*".into()],
                deny: Vec::new(),
            };
            let after = newer
                .and_then(|newer| newer.limit(before.effect))
                .unwrap_or(&everything);
            let added = after.allow.iter().filter(|pattern| !before.allows(pattern));
            let lifted = before.deny.iter().filter(|pattern| after.allows(pattern));
            wider.extend(
                added
                    .chain(lifted)
                    .filter(|pattern| !after.denies(pattern))
                    .map(|pattern| Effect::new(before.effect, pattern)),
            );
        }
        wider
    }
}
