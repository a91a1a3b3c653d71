//! Keeps content that is about to be deleted and that no source can bring back, where no command prunes.

use std::fs;
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{name_for, placement};
use crate::host;
use crate::skill::Skill;

fn folder() -> Option<PathBuf> {
    Some(host::user_folder("XDG_STATE_HOME", ".local/state")?.join("undone"))
}

/// The copy with this digest, if there is a whole one that nobody has edited since.
pub fn find(digest: &str) -> Option<PathBuf> {
    let mark = format!("-{digest:.12}-");
    host::paths_in(folder()?)
        .find(|copy| copy.to_string_lossy().contains(&mark) && placement::holds(copy, digest))
}

/// Returns the folder of the copy.
pub fn save(skill: &Skill) -> Result<PathBuf> {
    if let Some(copy) = find(&skill.digest) {
        return Ok(copy);
    }
    let parent = folder().context("there is nowhere to keep a copy of its files; set HOME")?;
    let write = || -> io::Result<PathBuf> {
        fs::create_dir_all(&parent)?;
        let prefix = format!("{}-{:.12}-", name_for(&skill.name), skill.digest);
        let copy = tempfile::Builder::new()
            .prefix(&prefix)
            .tempdir_in(&parent)?;
        placement::fill(copy.path(), &skill.files)?;
        Ok(copy.keep())
    };
    write().with_context(|| format!("cannot keep a copy of its files in {}", parent.display()))
}
