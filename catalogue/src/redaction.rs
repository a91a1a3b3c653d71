//! `redaction.toml`: what marks a value in a command as a secret.

use serde::Deserialize;

use crate::{Page, Words};

pub static REDACTION: Page<Redaction> = page!("redaction");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redaction {
    pub keys: Words,
    pub headers: Words,
    pub schemes: Words,
    pub login_options: Words,
    pub reads_secret: Words,
    pub printers: Words,
    pub examples: Vec<String>,
    #[serde(rename = "command")]
    pub commands: Vec<Command>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub words: Words,
    pub options: Words,
    pub example: String,
}
