//! `binaries.toml`: what a file that is no text holds.

use serde::Deserialize;

use crate::{Page, Words};

pub static BINARIES: Page<Binaries> = page!("binaries");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binaries {
    pub documents: Words,
    pub active_members: Words,
    #[serde(rename = "format")]
    pub formats: Vec<Format>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Format {
    pub holds: Holds,
    /// Each character stands for one byte. With none, the extension decides.
    #[serde(default)]
    pub signatures: Words,
    #[serde(default)]
    pub offset: usize,
    #[serde(default)]
    pub extensions: Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holds {
    Program,
    Bytecode,
    Pickle,
    Archive,
    /// A picture, a font, a recording, a document or a table.
    Media,
}
