//! The lockfile: which content of each skill was accepted, and why.

pub mod agents;
mod bounds;
pub mod cache;
pub mod condition;
pub mod drift;
pub mod file;
pub mod grants;
pub mod installed;
pub mod installers;
pub mod links;
mod names;
pub mod news;
pub mod notices;
mod packed;
pub mod placement;
pub mod plugins;
pub mod recovery;
pub mod rollback;
pub mod servers;
pub mod undone;
mod versions;
pub mod withheld;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skillgate_runner::Node;

pub use self::names::{is_valid_name, name_for, names_for};
use self::packed::{PackedList, PackedMap};
use crate::model::declaration::Declaration;
use crate::model::dependency::Dependency;
use crate::model::{Effect, Finding, Kind, Rule, Surface};
use crate::skill::plugin::Plugin;
use crate::skill::{Origin, Skill};

pub const FILE_NAME: &str = "skills.lock.json";
const SCHEMA_VERSION: u64 = 1;
/// That of a lockfile in which reach is withheld. A release that would grant that reach refuses this version.
const WITHHOLDING_VERSION: u64 = 2;

/// Which content of each skill was accepted, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lockfile {
    pub schema_version: u64,
    pub skills: BTreeMap<String, Pin>,
    /// MCP servers. A release that does not know them keeps them, and starts none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub servers: BTreeMap<String, servers::ServerPin>,
    /// What this release does not know, it keeps.
    #[serde(flatten)]
    pub other: BTreeMap<String, serde_json::Value>,
}

impl Default for Lockfile {
    fn default() -> Self {
        Lockfile {
            schema_version: SCHEMA_VERSION,
            skills: BTreeMap::new(),
            servers: BTreeMap::new(),
            other: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    /// The skill's digest.
    pub sha256: String,
    pub accepted_at: String,
    /// `explicit-initial-pin`, `comparison-pass`, `scenario-pass`, `static-pass`, `assessment-pass` or `approved`.
    pub basis: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What a review held and the user let through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    /// Reach that is refused, in later versions too, until a person approves it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<Approval>,
    /// The secret files that it uses, and that nobody has approved by name. They are not in the surface.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ungranted: Vec<Approval>,
    /// The signed reviews that answered findings in the user's place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviews: Vec<UsedReview>,
    /// Where the skill lies, relative to the lockfile or to `~`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Present if it is the pin of a whole plugin, with the entry that its marketplace has for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<Plugin>,
    /// The links to its folder by which other agents load it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
    /// Where updates come from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Origin>,
    /// The source's version that the content was made from, unless the source's commit holds exactly this content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream: Option<UpstreamVersion>,
    /// `update` leaves it where it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// The digests of versions that were undone, which `update` passes over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rolled_back: Vec<String>,
    /// The digest of an update that awaits an answer, on a branch that has no files to show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offered: Option<String>,
    /// The trusted key that sealed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// The SHA-256 of the `report.json` that it was accepted on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence_sha256: Option<String>,
    /// Each file's SHA-256, followed by ` executable` or ` link` where that applies.
    #[serde(default, skip_serializing_if = "PackedMap::is_empty")]
    #[schemars(with = "BTreeMap<String, String>")]
    pub files: PackedMap,
    /// What it was accepted to do, as `effect:target`.
    #[serde(default, skip_serializing_if = "PackedList::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub surface: PackedList,
    /// Permissions that its package or spec declared, outside its own files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declared: Vec<Declaration>,
    /// The exact packages that it was reviewed with under `--deps`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<Dependency>,
    /// Earlier pins, the oldest first, without their files and surfaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Pin>,
    /// In an earlier pin, how the next one's surface differed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_reach: Option<ReachChange>,
    #[serde(flatten)]
    pub other: BTreeMap<String, serde_json::Value>,
}

/// A finding or a doubt that was answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    /// Its id in the review in which it was answered.
    pub id: String,
    /// `effect:target`, for a finding.
    pub what: String,
    /// For what is not granted: the id of the decision that held it, by which it can be approved too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
}

/// A note of a signed review that was relied on. Only the signed file proves anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsedReview {
    /// As the signers file names them.
    pub signer: String,
    /// The key's fingerprint.
    pub key: String,
    /// The name of the statement's file.
    pub file: String,
    /// The import that held it. Absent for the project's own `skills.reviews`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// A version as its source has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UpstreamVersion {
    pub sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// How the surface of the next pin differed. An earlier surface is worked out from these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReachChange {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gained: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
}

impl Pin {
    /// What it was accepted to do. `None` for a pin of the Node implementation, which recorded nothing of that.
    pub fn recorded_surface(&self) -> Option<Vec<String>> {
        (!self.files.is_empty()).then(|| self.surface.iter().map(Into::into).collect())
    }

    /// The accepted effects of one kind.
    pub fn effects(&self, kind: Kind) -> impl Iterator<Item = Effect> {
        self.surface
            .iter()
            .filter(move |entry| entry.starts_with(kind.name()))
            .filter_map(|entry| entry.parse().ok())
    }

    pub fn grants(&self, effect: &Effect) -> bool {
        let plain = Effect::new(effect.kind, effect.text());
        let mut accepted = self.effects(effect.kind).filter(Effect::is_definite);
        accepted.any(|accepted| accepted.covers(&plain))
    }

    /// Whether it withholds the finding or the decision with this id.
    pub fn withholds(&self, id: &str) -> bool {
        let mut withheld = self.withheld.iter();
        withheld.any(|entry| entry.id == id || entry.decision.as_deref() == Some(id))
    }

    /// It grants no secret file.
    pub fn new(skill: &Skill, surface: &Surface, basis: &str) -> Self {
        let mut secrets = BTreeMap::new();
        for effect in surface.real().filter(|effect| effect.is_of_secret_file()) {
            secrets.insert(effect.to_string(), Finding::id_of(effect, &skill.digest));
        }
        let mut entries = surface_entries(surface);
        entries.retain(|entry| !secrets.contains_key(entry));
        let ungranted = secrets.into_iter().map(|(what, id)| Approval {
            id,
            what,
            decision: None,
        });
        Pin {
            sha256: skill.digest.clone(),
            accepted_at: format!("{:.3}", jiff::Timestamp::now()),
            basis: basis.into(),
            plugin: skill.provenance.plugin.clone(),
            signer: skill.provenance.signer.clone(),
            declared: skill.provenance.declared.clone(),
            dependencies: skill.provenance.dependencies.clone(),
            files: file_entries(skill),
            surface: entries.iter().collect(),
            ungranted: ungranted.collect(),
            ..Pin::default()
        }
    }
}

/// A surface as a pin records it: sorted, and each entry once.
pub fn surface_entries(surface: &Surface) -> Vec<String> {
    let entries: BTreeSet<_> = surface
        .real()
        .filter(|effect| effect.kind.is_reach() && Rule::of(effect) != Rule::ReadingRequest)
        .map(ToString::to_string)
        .collect();
    entries.into_iter().collect()
}

pub fn file_entries(skill: &Skill) -> PackedMap {
    let mut entries = PackedMap::default();
    for (path, node) in &skill.files {
        let kind = match node {
            Node::File {
                executable: true, ..
            } => " executable",
            Node::Link { .. } => " link",
            _ => "",
        };
        entries.insert(path, &format!("{}{kind}", skill.hashes[path]));
    }
    entries
}
