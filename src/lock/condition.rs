//! What a pin's folder holds now.

use std::path::Path;

use anyhow::Result;

use super::{Pin, plugins};
use crate::host;
use crate::skill::Skill;

pub enum Condition {
    /// The folder is gone, or empty.
    Missing,
    Pinned(Skill),
    /// A version that was pinned before, as after a `git pull` that moved only the lockfile.
    Earlier(Skill),
    /// Content that nobody has accepted.
    Edited(Skill),
}

impl Condition {
    pub fn of(pin: &Pin, folder: &Path) -> Result<Self> {
        if !folder.exists() || host::is_empty_folder(folder) {
            return Ok(Condition::Missing);
        }
        let skill = pin.freeze(folder)?;
        Ok(if skill.digest == pin.sha256 {
            Condition::Pinned(skill)
        } else if pin.was_once(&skill.digest) {
            Condition::Earlier(skill)
        } else {
            Condition::Edited(skill)
        })
    }

    pub fn content(&self) -> Option<&Skill> {
        match self {
            Condition::Missing => None,
            Condition::Pinned(skill) | Condition::Earlier(skill) | Condition::Edited(skill) => {
                Some(skill)
            }
        }
    }
}

impl Pin {
    pub fn was_once(&self, digest: &str) -> bool {
        self.history.iter().any(|earlier| earlier.sha256 == digest)
    }
}

/// An agent keeps a register of the plugins in its cache, so only it may add or delete one there.
pub fn is_kept_by_agent(folder: &Path) -> bool {
    folder.ancestors().any(plugins::is_cache)
}
