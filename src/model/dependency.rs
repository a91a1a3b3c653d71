//! A package as it was resolved and fetched.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::inventory::{Inventory, Need, Registry, Requirement, Wanted};

/// One exact package that a review ran with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    pub ecosystem: Registry,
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

impl Inventory {
    /// What was resolved settles a range, as a lockfile does.
    pub fn with_resolved(mut self, resolved: &[Dependency]) -> Self {
        self.requirements
            .extend(resolved.iter().map(Dependency::as_requirement));
        self
    }
}

impl Dependency {
    pub fn as_requirement(&self) -> Requirement {
        let registry = self.ecosystem;
        Requirement::new(
            registry,
            &self.name,
            Wanted::Exact(self.version.clone()),
            Need::Locked,
        )
    }

    /// Its name and version.
    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.version)
    }

    /// Its folder within `node_modules`.
    pub fn place(&self) -> &str {
        self.at.as_deref().unwrap_or(&self.name)
    }

    /// What code asks for to get it, which npm lets differ from its name.
    pub fn imported_name(&self) -> &str {
        let mut folders = self.place().rsplit("/node_modules/");
        folders.next().unwrap_or(&self.name)
    }

    pub fn is_release_of(&self, other: &Dependency) -> bool {
        self.ecosystem == other.ecosystem
            && self.name == other.name
            && self.version == other.version
    }
}

/// Packages that were installed together.
#[derive(Clone, Debug)]
pub struct Environment {
    pub registry: Registry,
    pub purpose: String,
    /// On this machine.
    pub folder: String,
    pub packages: Vec<Dependency>,
    /// By the place of each package.
    pub contents: BTreeMap<String, Contents>,
    /// By name, each with its path in the folder.
    pub programs: BTreeMap<String, String>,
}

/// What one package put into an environment.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Its topmost files and folders.
    pub files: BTreeSet<String>,
    /// Python's topmost modules.
    pub modules: BTreeSet<String>,
    pub has_install_script: bool,
}
