//! `permissions.toml`: what the formats in which a skill declares its permissions call each effect.

use serde::Deserialize;

use crate::{Page, Words};

pub static PERMISSIONS: Page<Permissions> = page!("permissions");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permissions {
    pub sections: Words,
    pub skill_security: Vec<Class>,
    pub skillspec: Vec<Class>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    pub effect: String,
    pub names: Words,
    /// The key that lists what it applies to.
    #[serde(default)]
    pub scope: String,
}
