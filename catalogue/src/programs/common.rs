//! `commands.toml`: what holds for a command line whichever program it starts.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static COMMANDS: Page<Commands> = page!("commands");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    pub excluding_options: Words,
    pub host_options: Words,
    pub disks: Words,
    pub destructive_statements: Words,
    pub packages: Packages,
    pub housekeeping: Housekeeping,
    /// Shell text, and what reading it finds.
    pub examples: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packages {
    pub default_indexes: Words,
    pub test_frameworks: Words,
    pub placeholders: Words,
    pub local_extensions: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Housekeeping {
    pub searched: Words,
    pub caches: Words,
    pub landmarks: Words,
    pub built_in_settings: Words,
    pub resolver_sockets: Words,
}
