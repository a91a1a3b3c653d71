//! Writes a pin that has been worked out, and puts its files in place.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::content::keep_content;
use crate::lock::condition::content_of;
use crate::lock::file::LockPath;
use crate::lock::{Pin, placement};
use crate::skill::Skill;

/// A pin's folder, and what it held when it was looked at.
pub struct Place {
    /// As the pin has it.
    path: String,
    pub content: Option<Skill>,
}

impl Place {
    /// `None` for a pin that names no folder.
    pub fn of(lock: &LockPath, pin: &Pin) -> Result<Option<Place>> {
        let Some(path) = &pin.path else {
            return Ok(None);
        };
        Ok(Some(Place {
            content: content_of(&lock.resolve(path))?,
            path: path.clone(),
        }))
    }

    pub fn writable(&self, lock: &LockPath) -> Result<PathBuf> {
        lock.writable(&self.path)
    }

    fn is_untouched(&self, folder: &Path) -> bool {
        let is_as_it_was = |now: Skill| {
            self.content
                .as_ref()
                .is_some_and(|it| it.digest == now.digest)
        };
        content_of(folder).is_ok_and(|now| now.is_none_or(is_as_it_was))
    }
}

/// What a pin is to become. Nothing has been written yet.
pub struct PinChange<'a> {
    pub name: &'a str,
    pub before: &'a Pin,
    pub after: Pin,
    /// What `after` pins.
    pub content: &'a Skill,
}

impl PinChange<'_> {
    /// With no `place`, only the lockfile changes.
    pub fn write(&self, lock: &LockPath, place: Option<&Place>) -> Result<()> {
        keep_content(self.content);
        let mut guard = lock.lock()?;
        let current = guard.lockfile.skills.get_mut(self.name);
        let current = current.filter(|it| **it == *self.before).with_context(|| {
            format!(
                "the pin of {} moved during the review; run this again",
                self.name
            )
        })?;
        *current = self.after.clone();
        let Some(place) = place else {
            return guard.save();
        };
        let folder = place.writable(lock)?;
        // After a kill, only content of which there is a copy is swapped out.
        let accepted = place
            .content
            .iter()
            .filter(|it| self.after.was_once(&it.digest));
        accepted.for_each(keep_content);
        placement::place(self.content, &folder, || {
            ensure!(
                place.is_untouched(&folder),
                "{} was edited during the review, and was left as it is",
                folder.display()
            );
            guard.save()
        })
    }
}
