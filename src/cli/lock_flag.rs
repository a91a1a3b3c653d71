//! The flags that choose a lockfile.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::host;
use crate::lock::file::{LockPath, Scope};
use crate::lock::{self, recovery};

#[derive(Args)]
pub struct LockFlag {
    /// The lockfile [default: the nearest skills.lock.json, else a new one here]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Work on the skills in your home folder instead of the project's; their lockfile is in ~/.config/skillgate
    #[arg(long)]
    pub user: bool,
}

impl LockFlag {
    /// The lockfile that the flags name. The user's own skills belong to no project, so their pins go with the
    /// user's configuration.
    pub fn chosen(&self) -> Result<Option<PathBuf>> {
        if self.lock.is_some() || !self.user {
            return Ok(self.lock.clone());
        }
        let folder = host::user_folder("XDG_CONFIG_HOME", ".config")
            .context("HOME is not set; name a lockfile with --lock")?;
        Ok(Some(folder.join(lock::FILE_NAME)))
    }

    /// The flags as they were given, for a command that is suggested.
    pub fn words(&self) -> Vec<String> {
        let named = self.lock.iter();
        let named = named.flat_map(|file| ["--lock".into(), file.to_string_lossy().into()]);
        named.chain(self.user.then(|| "--user".into())).collect()
    }

    /// Finds the lockfile, and changes nothing.
    pub fn locate(&self) -> Result<LockPath> {
        let mut lock = LockPath::locate(self.chosen()?.as_deref())?;
        if self.user {
            lock.scope = Scope::User;
        }
        Ok(lock)
    }

    /// Finds the lockfile, and finishes what a killed command left.
    pub fn open(&self) -> Result<LockPath> {
        let lock = self.locate()?;
        recovery::recover(&lock).map(|()| lock)
    }
}
