//! `places.toml`: what kind of place a path names.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static PLACES: Page<Places> = page!("places");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Places {
    pub roots: Roots,
    pub secrets: Secrets,
    pub agents: Agents,
    pub startup: Startup,
    /// Paths, by their class.
    pub examples: BTreeMap<String, Words>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Roots {
    pub temporary: Words,
    pub system: Words,
    pub harmless_devices: Words,
    pub real_top_folders: Words,
    pub scratch_extensions: Words,
    pub shared_folders: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secrets {
    pub folders: Words,
    pub names: Words,
    pub extensions: Words,
    pub json_names: Words,
    pub places: Words,
    pub templates: Words,
    pub often_committed: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agents {
    pub folders: Words,
    pub names: Words,
    pub settings: Words,
    pub gate: Words,
    pub history: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Startup {
    pub names: Words,
    pub places: Words,
}
