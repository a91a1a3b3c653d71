//! `conventions.toml`: habits of Python and JavaScript code that belong to no one library.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static CONVENTIONS: Page<Conventions> = page!("conventions");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conventions {
    pub common_methods: Words,
    pub constructors: Words,
    pub initialisers: Words,
    pub test_set_up: Words,
    pub temporary_parameters: Words,
    pub changing_sql: Words,
    pub opening_sql: Words,
    pub naming_urls: Words,
    pub plain_encodings: Words,
    pub module_endings: Words,
    pub imported_assets: Words,
    pub compiled_from: BTreeMap<String, String>,
    pub distributions: BTreeMap<String, String>,
}
