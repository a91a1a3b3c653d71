//! `machine.toml`: what a sandbox is shown of the machine.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static MACHINE: Page<Machine> = page!("machine");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    pub system: Words,
    pub search_path: Words,
    pub off_the_path: Words,
    pub elsewhere: Words,
    pub configuration: Words,
    pub prefix_parts: Words,
    pub utilities: Words,
    pub launchers: BTreeMap<String, Words>,
    #[serde(rename = "interpreter")]
    pub interpreters: Vec<Interpreter>,
    #[serde(rename = "package_cache")]
    pub package_caches: Vec<PackageCache>,
    pub confined: Confined,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageCache {
    pub of: String,
    pub folder: String,
    pub install: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interpreter {
    pub name: String,
    pub adds: String,
    #[serde(default)]
    pub asking: Words,
    pub beside_it: Option<String>,
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confined {
    pub configuration: Words,
    pub scratch_in_home: Words,
    pub misleading_variables: Words,
    pub certificate_variables: Words,
    pub only_start_others: Words,
    pub probed: Words,
}
