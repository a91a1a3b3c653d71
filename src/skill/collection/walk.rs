//! Goes through a folder of this machine for the files that mark skills and plugins.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use skillgate_catalogue::layout::LAYOUT;

use crate::skill::limits::MAX_DEPTH;
use crate::skill::{folder, is_main_file};

/// Marks a folder in which an update is being prepared.
pub const STAGING_SUFFIX: &str = ".skillgate-staged";

/// The relative path of each `SKILL.md`, and of each JSON file outside the skills.
pub fn landmarks(top: &Path) -> Result<Vec<String>> {
    let (mut found, mut seen, mut linked) = (Vec::new(), BTreeSet::new(), Vec::new());
    let mut pending = vec![(top.to_path_buf(), String::new())];
    // Links come last, so that a skill that is also there in person goes by its own path.
    while let Some((path, prefix)) = pending.pop().or_else(|| linked.pop()) {
        let listing = fs::read_dir(&path).map_err(|error| match prefix.as_str() {
            "" => anyhow!("{error}; check the path"),
            _ => anyhow!("{prefix}: {error}; check the path"),
        })?;
        if !seen.insert(path.canonicalize()?) {
            continue;
        }
        let mut entries = Vec::new();
        for entry in listing {
            let entry = entry?;
            entries.push((entry.file_name().to_string_lossy().into_owned(), entry));
        }
        if let Some((name, _)) = entries.iter().find(|(name, _)| is_main_file(name)) {
            found.push(format!("{prefix}{name}"));
            continue;
        }
        for (name, entry) in entries {
            if LAYOUT.skipped.in_sources.has(&name) || name.ends_with(STAGING_SUFFIX) {
                continue;
            }
            let (kind, below) = (
                entry.file_type()?,
                (entry.path(), format!("{prefix}{name}/")),
            );
            if kind.is_dir() && prefix.matches('/').count() < MAX_DEPTH {
                pending.push(below);
            } else if kind.is_symlink() && folder::holds_skill(&entry.path()) {
                linked.push(below);
            } else if name.ends_with(".json") {
                found.push(format!("{prefix}{name}"));
            }
        }
    }
    Ok(found)
}
