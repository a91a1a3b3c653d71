//! What a pin's folder holds now.

use std::path::Path;

use anyhow::Result;

use super::{Pin, plugins};
use crate::skill::{Skill, folder};

pub enum Condition {
    /// The folder is gone, or [vacant](is_vacant).
    Missing,
    Pinned(Skill),
    /// A version that was pinned before, as after a `git pull` that moved only the lockfile.
    Earlier(Skill),
    /// Content that nobody has accepted.
    Edited(Skill),
}

impl Condition {
    pub fn of(pin: &Pin, folder: &Path) -> Result<Self> {
        if !folder.exists() {
            return Ok(Condition::Missing);
        }
        let skill = pin.freeze(folder)?;
        Ok(if skill.digest == pin.sha256 {
            Condition::Pinned(skill)
        } else if is_vacant(&skill) {
            Condition::Missing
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

    /// Whether a commit has exactly this content. Anything else may be the only copy of somebody's work.
    pub fn can_fetch_again(&self, digest: &str) -> bool {
        let has_commit = |pin: &Pin| pin.source.as_ref().is_some_and(|it| it.commit.is_some());
        let mut versions = self.history.iter().chain([self]);
        versions.any(|pin| pin.sha256 == digest && has_commit(pin))
    }
}

/// When git deletes a skill, the folder stays for the sake of what it ignores there.
fn is_vacant(content: &Skill) -> bool {
    content.files.keys().map(Path::new).all(|file| {
        file.parent().is_some_and(|it| it.ends_with("__pycache__"))
            && file.extension().is_some_and(|it| it == "pyc")
    })
}

/// What `folder` holds. `None` if it is gone or vacant.
pub fn content_of(folder: &Path) -> Result<Option<Skill>> {
    let content = folder.exists().then(|| folder::freeze(folder));
    Ok(content.transpose()?.filter(|it| !is_vacant(it)))
}

/// An agent keeps a register of the plugins in its cache, so only it may add or delete one there.
pub fn is_kept_by_agent(folder: &Path) -> bool {
    folder.ancestors().any(plugins::is_cache)
}
