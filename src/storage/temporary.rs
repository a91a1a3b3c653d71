//! Temporary folders that a later run clears if their owner was killed.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::lock_folder;
use crate::host;

const TEMPORARY_PREFIX: &str = "skillgate-work-";

/// It is removed when dropped, or by a later run if its process was killed.
pub struct TemporaryFolder {
    folder: TempDir,
    _in_use: File,
}

impl TemporaryFolder {
    pub fn new() -> Result<Self> {
        clear_abandoned_folders();
        let create = || {
            let folder = tempfile::Builder::new()
                .prefix(&format!("{TEMPORARY_PREFIX}{}-", std::process::id()))
                .tempdir()?;
            lock_folder(folder.path()).map(|lock| TemporaryFolder {
                folder,
                _in_use: lock,
            })
        };
        create().context("cannot create a temporary folder; set TMPDIR")
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// The process id speaks for a folder that is not locked yet, and the lock for one of another PID namespace.
pub fn clear_abandoned_folders() {
    for entry in host::entries(std::env::temp_dir()) {
        let name = entry.file_name();
        let Some((maker, _)) = name
            .to_str()
            .and_then(|name| name.strip_prefix(TEMPORARY_PREFIX)?.split_once('-'))
        else {
            continue;
        };
        let is_unlocked = || File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok());
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !Path::new("/proc").join(maker).exists()
            && is_unlocked()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
