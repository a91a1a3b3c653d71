//! `data.toml`: how to tell what the values in a data file are.

use serde::Deserialize;

use crate::{Page, Words};

pub static DATA: Page<Data> = page!("data");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Data {
    pub licences: Words,
    pub records: Words,
    pub describing_keys: Words,
    pub command_keys: Words,
    pub host_keys: Words,
    pub naming_hosts: Words,
    pub top_level_domains: Words,
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub file: String,
    pub text: String,
    pub effects: Vec<String>,
}
