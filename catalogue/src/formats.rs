//! `formats.toml`: words of the formats that skillgate reads and writes.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static FORMATS: Page<Formats> = page!("formats");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formats {
    pub chat: Chat,
    pub git: Git,
    pub skillspec: Skillspec,
    #[serde(rename = "forge")]
    pub forges: Vec<Forge>,
    #[serde(rename = "site")]
    pub sites: Vec<Site>,
    pub ci: Vec<CiSystem>,
}

/// The variables by which a CI system names the base of a change.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CiSystem {
    pub name: String,
    pub merge: Option<(String, Vec<String>)>,
    pub commit: Option<String>,
    pub target: String,
    pub before: Option<String>,
    pub event: Option<String>,
    #[serde(default)]
    pub event_keys: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chat {
    pub finished: Words,
    pub calling: Words,
    pub too_long: Words,
    pub filtered: Words,
    pub context_errors: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Git {
    pub settings: Words,
    pub worktree_settings: Words,
    pub storage: Words,
    pub pre_releases: Words,
    pub repository_variables: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skillspec {
    pub agent_config: Words,
    pub ecosystems: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forge {
    pub mark: String,
    /// A URL of the folder `pdf` on the branch `main`.
    pub example: String,
}

/// The addresses of a forge's pages, with `{repository}`, `{old}`, `{new}` and `{folder}` to fill in.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    pub labels: Words,
    pub compare: String,
    pub commit: String,
    pub folder: String,
    /// A repository's address, and its page that compares `a1` with `b2`.
    pub example: (String, String),
}
