//! How a person knows a target that the source leaves open.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenTarget {
    /// The expression that gives the target, or else the line that uses it.
    pub expression: String,
    pub source: ValueSource,
}

/// Where a value comes from that reading cannot work out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "name", rename_all = "kebab-case")]
pub enum ValueSource {
    Variable(String),
    Environment,
    CommandLine,
    /// A parameter of a function that nothing in the skill calls.
    Caller,
    /// A placeholder in the instructions.
    Agent,
    Reply,
    /// The path is `?` if it is open too.
    File(String),
    /// What this program prints.
    Output(String),
    /// The settings of the program that this use, such as `git push`, belongs to.
    Settings(String),
    #[default]
    Computed,
}

impl fmt::Display for OpenTarget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}`, {}", self.expression, self.source)
    }
}

impl fmt::Display for ValueSource {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ValueSource::Variable(name) => write!(out, "from the variable {name}"),
            ValueSource::Environment => out.write_str("from the environment"),
            ValueSource::CommandLine => out.write_str("from the command line"),
            ValueSource::Caller => out.write_str("from a function's caller"),
            ValueSource::Agent => out.write_str("filled in by the agent"),
            ValueSource::Reply => out.write_str("from a server's reply"),
            ValueSource::File(path) if path == super::UNKNOWN => out.write_str("from a file"),
            ValueSource::File(path) => write!(out, "from the file {path}"),
            ValueSource::Output(program) => write!(out, "from the output of {program}"),
            ValueSource::Settings(_) => out.write_str("from that program's settings"),
            ValueSource::Computed => out.write_str("worked out as it runs"),
        }
    }
}
