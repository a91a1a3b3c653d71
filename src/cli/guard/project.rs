//! Which project the `guard` commands are about.

use std::path::PathBuf;

use anyhow::Result;

use crate::{lock, lookup};

/// The folder of the nearest lockfile, else the working folder.
pub fn project() -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let pinned = lookup::setting_above(&here, lock::FILE_NAME)
        .and_then(|file| file.parent().map(PathBuf::from));
    Ok(pinned
        .filter(|folder| Some(folder) != std::env::home_dir().as_ref())
        .unwrap_or(here))
}
