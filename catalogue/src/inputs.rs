//! `inputs.toml`: what to make up for a command that is run with no scenario.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static INPUTS: Page<Inputs> = page!("inputs");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    pub outputs: Words,
    pub folders: Words,
    pub files: Words,
    pub structured: Words,
    pub numbers: Words,
    pub addresses: Words,
    pub owners: Words,
    pub recipients: Words,
    pub checkouts: Words,
    pub project_variables: Words,
    pub package_lists: Words,
    pub formats: BTreeMap<String, String>,
    pub values: Vec<Value>,
    pub main_arguments: Words,
    pub always_stood_in: Words,
    pub rejections: Words,
    pub file_types: BTreeMap<String, String>,
    pub alike: BTreeMap<String, String>,
    pub examples: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Value {
    pub words: Words,
    pub value: String,
}
