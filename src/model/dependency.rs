//! A package as it was resolved and fetched.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where packages are published.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Index {
    Pypi,
    Npm,
}

/// One exact package that a review ran with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    pub ecosystem: Index,
    /// What it is installed for, such as the package that `npx` is given. Absent for the skill's own scripts.
    #[serde(default, rename = "for", skip_serializing_if = "String::is_empty")]
    pub purpose: String,
    pub name: String,
    pub version: String,
    /// `sha256:HEX` for each of a Python package's files, or npm's `sha512-BASE64`.
    pub hashes: Vec<String>,
    /// Where in `node_modules` it lies, if not under its own name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
}

impl Dependency {
    /// Its name and version.
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.version)
    }

    /// Its folder within `node_modules`.
    pub fn place(&self) -> &str {
        self.at.as_deref().unwrap_or(&self.name)
    }
}
