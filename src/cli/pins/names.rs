//! Finds the pin that a name, a folder or a skill stands for.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

use crate::lock::file::LockPath;
use crate::lock::{self, Lockfile, Pin};
use crate::skill::Skill;

pub fn pin_name(chosen: Option<&str>, skill: &Skill) -> Result<String> {
    let Some(name) = chosen else {
        return Ok(lock::name_for(&skill.name));
    };
    ensure!(
        lock::is_valid_name(name),
        "--name {name:?} must be 1 to 100 letters or digits of any script, `.`, `_` or `-`, starting with a letter or a digit"
    );
    Ok(name.into())
}

/// The names of the pins that were made for each folder, by its path as the lockfile has it.
pub struct PinsByPath {
    by_path: BTreeMap<String, Vec<String>>,
    names: BTreeSet<String>,
}

impl PinsByPath {
    pub fn of(lockfile: &Lockfile) -> Self {
        let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, pin) in &lockfile.skills {
            if let Some(path) = &pin.path {
                by_path.entry(path.clone()).or_default().push(name.clone());
            }
        }
        let names = lockfile.skills.keys().cloned().collect();
        PinsByPath { by_path, names }
    }

    /// The name that `skill` is pinned under or would be, whatever its folder.
    pub fn own_name(&self, chosen: Option<&str>, skill: &Skill) -> Result<String> {
        let pinned = self.pinned_as(&skill.name).filter(|_| chosen.is_none());
        pinned.map_or_else(|| pin_name(chosen, skill), Ok)
    }

    /// The pin that is named after a skill, by this release or an earlier one.
    pub fn pinned_as(&self, skill: &str) -> Option<String> {
        lock::names_for(skill)
            .into_iter()
            .find(|name| self.names.contains(name))
    }

    pub fn at(&self, path: &str) -> &[String] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    /// The name of the pin that speaks for `skill`: the chosen one, the one made for its folder, or its own.
    pub fn name_for(&self, lock: &LockPath, chosen: Option<&str>, skill: &Skill) -> Result<String> {
        lock.ensure_outside(skill.folder.as_deref())?;
        let folder = skill.folder.as_deref().filter(|_| chosen.is_none());
        let by_path = folder.and_then(|folder| self.at(&lock.portable(folder)).first());
        by_path.map_or_else(|| self.own_name(chosen, skill), |name| Ok(name.clone()))
    }
}

pub fn ensure_pinned(lock: &LockPath, lockfile: &Lockfile, names: &[String]) -> Result<()> {
    match names.iter().find(|it| !lockfile.skills.contains_key(*it)) {
        Some(name) if lockfile.servers.contains_key(name) => bail!(
            "{name} is an MCP server, and this command is for skills; `skillgate mcp pin` takes another version of it"
        ),
        Some(name) => bail!(
            "{} has no pin named {name}; `skillgate list` shows them",
            lock.file.display()
        ),
        None => Ok(()),
    }
}

pub fn existing_pin(lock: &LockPath, chosen: Option<&str>, skill: &Skill) -> Result<(String, Pin)> {
    let mut lockfile = lock.read()?;
    let name = PinsByPath::of(&lockfile).name_for(lock, chosen, skill)?;
    let pin = lockfile.skills.remove(&name).with_context(|| {
        format!(
            "{} has no pin named {name}; make one with `skillgate pin`, or give its --name",
            lock.file.display()
        )
    })?;
    Ok((name, pin))
}

/// The pins with these names, or all of them if none is named.
pub fn named_pins(lock: &LockPath, names: &[String]) -> Result<BTreeMap<String, Pin>> {
    let lockfile = lock.read()?;
    ensure_pinned(lock, &lockfile, names)?;
    let mut pins = lockfile.skills;
    pins.retain(|name, _| names.is_empty() || names.contains(name));
    Ok(pins)
}
