//! Puts a skill's files in place so that a kill at any moment leaves one version or the other, whole.
//!
//! The new version is written beside the folder, then the pin moves, then the two folders are exchanged. A staged
//! folder that is found later is either finished or removed, by what the pin says.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};

use super::Lockfile;
use super::file::LockPath;
use crate::skill::collection::STAGING_SUFFIX;
use crate::skill::{Skill, folder};

/// Agents look one level down for skills, so the copy lies deeper.
const STAGED_NAME: &str = ".content";

fn staging(folder: &Path) -> PathBuf {
    folder.with_file_name(format!(
        ".{}{STAGING_SUFFIX}",
        folder.file_name().unwrap_or_default().to_string_lossy()
    ))
}

pub fn is_staging(path: &Path) -> bool {
    path.to_string_lossy().ends_with(STAGING_SUFFIX)
}

pub fn holds(folder: &Path, digest: &str) -> bool {
    folder::freeze(folder).is_ok_and(|found| found.digest == digest)
}

/// Writes `skill` beside `folder`, and checks the copy.
fn stage(skill: &Skill, folder: &Path) -> Result<()> {
    let staged = staging(folder).join(STAGED_NAME);
    let _ = fs::remove_dir_all(staging(folder));
    let write = || -> io::Result<()> {
        fs::create_dir_all(&staged)?;
        skillgate_runner::unpack(&skill.files, &staged)?;
        Ok(nix::unistd::syncfs(File::open(&staged)?)?)
    };
    write().with_context(|| format!("cannot write beside {}", folder.display()))?;
    ensure!(
        holds(&staged, &skill.digest),
        "the copy for {} differs from the skill; use a file system that keeps names, links and modes",
        folder.display()
    );
    Ok(())
}

fn swap_in(folder: &Path) -> Result<()> {
    let staged = staging(folder).join(STAGED_NAME);
    let swapped = if folder.exists() {
        renameat2(
            AT_FDCWD,
            &staged,
            AT_FDCWD,
            folder,
            RenameFlags::RENAME_EXCHANGE,
        )
        .map_err(Into::into)
    } else {
        fs::rename(&staged, folder)
    };
    swapped.with_context(|| format!("cannot move the new version to {}", folder.display()))
}

/// Places `skill` at `folder`. `commit` runs once the copy is whole, and before it is swapped in.
pub fn place(skill: &Skill, folder: &Path, commit: impl FnOnce() -> Result<()>) -> Result<()> {
    let committed = stage(skill, folder).and_then(|()| commit());
    if committed.is_ok() {
        // If this fails the copy stays, for the next command to swap in.
        swap_in(folder)?;
    }
    let _ = fs::remove_dir_all(staging(folder));
    committed
}

/// Finishes or removes what a killed command left. It changes nothing if there is no such thing.
pub fn recover(lock: &LockPath) -> Result<()> {
    let folders = |lockfile: &Lockfile| {
        lockfile
            .skills
            .values()
            .filter_map(|pin| {
                let path = pin
                    .path
                    .as_ref()
                    .filter(|path| staging(&lock.resolve(path)).exists())?;
                Some((lock.writable(path).ok()?, pin.clone()))
            })
            .collect::<Vec<_>>()
    };
    if !folders(&lock.read()?)
        .iter()
        .any(|(folder, _)| staging(folder).exists())
    {
        return Ok(());
    }
    let guard = lock.lock()?;
    for (folder, pin) in folders(&guard.lockfile)
        .iter()
        .filter(|(folder, _)| staging(folder).exists())
    {
        let is_untouched = !folder.exists()
            || pin
                .history
                .last()
                .is_some_and(|before| holds(folder, &before.sha256));
        if is_untouched && holds(&staging(folder).join(STAGED_NAME), &pin.sha256) {
            swap_in(folder)?;
        }
        let _ = fs::remove_dir_all(staging(folder));
    }
    Ok(())
}
