//! What a server offers, as raw JSON by name, and how two offers differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What an MCP server offers. Each entry is as the server listed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub prompts: BTreeMap<String, Value>,
    /// By URI.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resources: BTreeMap<String, Value>,
    /// By URI template.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub templates: BTreeMap<String, Value>,
}

/// One of a server's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl Section {
    pub const ALL: [Section; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub fn listed_by(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.method() == method)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The member of a result that holds the list.
    pub fn member(self) -> &'static str {
        match self {
            Self::Templates => "resourceTemplates",
            _ => self.capability(),
        }
    }

    pub fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }

    pub fn name_of(self, entry: &Value) -> Option<&str> {
        let key = match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        };
        entry[key].as_str()
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tool",
            Self::Prompts => "prompt",
            Self::Resources => "resource",
            Self::Templates => "template",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// `None` for the instructions.
    pub entry: Option<(Section, String)>,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

impl Difference {
    pub fn change(&self) -> Change {
        match (&self.old, &self.new) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            _ => Change::Changed,
        }
    }
}

/// What it is that differs, such as `tool erase`.
impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.entry {
            Some((section, name)) => write!(out, "{} {name}", section.noun()),
            None => out.write_str("instructions"),
        }
    }
}

impl Offer {
    pub fn section(&self, section: Section) -> &BTreeMap<String, Value> {
        match section {
            Section::Tools => &self.tools,
            Section::Prompts => &self.prompts,
            Section::Resources => &self.resources,
            Section::Templates => &self.templates,
        }
    }

    pub fn section_mut(&mut self, section: Section) -> &mut BTreeMap<String, Value> {
        match section {
            Section::Tools => &mut self.tools,
            Section::Prompts => &mut self.prompts,
            Section::Resources => &mut self.resources,
            Section::Templates => &mut self.templates,
        }
    }

    /// How `new` differs from this one. The order of entries and of keys does not count.
    pub fn differences(&self, new: &Offer) -> Vec<Difference> {
        let mut all = vec![Difference {
            entry: None,
            old: self.instructions.clone().map(Value::String),
            new: new.instructions.clone().map(Value::String),
        }];
        for section in Section::ALL {
            let (old, new) = (self.section(section), new.section(section));
            let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            all.extend(names.into_iter().map(|name| Difference {
                entry: Some((section, name.clone())),
                old: old.get(name).cloned(),
                new: new.get(name).cloned(),
            }));
        }
        all.retain(|difference| difference.old != difference.new);
        all
    }
}
