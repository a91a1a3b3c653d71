//! The subcommands and options that a script takes.

use std::collections::BTreeMap;

/// A script's arguments, by the subcommands that lead to them, joined by spaces. The script's own are under "".
pub type Interface = BTreeMap<String, Vec<Argument>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Argument {
    /// Absent for a positional one.
    pub flag: Option<String>,
    /// As the script reads it.
    pub name: String,
    pub required: bool,
    /// How many values follow.
    pub values: usize,
    pub choices: Vec<String>,
    pub is_number: bool,
    pub has_default: bool,
    pub help: String,
    /// Set if it excludes the others of its group.
    pub is_exclusive: bool,
}
