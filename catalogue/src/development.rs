//! `development.toml`: the tools and places of everyday work on a project.

use serde::Deserialize;

use crate::{Page, Words};

pub static DEVELOPMENT: Page<Development> = page!("development");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Development {
    pub sources: Words,
    pub installed_tools: String,
    pub fetching_verbs: Words,
    pub fetch_imports: Words,
    pub tools: Vec<Tools>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Tools {
    pub names: Words,
    pub only: Words,
    pub except: Words,
    pub restores: bool,
}
