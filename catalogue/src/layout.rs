//! `layout.toml`: where agents keep skills and plugins, and which parts of a project need no look.

use serde::Deserialize;

use crate::{Page, Words};

pub static LAYOUT: Page<Layout> = page!("layout");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub skills: Skills,
    pub plugins: Plugins,
    pub skipped: Skipped,
    pub ordinary: Ordinary,
    #[serde(rename = "example")]
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skills {
    pub project: Words,
    pub nested: Words,
    pub user: Words,
    pub bundled: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plugins {
    pub manifests: Words,
    pub markers: Words,
    pub parts: Words,
    pub root_variable: String,
    pub marketplace: String,
    pub never_parts: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skipped {
    pub in_sources: Words,
    pub in_load_folders: Words,
    pub for_called_skill: Words,
    pub for_all_skills: Words,
    pub for_secrets: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ordinary {
    pub source: Words,
    pub documents: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub files: Vec<String>,
    pub members: Vec<String>,
}
