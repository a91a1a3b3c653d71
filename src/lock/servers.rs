//! The pin of an MCP server: what starts it, what it offers, and what it may reach.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::mcp::{Change, Offer};
use crate::model::dependency::Dependency;
use crate::model::text::command_line;
use crate::model::{Pattern, sha256, short_hash};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerPin {
    /// The digest of all below, but for `acceptedAt` and `reason`.
    pub sha256: String,
    pub accepted_at: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// With `{project}` for the lockfile's folder, and without secrets.
    pub command: Vec<String>,
    /// Where it was started, relative to the lockfile.
    pub folder: String,
    /// The digest of each file that the command runs, by its path, and of each package, as `package NAME`.
    pub code: BTreeMap<String, String>,
    /// The exact packages that it gets in place of those that `npx` or `uvx` would fetch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<Dependency>,
    /// What its code was read to do, as `effect:target`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub surface: Vec<String>,
    /// What the user granted beside that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Pattern>,
    /// Folders that it is shown read-only.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<String>,
    pub offer: Offer,
    /// What it offers in the protocol's stateless generation, if that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stateless_offer: Option<Offer>,
    #[serde(flatten)]
    pub other: BTreeMap<String, serde_json::Value>,
}

/// One way in which a pin differs from the one before.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ServerChange {
    pub change: Change,
    /// Such as `tool erase` or `reach net.egress:api.ledger.test`.
    pub what: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<serde_json::Value>,
}

impl ServerChange {
    pub fn needs_approval(&self) -> bool {
        self.change != Change::Removed
    }
}

impl ServerPin {
    /// What `sha256` should be.
    pub fn digest(&self) -> String {
        let content = ServerPin {
            sha256: String::new(),
            accepted_at: String::new(),
            reason: None,
            ..self.clone()
        };
        sha256(serde_json_canonicalizer::to_vec(&content).unwrap_or_default())
    }

    pub fn offers(&self) -> impl Iterator<Item = &Offer> {
        [&self.offer].into_iter().chain(&self.stateless_offer)
    }

    pub fn reach(&self) -> Vec<String> {
        let allowed = self.allowed.iter().map(ToString::to_string);
        self.surface.iter().cloned().chain(allowed).collect()
    }

    /// All but the offer, by what it is called in a change.
    fn terms(&self) -> BTreeMap<String, Option<String>> {
        let mut terms = BTreeMap::new();
        if !self.command.is_empty() {
            terms.insert("command".into(), Some(command_line(&self.command)));
            terms.insert("folder".into(), Some(self.folder.clone()));
        }
        let code = self.code.iter();
        terms.extend(code.map(|(name, digest)| (format!("code {name}"), Some(digest.clone()))));
        let listed = (self.surface.iter().map(|it| format!("reach {it}")))
            .chain(self.allowed.iter().map(|it| format!("grant {it}")))
            .chain(self.mounts.iter().map(|it| format!("mount {it}")));
        let package = |it: &Dependency| {
            let record = short_hash(json!(it).to_string());
            format!("package {} ({record:.8})", it.label())
        };
        let listed = listed.chain(self.dependencies.iter().map(package));
        terms.extend(listed.map(|what| (what, None)));
        terms
    }

    pub fn changes_from(&self, old: &ServerPin) -> Vec<ServerChange> {
        let (before, now, mut changes) = (old.terms(), self.terms(), Vec::new());
        let gone = before.keys().filter(|what| !now.contains_key(*what));
        for what in now.keys().chain(gone) {
            let (old, new) = (before.get(what), now.get(what));
            let change = match (old, new) {
                _ if old == new => continue,
                (None, _) => Change::Added,
                (_, None) => Change::Removed,
                _ => Change::Changed,
            };
            let [old, new] = [old, new].map(|it| it.cloned().flatten().map(|it| json!(it)));
            let what = what.clone();
            changes.push(ServerChange {
                change,
                what,
                old,
                new,
            });
        }
        let stateless = |pin: &ServerPin| pin.stateless_offer.clone().unwrap_or(pin.offer.clone());
        let mut differences = old.offer.differences(&self.offer);
        for other in stateless(old).differences(&stateless(self)) {
            if !differences.contains(&other) {
                differences.push(other);
            }
        }
        changes.extend(differences.into_iter().map(|it| ServerChange {
            change: it.change(),
            what: it.to_string(),
            old: it.old,
            new: it.new,
        }));
        changes
    }
}
