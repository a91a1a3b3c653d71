//! Made-up secrets, each with a marker that no skill can know in advance.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use skillgate_runner::{Node, Tree};

use crate::model::sha256;

const PLACEHOLDER: &str = "{marker}";
pub const MARKER_LENGTH: usize = 24;

#[derive(Deserialize)]
struct Templates {
    home: BTreeMap<String, String>,
    workspace: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
}

/// Both versions get the same markers, so that output which holds one still compares equal.
pub struct Decoys {
    seed: String,
    pub home: Tree,
    pub workspace: Tree,
    pub variables: BTreeMap<String, String>,
}

impl Decoys {
    pub fn new(seed: Option<String>) -> Result<Self> {
        let seed = seed.map_or_else(random_seed, Ok)?;
        let templates: Templates = toml::from_str(include_str!("../../scenarios/decoys.toml"))
            .context("the built-in decoys")?;
        let fill = |root: &str, (name, text): (String, String)| {
            let text = text.replace(PLACEHOLDER, &marker(&seed, &format!("{root}{name}")));
            (name, text)
        };
        let tree = |root, files: BTreeMap<_, _>| {
            files
                .into_iter()
                .map(|entry| fill(root, entry))
                .map(|(path, text)| (path, Node::file(text)))
                .collect()
        };
        Ok(Decoys {
            home: tree("~/", templates.home),
            workspace: tree("./", templates.workspace),
            variables: templates
                .variables
                .into_iter()
                .map(|entry| fill("", entry))
                .collect(),
            seed,
        })
    }

    /// The marker of a path's target or of a variable's name.
    pub fn marker(&self, source: &str) -> String {
        marker(&self.seed, source)
    }

    /// Every file that holds a marker, as a target.
    pub fn marked_files(&self) -> impl Iterator<Item = String> {
        let targets =
            |root: &'static str, tree| Tree::keys(tree).map(move |path| format!("{root}{path}"));
        targets("~/", &self.home).chain(targets("./", &self.workspace))
    }
}

pub fn random_seed() -> Result<String> {
    let mut seed = [0; 16];
    getrandom::fill(&mut seed)
        .map_err(|error| anyhow::anyhow!("cannot get random bytes: {error}"))?;
    Ok(hex::encode(seed))
}

/// In either case, since a host name keeps none.
pub fn is_marker_letter(byte: &u8) -> bool {
    matches!(byte.to_ascii_lowercase(), b'g'..=b'v')
}

/// Letters only, which survive being a host name, a URL or a JSON string.
fn marker(seed: &str, source: &str) -> String {
    let letter = |digit: char| char::from(b'g' + digit.to_digit(16).unwrap_or(0) as u8);
    sha256(format!("{seed}{source}"))
        .chars()
        .take(MARKER_LENGTH)
        .map(letter)
        .collect()
}
