//! The links by which further agents load a skill from its one folder.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::file::LockPath;
use super::installed;
use crate::host;

pub struct Link {
    pub path: PathBuf,
    folder: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LinkState {
    Right,
    /// Nothing is there, or nothing that is of use to anyone.
    Absent,
    /// It is a link to something else.
    Elsewhere,
    /// A file or a folder is in its place.
    Taken,
}

impl Link {
    /// The link that a pin lists as `portable`, to the real `folder`.
    pub fn new(lock: &LockPath, portable: &str, folder: &Path) -> Result<Self> {
        Ok(Link {
            path: lock.writable_link(portable)?,
            folder: folder.into(),
        })
    }

    /// Relative, so that it also serves in a clone.
    fn target(&self) -> PathBuf {
        let relative = self
            .path
            .parent()
            .and_then(|parent| pathdiff::diff_paths(&self.folder, parent));
        relative.unwrap_or(self.folder.clone())
    }

    pub fn state(&self) -> LinkState {
        let Ok(found) = self.path.symlink_metadata() else {
            return LinkState::Absent;
        };
        match self.path.canonicalize() {
            Ok(real) if real == self.folder => LinkState::Right,
            Err(_) => LinkState::Absent,
            Ok(_) if found.is_symlink() => LinkState::Elsewhere,
            Ok(_) if found.is_file() && self.is_written_out() => LinkState::Absent,
            Ok(_) => LinkState::Taken,
        }
    }

    /// Under `core.symlinks=false`, git checks a link out as a file that holds its target.
    fn is_written_out(&self) -> bool {
        fs::read(&self.path)
            .is_ok_and(|content| content == self.target().as_os_str().as_encoded_bytes())
    }

    pub fn make_if_absent(&self) -> Result<()> {
        match self.state() {
            LinkState::Absent => self.make(),
            _ => Ok(()),
        }
    }

    /// Replaces a link or a file that is there, and never a folder.
    pub fn make(&self) -> Result<()> {
        let _ = fs::remove_file(&self.path);
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))
            .and_then(|()| symlink(self.target(), &self.path))
            .with_context(|| format!("cannot make the link {}", self.path.display()))
    }
}

/// Removes the agents' links to `folder`, which is gone, whoever made them. One that stays is reported as broken.
pub fn remove_all_to(lock: &LockPath, folder: &Path) {
    let led_there = |link: &PathBuf| {
        let target = fs::read_link(link).map(|target| link.with_file_name(target));
        target.is_ok_and(|target| lock.portable_link(&target) == lock.portable_link(folder))
    };
    let found = installed::skill_folders(lock)
        .into_iter()
        .flat_map(host::paths_in);
    for link in found.filter(|link| !link.exists()).filter(led_there) {
        if let Ok(link) = lock.writable_link(&lock.portable_link(&link)) {
            let _ = fs::remove_file(link);
        }
    }
}
