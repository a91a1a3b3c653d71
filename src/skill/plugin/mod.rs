//! A plugin as one unit: all of its folder, and what its marketplace's entry adds to that.
//!
//! The entry is frozen as one more file, so it is hashed, kept, compared and reviewed like the rest.

pub mod markers;
mod marketplace;

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skillgate_catalogue::layout::LAYOUT;
use skillgate_runner::{Node, Tree};

pub use self::marketplace::{Entry, Marketplace};
use super::header::{Header, parse_json};
use super::{Skill, is_main_file};
use crate::model::matching::is_within;
use crate::model::{file_name, folder_of};

/// Holds the live keys of the plugin's entry, if it has any.
const ENTRY_FILE: &str = ".marketplace-entry.json";

/// What an agent calls a plugin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plugin {
    pub name: String,
    /// The marketplace that lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marketplace: Option<String>,
}

impl Skill {
    /// These files as a whole plugin. Without an `entry`, an entry file among them stands for it.
    pub fn into_plugin(self, plugin: Plugin, entry: Option<&Entry>) -> Skill {
        let mut whole = match entry {
            Some(entry) => self.with_files(|files| put_entry(files, entry)),
            None => self,
        };
        whole.name = plugin.name.clone();
        whole.provenance.plugin = Some(plugin);
        whole
    }

    /// A sentence on its plugin manifest, if that is not JSON. The plugin then goes by the name of its folder.
    pub fn flaw_of_manifest(&self) -> Option<String> {
        let mut manifests = LAYOUT.plugins.manifests.iter();
        let (file, text) = manifests.find_map(|file| Some((file, self.text(file)?)))?;
        let cause = parse_json(&*text).err()?;
        Some(format!("{file} of {} is not JSON: {cause}", self.name))
    }

    /// What a user might call the skills in a plugin. A policy's rules for one of them hold for the plugin.
    pub(super) fn names_of_skills(&self) -> Vec<String> {
        let mut names = Vec::new();
        for path in self.files.keys().filter(|it| is_main_file(file_name(it))) {
            let header = Header::parse(&self.text(path).unwrap_or_default());
            names.extend(header.string("name").map(String::from));
            names.push(file_name(folder_of(path)).into());
        }
        names
    }
}

fn put_entry(files: &mut Tree, entry: &Entry) {
    let wanted = entry.live_text().map(Node::file);
    // A publisher can ship a file of this name, which must neither hide nor pass for the entry.
    let is_taken = |files: &Tree, name: &str| files.keys().any(|path| is_within(path, name));
    if files.get(ENTRY_FILE) != wanted.as_ref() && is_taken(files, ENTRY_FILE) {
        let mut aside = ENTRY_FILE.to_owned();
        while is_taken(files, &aside) {
            aside += ".shipped";
        }
        for (path, node) in std::mem::take(files) {
            match is_within(&path, ENTRY_FILE) {
                true => files.insert(path.replacen(ENTRY_FILE, &aside, 1), node),
                false => files.insert(path, node),
            };
        }
    }
    files.extend(wanted.map(|node| (ENTRY_FILE.into(), node)));
}

pub fn has_manifest(folder: &Path) -> bool {
    let manifests = &LAYOUT.plugins.manifests;
    manifests.any(|manifest| folder.join(manifest).is_file())
}
