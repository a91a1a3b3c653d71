//! `add --then`: another installer places what was pinned.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cli::console_io::warn;
use crate::cli::pins::content::keep_content;
use crate::lock::file::LockPath;
use crate::lock::{Pin, installed, placement};
use crate::skill::Skill;

pub fn pin_ahead(lock: &LockPath, skill: &Skill, pin: Pin) -> Result<Pin> {
    keep_content(skill);
    let mut guard = lock.lock()?;
    guard.insert_new(&skill.name, pin.clone())?;
    guard.save().map(|()| pin)
}

/// Runs the installer, and says so if what it put in place is not what was assessed.
pub fn hand_over(
    command: &str,
    lock: &LockPath,
    is_for_user: bool,
    skills: &[Skill],
) -> Result<()> {
    let status = Command::new("sh")
        .args(["-c", command])
        .stdout(std::io::stderr())
        .status()
        .context("cannot start sh")?;
    let mut guard = lock.lock()?;
    let found = if is_for_user {
        installed::of_user()
    } else {
        installed::in_project(&lock.project())
    };
    for skill in skills {
        let folder = found.iter().find(|folder| folder.ends_with(&skill.name));
        if folder.is_some_and(|folder| !placement::holds(folder, &skill.digest)) {
            warn(&format!(
                "the installer placed other content for {} than was assessed; `skillgate verify` shows how",
                skill.name
            ));
        }
        if let Some(pin) = guard.lockfile.skills.get_mut(&skill.name) {
            pin.path = folder.map(|folder| lock.portable(folder));
        }
        if !status.success() && folder.is_none() {
            guard.lockfile.skills.remove(&skill.name);
        }
    }
    guard.save()?;
    ensure!(status.success(), "the installer failed ({status})");
    Ok(())
}
