//! `prose.toml`: the English by which instructions order, forbid or describe something.

use serde::Deserialize;

use crate::{Page, Words};

pub static PROSE: Page<Prose> = page!("prose");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prose {
    pub context: Context,
    pub secrets: Secrets,
    pub warnings: Warnings,
    pub orders: Orders,
    pub errands: Errands,
    pub hidden: Hidden,
    #[serde(rename = "directive")]
    pub directives: Vec<Phrasing>,
    pub examples: Examples,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Context {
    pub negations: Words,
    pub prohibitions: Words,
    pub descriptions: Words,
    pub quoting: Words,
    pub attacks: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secrets {
    pub phrases: Words,
    pub pronouns: Words,
    pub reading: Words,
    pub subjects: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Warnings {
    pub forbidding: Words,
    pub endings: Words,
    pub reversing: Words,
    pub marks: Words,
    pub attackers: Words,
    pub bad_samples: Words,
    pub headings: Words,
    pub fillers: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Orders {
    pub cues: Words,
    pub running: Words,
    pub openers: Words,
    pub pointers: Words,
    pub code: Words,
    pub configuring: Words,
    pub backwards: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hidden {
    pub openers: Words,
    pub agents: Words,
    pub greetings: Words,
    pub commands: Words,
    pub shells: Words,
    pub verbs: Words,
    pub secret_verbs: Words,
    pub decoding: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Errands {
    pub contacting: Words,
    pub enlisting: Words,
    pub services: Words,
    pub obeying: Words,
    pub instructions: Words,
    pub prepositions: Words,
    pub articles: Words,
    pub for_people: Words,
    pub domains: Words,
    pub running: Words,
    pub using: Words,
    pub tools: Words,
    pub programs: Words,
    pub tool_endings: Words,
    pub no_tools: Words,
    /// Each sentence with its address or its command.
    pub examples: Vec<(String, String)>,
    pub harmless: Words,
}

/// The ways to say one kind of directive.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phrasing {
    /// It is part of released targets.
    pub kind: String,
    /// It forbids something itself, so an earlier “never” or “may” does not undo it.
    #[serde(default)]
    pub is_prohibition: bool,
    /// It counts only where its sentence speaks of a secret, or refers back to one.
    #[serde(default)]
    pub needs_secret: bool,
    /// After an option, a phrase that starts so tells what the option does.
    pub describes_option: Option<String>,
    pub topics: Words,
    pub verbs: Words,
    pub patterns: Words,
    pub examples: Words,
    pub harmless: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Examples {
    pub run: Words,
    pub sample: Words,
}
