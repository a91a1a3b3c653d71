//! Finishes or undoes what a killed command left beside a skill's folder, by what the lockfile says now.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::condition::content_of;
use super::file::LockPath;
use super::links::{self, Link};
use super::placement::{self, Staging};
use super::{FILE_NAME, Lockfile, Pin, cache, installed, undone};
use crate::skill::Skill;
use crate::{host, lookup, storage};

/// It changes nothing if nothing was left.
pub fn recover(lock: &LockPath) -> Result<()> {
    let unfinished = storage::staged_path(&lock.file);
    if leftovers(lock, &lock.read()?).is_empty() && !unfinished.exists() {
        return Ok(());
    }
    let guard = lock.lock()?;
    let _ = fs::remove_file(unfinished);
    for root in leftovers(lock, &guard.lockfile) {
        let Some(staging) = Staging::abandoned(&root) else {
            continue;
        };
        let is_its_folder =
            |path: &String| lock.writable(path).is_ok_and(|it| it == staging.folder());
        let mut pins = guard.lockfile.skills.values();
        match pins.find(|pin| pin.path.as_ref().is_some_and(is_its_folder)) {
            Some(pin) => settle(lock, &staging, pin)?,
            None if is_another_lockfiles(lock, &root) => continue,
            None => links::remove_all_to(lock, staging.folder()),
        }
        staging.clear();
    }
    Ok(())
}

/// Beside each pinned folder, and wherever an `add` that never got to its pin may have been at work.
fn leftovers(lock: &LockPath, lockfile: &Lockfile) -> Vec<PathBuf> {
    let mut parents = BTreeSet::from_iter(installed::skill_folders(lock));
    for path in lockfile.skills.values().filter_map(|pin| pin.path.as_ref()) {
        parents.extend(lock.resolve(path).parent().map(Path::to_path_buf));
    }
    let real: BTreeSet<_> = parents
        .iter()
        .filter_map(|it| it.canonicalize().ok())
        .collect();
    let found = real.iter().flat_map(host::paths_in);
    found
        .filter(|path| placement::is_staging(path) && lock.ensure_within_bounds(path).is_ok())
        .collect()
}

fn is_another_lockfiles(lock: &LockPath, root: &Path) -> bool {
    let nearest = lookup::setting_above(root, FILE_NAME).and_then(|file| file.canonicalize().ok());
    nearest.is_some_and(|nearest| nearest != lock.file)
}

fn settle(lock: &LockPath, staging: &Staging, pin: &Pin) -> Result<()> {
    let folder = staging.folder();
    if staging.offers(&pin.sha256) {
        staging.drop_remains()?;
        // A staged folder can also come with a clone, and must not make content vanish that this machine never saw.
        let has_copy = |held: Skill| {
            pin.was_once(&held.digest) && cache::load(&held.name, &held.digest).is_some()
                || undone::find(&held.digest).is_some()
        };
        if content_of(folder).is_ok_and(|held| held.is_none_or(has_copy)) {
            staging.swap_in()?;
        }
    } else if !placement::holds(folder, &pin.sha256) {
        staging.put_back()?;
    }
    if placement::holds(folder, &pin.sha256) {
        // One that cannot be made is reported by `verify`, and must stop no other command.
        for link in pin
            .links
            .iter()
            .flat_map(|path| Link::new(lock, path, folder))
        {
            let _ = link.make_if_absent();
        }
    }
    Ok(())
}
