//! Where `add` puts a plugin, and what it says about plugins.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use skillgate_catalogue::layout::LAYOUT;

use crate::cli::console_io::{inform, warn};
use crate::host::claude_home;
use crate::lock::file::{LockPath, Scope};
use crate::model::text::{command_line, enumerate, printable};
use crate::skill::Skill;
use crate::skill::collection::Collection;
use crate::skill::header::parse_json;
use crate::source::plugin::Offer;

/// No other agent loads a plugin from its folder of skills.
pub fn default_folder(lock: &LockPath) -> Result<PathBuf> {
    match lock.scope {
        Scope::Project => Ok(lock.project().join(&LAYOUT.plugins.placed.folder)),
        Scope::User => users_folder().context("HOME is not set; name a folder with --into"),
    }
}

fn users_folder() -> Option<PathBuf> {
    claude_home().map(|home| home.join("skills"))
}

/// A plain `add` takes skills alone, which may not be what the user wants. A damaged marketplace does not stop it.
pub fn mention_plugins(collection: &Collection) {
    let names = Offer::of(collection).and_then(|offer| offer.names());
    if let Some(names) = names.ok().filter(|names| !names.is_empty()) {
        inform(&format!(
            "To add a plugin of this source whole, with its hooks, servers and commands, give --plugin NAME: {}",
            enumerate(names, 12)
        ));
    }
}

/// Says what still keeps Claude Code from loading a plugin that was placed at `folder`.
pub fn warn_if_unloaded(plugin: &Skill, folder: &Path) {
    let (Some(known), Some(parent)) = (&plugin.provenance.plugin, folder.parent()) else {
        return;
    };
    let (name, placed) = (printable(&known.name), &LAYOUT.plugins.placed);
    if !parent.ends_with(&placed.folder) && Some(parent) != users_folder().as_deref() {
        warn(&format!(
            "Claude Code loads {name} from there only with `{}`",
            command_line(&["claude", "--plugin-dir", &folder.to_string_lossy()])
        ));
    }
    let manifest = plugin.content(&placed.manifest).map(parse_json);
    let manifest = manifest.and_then(Result::ok).unwrap_or_default();
    if manifest["defaultEnabled"] == false {
        let id = format!("{}@skills-dir", known.name);
        warn(&format!(
            "{name} is off until you run `{}`",
            command_line(&["claude", "plugin", "enable", &id])
        ));
    }
    let needed = manifest["dependencies"].as_array().into_iter().flatten();
    let mut missing: Vec<_> = needed.filter_map(dependency_name).collect();
    missing.retain(|other| !parent.join(other).join(&placed.manifest).is_file());
    if !missing.is_empty() {
        warn(&format!(
            "{name} loads only together with {}; add each with --plugin",
            enumerate(missing, 12)
        ));
    }
}

fn dependency_name(dependency: &Value) -> Option<&str> {
    let id = dependency.as_str().or(dependency["name"].as_str())?;
    id.split('@').next()
}
