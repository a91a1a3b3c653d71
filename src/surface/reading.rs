//! All that reading one version of a skill found.

use std::collections::{BTreeMap, BTreeSet};

use super::interface::Interface;
use super::prose::Passage;
use super::syntax::Outline;
use crate::model::account::{Cause, Gap, LineKind};
use crate::model::inventory::Inventory;
use crate::model::restriction::Restrictions;
use crate::model::{Effect, Surface};
use crate::skill::language::Language;

#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub surface: Surface,
    /// How the code spells the targets that it leaves open.
    pub expressions: BTreeMap<Effect, String>,
    /// Scripts, instructions and manifests of which no line is understood.
    pub unread: BTreeMap<String, Cause>,
    /// Single lines that are not understood, by file.
    pub gaps: BTreeMap<String, Vec<Gap>>,
    /// Code that cannot be read, by the exact hash of what is known of it.
    pub opaque: BTreeMap<String, OpaqueSite>,
    /// What the readers say of files that are no scripts.
    pub claims: BTreeMap<String, Claims>,
    /// Data files whose values were followed into the code that uses them.
    pub followed: BTreeSet<String>,
    /// The prose that the agent is led to, and the text that scripts print.
    pub passages: Vec<Passage>,
    pub inventory: Inventory,
    pub restrictions: Restrictions,
    pub warnings: Vec<String>,
    pub outlines: BTreeMap<String, Outline>,
    /// The files that each document which the agent is led to points to.
    pub references: BTreeMap<String, BTreeSet<String>>,
    /// The scripts that each script imports or starts.
    pub uses: BTreeMap<String, BTreeSet<String>>,
    pub invocations: Vec<Invocation>,
    pub automatic: Vec<AutomaticCommand>,
    pub servers: Vec<DeclaredServer>,
    pub interfaces: BTreeMap<String, Interface>,
    /// Hidden text as decoded, by where it was found. No report may print it.
    pub payloads: Vec<(String, String)>,
    /// Files that are run as scripts although nothing about them says that they are.
    pub disguised: BTreeMap<String, Language>,
    pub(super) sourced: BTreeSet<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Claims {
    pub whole: Option<LineKind>,
    pub lines: BTreeMap<u32, LineKind>,
}

#[derive(Clone, Debug)]
pub struct OpaqueSite {
    /// The short hash that its effect has.
    pub content: String,
    pub file: String,
    pub line: u32,
}

/// A command that documentation shows for one of the skill's scripts.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub script: String,
    /// It may start with `NAME=VALUE` words, and hold placeholders and holes.
    pub command: Vec<String>,
    /// False in a warning, or in a document that nothing points to.
    pub is_instruction: bool,
}

/// Shell text that the agent runs by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct AutomaticCommand {
    pub command: String,
    /// The event of a hook. Absent for a load-time command.
    pub event: Option<String>,
}

/// An MCP server that the agent starts by itself, and speaks to over stdio.
#[derive(Clone, Debug)]
pub struct DeclaredServer {
    pub name: String,
    /// They may hold `${VARIABLES}`, as `variables` and `folder` may.
    pub words: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub folder: Option<String>,
    pub file: String,
    pub line: u32,
}

impl DeclaredServer {
    pub fn starts_as(&self, other: &DeclaredServer) -> bool {
        (&self.words, &self.variables, &self.folder)
            == (&other.words, &other.variables, &other.folder)
    }
}
