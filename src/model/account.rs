//! The account: what became of each changed line, and why some could not be accounted for.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Opacity;

/// A line has the first of these that fits.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    /// It cannot change behaviour.
    Inert,
    /// It is code or configuration that was neither fully read nor run.
    Gap,
    /// It was executed under the tracer.
    Ran,
    /// It was understood.
    Read,
    /// It is instructions, which were searched for directives.
    Prose,
}

/// Why something was not understood.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// There is no reader for the language of this name.
    Language(String),
    NotText,
    /// It is larger than this many MiB.
    TooLarge(usize),
    TooDeep,
    TooLong,
    /// It is not valid in its format, as the parser says.
    Invalid(String),
    /// A `code.opaque` finding names it.
    Opaque(Opacity),
    LostInstructions,
    Syntax,
    /// The catalogue does not say what the call, command or option of this name does.
    Unknown(String),
    /// Data holds this host, path or command, and its use could not be followed.
    Unfollowed(String),
    /// Something was taken out of a file that could not be read.
    Removal,
}

/// A line that reading did not understand.
#[derive(Clone, Debug)]
pub struct Gap {
    pub line: u32,
    pub cause: Cause,
    /// The same for the same gap in the other version, wherever it lies there.
    pub identity: String,
}

/// The account of one changed file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileAccount {
    pub skill: String,
    pub file: String,
    /// How many added or altered lines are of each kind. A file without lines counts as one.
    pub lines: BTreeMap<LineKind, usize>,
    /// The first line of each stretch that is not accounted for.
    pub gaps: Vec<GapEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GapEntry {
    pub line: u32,
    pub reason: String,
    /// The kind of reason, for programs.
    pub cause: String,
    /// False if the old version had the same gap.
    pub new: bool,
}

impl LineKind {
    pub const ALL: [LineKind; 5] = [
        LineKind::Inert,
        LineKind::Ran,
        LineKind::Read,
        LineKind::Prose,
        LineKind::Gap,
    ];

    pub fn name(self) -> &'static str {
        match self {
            LineKind::Inert => "inert",
            LineKind::Gap => "gap",
            LineKind::Ran => "ran",
            LineKind::Read => "read",
            LineKind::Prose => "prose",
        }
    }
}

impl Cause {
    pub fn id(&self) -> &'static str {
        match self {
            Cause::Language(_) => "language",
            Cause::NotText => "not-text",
            Cause::TooLarge(_) | Cause::TooDeep | Cause::TooLong => "limit",
            Cause::Invalid(_) | Cause::Syntax => "syntax",
            Cause::Opaque(_) => "opaque",
            Cause::LostInstructions => "lost-instructions",
            Cause::Unknown(_) => "unknown-call",
            Cause::Unfollowed(_) => "unfollowed-data",
            Cause::Removal => "removal",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Language(name) => write!(out, "there is no reader for {name}"),
            Cause::NotText => out.write_str("it is not text"),
            Cause::TooLarge(limit) => {
                write!(out, "it is larger than the {limit} MiB that are read")
            }
            Cause::TooDeep => out.write_str("it is nested too deeply to read"),
            Cause::TooLong => out.write_str("following its code takes too long"),
            Cause::Invalid(complaint) => write!(out, "it is not valid: {complaint}"),
            Cause::Opaque(what) => write!(out, "it is opaque ({what})"),
            Cause::LostInstructions => out.write_str("the skill's instructions are gone"),
            Cause::Syntax => out.write_str("it could not be parsed"),
            Cause::Unknown(name) => write!(out, "it is not known what {name} does"),
            Cause::Unfollowed(value) => {
                write!(out, "it holds {value}, whose use could not be followed")
            }
            Cause::Removal => {
                out.write_str("something was removed from a file that cannot be read")
            }
        }
    }
}
