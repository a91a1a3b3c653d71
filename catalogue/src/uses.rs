//! `uses.toml`: what tells one use of a host or a program from another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Page, Words};

pub static USES: Page<Uses> = page!("uses");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Uses {
    pub methods: Methods,
    pub verbs: Verbs,
    pub recipients: Recipients,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Methods {
    pub reading: Words,
    pub changing: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verbs {
    pub asking: Words,
    pub rehearsing_options: Words,
    pub actions: BTreeMap<Action, Words>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipients {
    pub keys: Words,
    pub number_keys: Words,
    pub placeholders: Words,
    pub examples: BTreeMap<String, Vec<String>>,
}

/// What a use of a program does beyond this machine's files, or to all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Destroys,
    /// It sends the user's work to a host that a setting names, and the command line need not.
    Publishes,
    Deploys,
    Pays,
    Installs,
    Grants,
    HandsOutCredentials,
}
