//! `agents/`: the manifests and headers that each agent obeys, and what their keys mean.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::{Shelf, Words};

pub static AGENTS: Shelf<Agent> = shelf!("agents", Agent);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub names: Words,
    #[serde(default)]
    pub manifests: Vec<Files>,
    /// Markdown that it loads without being pointed to it. The format is that of the header.
    #[serde(default)]
    pub documents: Vec<Files>,
    /// A format that several agents describe has the keys of all of them.
    #[serde(default)]
    formats: BTreeMap<String, Keys>,
    /// A hook of one of these events can refuse what the agent is about to do.
    #[serde(default)]
    pub guarding_events: Words,
    /// `${NAME}` stands for the plugin's folder.
    #[serde(default)]
    pub root_variables: Words,
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Files {
    pub format: String,
    /// From the folder of the skill or plugin, in lower case. `*` stands for any text.
    #[serde(default)]
    pub paths: Words,
    #[serde(default)]
    pub within: Within,
    /// Having one makes a folder a plugin.
    #[serde(default)]
    pub marks_plugin: bool,
    /// Names of files that may as well be some other program's. Only their known keys count.
    #[serde(default)]
    pub lookalikes: Words,
}

/// The folders that `paths` may start from.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Within {
    #[default]
    Any,
    Top,
    Plugin,
}

/// A key is a dotted path, which passes through lists.
#[derive(Deserialize)]
struct Keys {
    /// It has the keys of these formats too.
    #[serde(default)]
    like: Words,
    named_by: Option<String>,
    #[serde(default)]
    stands_alone: bool,
    rest: Option<String>,
    #[serde(default)]
    parts: BTreeMap<String, String>,
    #[serde(default)]
    members: BTreeMap<String, String>,
    #[serde(default)]
    documents: BTreeMap<String, String>,
    #[serde(default)]
    servers: BTreeMap<String, String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(flatten)]
    roles: BTreeMap<Role, Words>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It starts nothing and grants nothing.
    Inert,
    /// The model reads it.
    Prose,
    /// The grant of its hook or server already stands for it.
    Covered,
    /// Each value but `false` is a grant, as is each item of a list.
    Settings,
    /// What the agent may use without asking.
    Tools,
    /// How much the agent asks.
    Modes,
    /// Events with their handlers, or the path of a file of them.
    Hooks,
    /// Handlers that need no event, or the path of a file of them.
    Handlers,
    /// A shell command that the agent runs by itself.
    Commands,
    /// A URL that is a grant by itself.
    Addresses,
    /// A URL that is part of some other grant.
    Urls,
    /// `${NAME}` in it reads a variable.
    Expanded,
    /// Paths of code that runs inside the agent.
    Modules,
    /// Paths of folders whose files are reviewed for what they are.
    Folders,
    /// Markdown that the agent loads.
    Instructions,
    /// The same, in which `!{...}` runs a command.
    Templates,
    /// Where a plugin's files come from.
    Sources,
    /// Each entry forbids something.
    Bans,
    /// Only its entries are allowed, and without it everything is.
    Only,
    /// It restricts by being there.
    Conditions,
    RestrictsIfTrue,
    RestrictsIfFalse,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Role(Role),
    /// A table of this format, or a list of them.
    Part(&'static str),
    /// Paths of Markdown files, or folders of them, whose header has this format.
    Documents(&'static str),
    /// Paths of manifests of this format.
    Files(&'static str),
    /// Servers of this protocol by name, or the path of a file of them, whose format has the protocol's name.
    Servers(&'static str),
}

/// All that the agents say of one format.
#[derive(Default)]
pub struct Format {
    pub keys: BTreeMap<&'static str, Meaning>,
    /// Keys that may hold a table of named things, each of this format.
    pub members: BTreeMap<&'static str, &'static str>,
    /// The key whose value tells one table of a list from the others.
    pub named_by: Option<&'static str>,
    /// What it restricts goes away with it.
    pub stands_alone: bool,
    /// A file may leave out this key, and have its content at the top.
    pub rest: Option<&'static str>,
}

/// An update, by the text of each file, and the effects that block it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    #[serde(default)]
    pub old: BTreeMap<String, String>,
    pub new: BTreeMap<String, String>,
    pub blocks: Vec<String>,
}

impl Format {
    /// One that no agent describes has no keys.
    pub fn named(name: &str) -> &'static Format {
        static FORMATS: LazyLock<BTreeMap<&str, Format>> = LazyLock::new(|| {
            let mut formats = BTreeMap::new();
            for name in AGENTS.all().flat_map(|agent| agent.formats.keys()) {
                formats
                    .entry(name.as_str())
                    .or_insert_with(|| Format::merged(name));
            }
            formats
        });
        static EMPTY: LazyLock<Format> = LazyLock::new(Format::default);
        FORMATS.get(name).unwrap_or(&EMPTY)
    }

    pub fn is_inert(&self, key: &str) -> bool {
        self.keys.get(key) == Some(&Meaning::Role(Role::Inert))
    }

    /// Whether some key lies beneath `key`.
    pub fn goes_into(&self, key: &str) -> bool {
        let start = format!("{key}.");
        self.keys.keys().any(|known| known.starts_with(&start))
    }

    fn merged(name: &str) -> Format {
        let mut format = Format::default();
        format.add(name);
        format
    }

    fn add(&mut self, name: &str) {
        let described = || AGENTS.all().filter_map(|agent| agent.formats.get(name));
        for other in described().flat_map(|keys| keys.like.iter()) {
            self.add(other);
        }
        for keys in described() {
            for (role, words) in &keys.roles {
                self.keys
                    .extend(words.iter().map(|key| (key, Meaning::Role(*role))));
            }
            self.add_table(&keys.parts, Meaning::Part);
            self.add_table(&keys.documents, Meaning::Documents);
            self.add_table(&keys.servers, Meaning::Servers);
            self.add_table(&keys.files, Meaning::Files);
            for (key, format) in &keys.members {
                self.members.insert(key, format);
            }
            self.named_by = keys.named_by.as_deref().or(self.named_by);
            self.rest = keys.rest.as_deref().or(self.rest);
            self.stands_alone |= keys.stands_alone;
        }
    }

    fn add_table(
        &mut self,
        table: &'static BTreeMap<String, String>,
        meaning: fn(&'static str) -> Meaning,
    ) {
        for (key, value) in table {
            self.keys.insert(key, meaning(value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_that_is_named_is_described() {
        for agent in AGENTS.all() {
            let files = agent.manifests.iter().chain(&agent.documents);
            let mut named: Vec<_> = files.map(|files| files.format.as_str()).collect();
            for keys in agent.formats.values() {
                named.extend(keys.like.iter());
                for table in [
                    &keys.parts,
                    &keys.members,
                    &keys.documents,
                    &keys.servers,
                    &keys.files,
                ] {
                    named.extend(table.values().map(String::as_str));
                }
            }
            for name in named {
                assert!(!Format::named(name).keys.is_empty(), "{name}");
            }
        }
    }
}
