//! `manifests.toml`: what holds for the manifests of every agent, and the files of package managers.

use serde::Deserialize;

use crate::{Page, Words};

pub static MANIFESTS: Page<Manifests> = page!("manifests");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifests {
    pub sample_folders: Words,
    pub for_people: Words,
    pub cautious_modes: Words,
    pub informing_commands: Words,
    pub signs_of_refusal: Words,
    pub node: Node,
    pub python: Python,
    pub indexes: Indexes,
    #[serde(rename = "file")]
    pub files: Vec<File>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub dependencies: Words,
    pub optional: Words,
    pub development: Words,
    pub constraints: Words,
    pub install_scripts: Words,
    pub authors_own: Words,
    pub followed: Words,
    pub inert: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Python {
    pub package_tables: Words,
    pub optional: Words,
    pub development: Words,
    pub constraints: Words,
    pub command_tables: Words,
    pub origins: Words,
    pub inert: Words,
    pub installers_own: Words,
    pub editable: Words,
    pub includes: Words,
    pub constraining: Words,
    pub plain_options: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Indexes {
    pub marks: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub reader: Reader,
    /// For a reader that serves several.
    #[serde(default)]
    pub ecosystem: String,
    /// How a lockfile lists its packages.
    pub format: Option<LockFormat>,
    pub paths: Words,
    pub example: String,
    pub blocks: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reader {
    PackageJson,
    PythonProject,
    Requirements,
    Conda,
    Makefile,
    Lockfile,
    /// Only the indexes in it are read. The rest is data like any other.
    Settings,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LockFormat {
    Npm,
    Yarn,
    Pnpm,
    Python,
}
