//! Finds the marketplaces that Claude Code knows. It loads the plugins of a local one from where they lie.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use skillgate_catalogue::layout::LAYOUT;

use super::found::{Installed, plugin_of};
use super::roots;
use crate::skill::plugin::{Entry, Marketplace, Plugin};
use crate::{host, input};

const KNOWN: &str = "known_marketplaces.json";
const SETTINGS: [&str; 2] = ["settings.json", "settings.local.json"];

/// A marketplace, as its file on this machine has it.
pub struct Listing {
    file: PathBuf,
    marketplace: Marketplace,
}

impl Listing {
    pub fn read(file: &Path) -> Result<Self> {
        let marketplace = Marketplace::parse(&input::read_text(file)?);
        Ok(Listing {
            marketplace: marketplace.with_context(|| unusable(file))?,
            file: file.into(),
        })
    }

    pub fn entry(&self, name: &str) -> Result<Option<&Entry>> {
        let entry = self.marketplace.entry(name);
        entry.with_context(|| unusable(&self.file))
    }

    /// The plugin of this entry, if it lies beside the marketplace.
    fn in_place(&self, entry: &Entry) -> Option<Installed> {
        let top = match self.file.ends_with(&LAYOUT.plugins.marketplace) {
            true => self.file.parent()?.parent()?,
            false => self.file.parent()?,
        };
        let folder = top.join(entry.folder.as_ref()?).canonicalize().ok()?;
        let plugin = Plugin {
            name: entry.name.clone(),
            marketplace: Some(self.marketplace.name.clone()),
        };
        folder.is_dir().then(|| Installed {
            listed_in: Some(self.file.clone()),
            ..Installed::unlisted(plugin, &folder)
        })
    }
}

fn unusable(file: &Path) -> String {
    format!(
        "repair the marketplace {}, or have the agent fetch it again",
        file.display()
    )
}

/// The real path of the list of the marketplace that lies at `place`, which is that file or the folder above it.
fn file_at(place: &Path) -> Option<PathBuf> {
    let file = match place.is_dir() {
        true => place.canonicalize().ok()?.join(&LAYOUT.plugins.marketplace),
        false => place.canonicalize().ok()?,
    };
    file.is_file().then_some(file)
}

/// The list of the marketplace that the agent whose records are in `root` knows by this name.
pub fn known_file(root: &Path, name: &str) -> Option<PathBuf> {
    let known = input::read_json(&root.join(KNOWN)).unwrap_or_default();
    let recorded = known[name]["installLocation"].as_str();
    let recorded = recorded.and_then(|place| file_at(Path::new(place)));
    local_file(&known[name], root)
        .or(recorded)
        .or_else(|| file_at(&root.join("marketplaces").join(name)))
}

/// The list of a declared marketplace, if its source is on this machine.
fn local_file(declared: &Value, base: &Path) -> Option<PathBuf> {
    let source = &declared["source"];
    let is_local = matches!(source["source"].as_str(), Some("directory" | "file"));
    let path = source["path"].as_str().filter(|_| is_local)?;
    match path.strip_prefix("~/") {
        Some(rest) => file_at(&std::env::home_dir()?.join(rest)),
        None => file_at(&base.join(path)),
    }
}

/// What settings say of plugins. A later file overrides an earlier one.
#[derive(Default)]
struct Declared {
    /// The list of each local marketplace, by its name.
    local: BTreeMap<String, PathBuf>,
    /// By `NAME@MARKETPLACE`.
    enabled: BTreeMap<String, bool>,
}

impl Declared {
    fn of_user() -> Self {
        let mut declared = Declared::default();
        for root in LAYOUT.plugins.caches.iter().filter_map(roots::root_of) {
            let known = input::read_json(&root.join(KNOWN)).unwrap_or_default();
            declared.add_marketplaces(&known, &root);
        }
        if let Some(home) = host::claude_home() {
            declared.add_settings(&home, home.parent().unwrap_or(&home));
        }
        declared
    }

    fn add_marketplaces(&mut self, table: &Value, base: &Path) {
        for (name, marketplace) in table.as_object().into_iter().flatten() {
            let file = local_file(marketplace, base);
            self.local.extend(file.map(|file| (name.clone(), file)));
        }
    }

    fn add_settings(&mut self, folder: &Path, base: &Path) {
        for file in SETTINGS {
            let settings = input::read_json(&folder.join(file)).unwrap_or_default();
            self.add_marketplaces(&settings["extraKnownMarketplaces"], base);
            for (id, state) in settings["enabledPlugins"].as_object().into_iter().flatten() {
                self.enabled.insert(id.clone(), *state != false);
            }
        }
    }

    /// The enabled plugins that lie in the local marketplaces.
    fn in_place(&self) -> Vec<Installed> {
        let enabled = self.enabled.iter().filter(|(_, is_on)| **is_on);
        let wanted: Vec<_> = enabled.map(|(id, _)| plugin_of(id)).collect();
        let mut found = Vec::new();
        for (name, file) in &self.local {
            let is_here = |plugin: &&Plugin| plugin.marketplace.as_ref() == Some(name);
            let wanted: Vec<_> = wanted.iter().filter(is_here).collect();
            let listing = (!wanted.is_empty()).then(|| Listing::read(file).ok());
            // The agent loads nothing from a damaged one either.
            let Some(listing) = listing.flatten() else {
                continue;
            };
            for plugin in wanted {
                let mut entries = listing.marketplace.entries.iter();
                let entry = entries.find(|entry| entry.name == plugin.name);
                found.extend(entry.and_then(|entry| listing.in_place(entry)));
            }
        }
        found
    }
}

/// `copies` are those that the agent has installed, which count even while they are turned off.
pub fn in_place_for_user(copies: &[Installed]) -> Vec<Installed> {
    let mut declared = Declared::of_user();
    for copy in copies.iter().filter(|copy| copy.listed_in.is_some()) {
        let Plugin { name, marketplace } = &copy.plugin;
        let id = format!("{name}@{}", marketplace.as_deref().unwrap_or_default());
        declared.enabled.insert(id, true);
    }
    declared.in_place()
}

pub fn in_place_for_project(root: &Path) -> Vec<Installed> {
    let mut declared = Declared::default();
    declared.add_settings(&root.join(".claude"), root);
    if declared.enabled.is_empty() {
        return Vec::new();
    }
    for (name, file) in Declared::of_user().local {
        declared.local.entry(name).or_insert(file);
    }
    declared.in_place()
}

/// The plugin that a marketplace above `folder` says lies there: the `wanted` one, since several may share a folder.
pub fn listing(folder: &Path, wanted: Option<&Plugin>) -> Option<Installed> {
    let above = folder.ancestors().filter_map(file_at);
    // A marketplace's file can have any name, and its plugin can be a link.
    let declared = std::iter::once_with(|| Declared::of_user().local.into_values()).flatten();
    for file in above.chain(declared) {
        let Ok(listing) = Listing::read(&file) else {
            continue;
        };
        let is_wanted = |entry: &&Entry| wanted.is_none_or(|plugin| plugin.name == entry.name);
        let entries = listing.marketplace.entries.iter().filter(is_wanted);
        let mut listed = entries.filter_map(|entry| listing.in_place(entry));
        if let Some(found) = listed.find(|listed| listed.folder == folder) {
            return Some(found);
        }
    }
    None
}
