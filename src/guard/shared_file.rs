//! A JSON file among the guard's records, which parallel hooks change one at a time.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::records;
use crate::storage;

const VERSION: u32 = 1;
const UNWRITABLE: &str = "set XDG_STATE_HOME to a folder that can be written";

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    calls: T,
}

/// Other processes wait for the file until this is dropped.
pub struct SharedFile<T> {
    pub calls: T,
    path: PathBuf,
    _only_writer: File,
}

/// Needs no lock, since the file is replaced in one step. A missing file is empty.
pub fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let load = || {
        let stored: Stored<T> = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
            bytes => serde_json::from_slice(&bytes?)?,
        };
        ensure!(stored.version == VERSION, "another version wrote it");
        Ok(stored.calls)
    };
    load().with_context(|| format!("cannot read {}; delete it to start afresh", path.display()))
}

impl<T: Serialize + DeserializeOwned + Default> SharedFile<T> {
    pub fn open(folder: &str, name: &str) -> Result<Self> {
        let cannot = || format!("cannot keep the guard's {folder}; {UNWRITABLE}");
        let folder = records::private_folder(folder).with_context(cannot)?;
        let only_writer = storage::lock_folder(&folder).with_context(cannot)?;
        let path = folder.join(name);
        Ok(SharedFile {
            calls: read(&path)?,
            path,
            _only_writer: only_writer,
        })
    }

    pub fn save(&self) -> Result<()> {
        let stored = Stored {
            version: VERSION,
            calls: &self.calls,
        };
        storage::replace(&self.path, &serde_json::to_vec(&stored)?)
            .with_context(|| format!("cannot write {}; {UNWRITABLE}", self.path.display()))
    }
}
