//! `variables.toml`: what the name of an environment variable says.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static VARIABLES: Page<Variables> = page!("variables");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variables {
    /// `*` stands for any text here and in the other lists of names.
    pub ambient: Words,
    pub set_by_shell: Words,
    pub credentials: Credentials,
    pub places: VariablePlaces,
    /// Names, by the list that they fall under.
    pub examples: BTreeMap<String, Words>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    pub words: Words,
    pub names: Words,
    pub except: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VariablePlaces {
    pub home: Words,
    pub workspace: Words,
    pub temporary: Words,
    pub skill: Words,
    pub skill_in_documentation: Words,
}
