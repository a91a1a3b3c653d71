//! `markdown.toml`: how Markdown marks commands and code, and how it hides text.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static MARKDOWN: Page<Markdown> = page!("markdown");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Markdown {
    pub extensions: Words,
    pub not_instructions: Words,
    pub reference_folders: Words,
    pub fences: Fences,
    pub commands: Commands,
    pub foreign: Foreign,
    pub hidden: Hidden,
    #[serde(rename = "example")]
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fences {
    pub shell: Words,
    pub prose: Words,
    pub mixed: Words,
    pub powershell: Words,
    pub settings: Words,
    pub signs: BTreeMap<String, Words>,
    pub extensions: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    pub also_words: Words,
    pub downloaders: Words,
    pub download_words: Words,
    pub skill_folder: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Foreign {
    pub reading: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hidden {
    /// What opens and closes each.
    pub comments: Vec<(String, String)>,
    pub attributes: Words,
}

/// The text of a `SKILL.md`, and its effects that block.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub text: String,
    pub blocks: Vec<String>,
}
