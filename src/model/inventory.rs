//! The packages that a version declares, locks or runs, with the versions that it asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Ecosystem;

/// An ecosystem whose packages can be resolved, fetched and looked up.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Registry {
    Npm,
    Pypi,
}

impl Registry {
    pub const ALL: [Registry; 2] = [Registry::Npm, Registry::Pypi];

    pub fn of(ecosystem: Ecosystem) -> Option<Self> {
        match ecosystem {
            Ecosystem::NODE => Some(Registry::Npm),
            Ecosystem::PYTHON => Some(Registry::Pypi),
            _ => None,
        }
    }

    /// As in a source and in a package URL.
    pub fn scheme(self) -> &'static str {
        match self {
            Registry::Npm => "npm",
            Registry::Pypi => "pypi",
        }
    }

    /// The registry that a source such as `npm:zod` names, and the rest of it.
    pub fn in_source(source: &str) -> Option<(Self, &str)> {
        let (scheme, rest) = source.split_once(':')?;
        let registry = Registry::ALL.into_iter().find(|it| it.scheme() == scheme)?;
        Some((registry, rest))
    }

    /// One spelling for each package: that of PEP 503. npm tells all spellings apart.
    pub fn normalise(self, name: &str) -> String {
        match self {
            Registry::Npm => name.into(),
            Registry::Pypi => {
                let parts = name.split(['-', '_', '.']).filter(|part| !part.is_empty());
                Vec::from_iter(parts).join("-").to_lowercase()
            }
        }
    }
}

/// Which versions of a package will do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wanted {
    Exact(String),
    /// A range or a tag, in the registry's own syntax. `*` stands for what the source leaves open.
    Range(String),
    Any,
    /// An address, a repository or an index of the skill's own choice, so the name does not identify the package.
    Elsewhere(String),
}

impl Wanted {
    /// `text` follows the name: PEP 440's specifiers, or what follows npm's `@`.
    pub fn parse(registry: Registry, text: &str) -> Self {
        let text = text.trim().trim_matches(['(', ')']).trim();
        let exact = match registry {
            Registry::Npm => Some(text.trim_start_matches(['=', 'v', ' '])).filter(|version| {
                let release = version.split(['-', '+']).next().unwrap_or_default();
                let numbers = release.split('.').map(str::parse::<u64>);
                numbers.map(|it| it.is_ok()).eq([true; 3])
            }),
            Registry::Pypi => text
                .split(',')
                .filter_map(|clause| clause.trim().strip_prefix("=="))
                .map(|version| version.trim_start_matches(['=', 'v', ' ']))
                .find(|version| version.starts_with(|first: char| first.is_ascii_digit())),
        };
        let is_part = |letter: char| letter.is_ascii_alphanumeric() || ".-+!_".contains(letter);
        match exact.filter(|version| version.chars().all(is_part)) {
            Some(version) => Wanted::Exact(version.into()),
            None if matches!(text, "" | "*") => Wanted::Any,
            None if registry == Registry::Pypi => Wanted::Range(text.replace(' ', "")),
            None => Wanted::Range(text.into()),
        }
    }

    pub fn is_elsewhere(&self) -> bool {
        matches!(self, Wanted::Elsewhere(_))
    }

    pub fn exact(&self) -> Option<&str> {
        match self {
            Wanted::Exact(version) => Some(version),
            _ => None,
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Wanted::Exact(text) | Wanted::Range(text) | Wanted::Elsewhere(text) => {
                out.write_str(text)
            }
            Wanted::Any => out.write_str("*"),
        }
    }
}

/// Why a version names a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A manifest or a script's own metadata needs it at run time.
    Declared,
    /// A command installs it or runs it, as `pip install` and `npx` do.
    Command,
    /// An extra, or an optional dependency.
    Optional,
    /// For tests and builds.
    Development,
    /// A constraint or an override, which installs nothing by itself.
    Constraint,
    /// A lockfile lists it.
    Locked,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub registry: Registry,
    /// Normalised.
    pub name: String,
    pub wanted: Wanted,
    pub need: Need,
    /// Python's extras, without their brackets.
    pub extras: Option<String>,
    /// Python's environment marker.
    pub marker: Option<String>,
    /// The other name under which npm installs it.
    pub alias: Option<String>,
    /// The program that `npx` or its like starts with it, apart from the skill's own packages.
    pub tool: Option<String>,
    /// Relative to the skill.
    pub file: String,
    /// 0 if it is not known.
    pub line: u32,
}

impl Requirement {
    pub fn new(registry: Registry, name: &str, wanted: Wanted, need: Need) -> Self {
        Requirement {
            registry,
            name: registry.normalise(name),
            wanted,
            need,
            extras: None,
            marker: None,
            alias: None,
            tool: None,
            file: String::new(),
            line: 0,
        }
    }

    /// `rest` is what follows the name, in PEP 508 or as npm, uvx and pipx take it.
    pub fn parse(registry: Registry, name: &str, rest: &str, need: Need) -> Self {
        let plain = |name, wanted| Requirement::new(registry, name, wanted, need);
        let by_place = |text: &str, otherwise| match text.contains([':', '/']) {
            true => Wanted::Elsewhere(text.trim().into()),
            false => otherwise,
        };
        if registry == Registry::Npm {
            let wanted = rest.strip_prefix('@').unwrap_or(rest);
            let Some(real) = wanted.strip_prefix("npm:") else {
                return plain(name, by_place(wanted, Wanted::parse(registry, wanted)));
            };
            let (real, wanted) = split_at_version(real);
            return Requirement {
                alias: Some(name.into()),
                ..plain(real, Wanted::parse(registry, wanted))
            };
        }
        // A file of requirements may go on with options, on this line or the next.
        let rest = rest.split(" --").next().unwrap_or_default();
        let rest = rest.trim().trim_end_matches('\\');
        let (rest, marker) = rest.split_once(';').unwrap_or((rest, ""));
        let extras = rest.strip_prefix('[').and_then(|it| it.split_once(']'));
        let (extras, rest) = extras.unwrap_or(("", rest));
        let wanted = match rest.trim().strip_prefix('@').map(str::trim) {
            Some("latest") => Wanted::Any,
            Some(version) => by_place(version, Wanted::parse(registry, &format!("=={version}"))),
            None => Wanted::parse(registry, rest),
        };
        let given = |text: &str| Some(text.trim().to_owned()).filter(|it| !it.is_empty());
        Requirement {
            extras: given(extras),
            marker: given(marker),
            ..plain(name, wanted)
        }
    }
}

/// `NAME@VERSION`, where the name may start with a scope. The version is empty if there is none.
pub fn split_at_version(text: &str) -> (&str, &str) {
    match text.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) => (&text[..at], &text[at + 1..]),
        None => (text, ""),
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub requirements: BTreeSet<Requirement>,
    /// Lockfiles whose packages could not be listed, each with the cause.
    pub unlisted: BTreeMap<String, String>,
}

impl Inventory {
    pub fn named<'a>(
        &'a self,
        registry: Registry,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Requirement> {
        let first = Requirement::new(registry, name, Wanted::Exact(String::new()), Need::Declared);
        let later = self.requirements.range(first..);
        later.take_while(move |it| it.registry == registry && it.name == name)
    }

    /// All but the ranges that a lockfile settles or that only constrain.
    pub fn effective(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().filter(|it| match it.wanted {
            Wanted::Exact(_) | Wanted::Elsewhere(_) => true,
            Wanted::Range(_) | Wanted::Any => self.floats(it),
        })
    }

    /// Whether the same files can lead to another version tomorrow. A command goes by no lockfile.
    pub fn floats(&self, requirement: &Requirement) -> bool {
        let is_held = || {
            let mut others = self.named(requirement.registry, &requirement.name);
            others.any(|it| {
                matches!(it.need, Need::Locked | Need::Constraint) && it.wanted.exact().is_some()
            })
        };
        match (&requirement.wanted, requirement.need) {
            (Wanted::Exact(_) | Wanted::Elsewhere(_), _) | (_, Need::Constraint) => false,
            (_, Need::Command) => true,
            _ => !is_held(),
        }
    }
}
