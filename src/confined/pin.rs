//! Finds a skill's pin without building every other pin of the lockfile.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::lock::file::LockPath;
use crate::lock::{self, Lockfile, Pin};
use crate::skill::Skill;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shallow<'a> {
    schema_version: u64,
    #[serde(borrow)]
    skills: BTreeMap<String, &'a RawValue>,
}

/// The usual case alone: the pin has the expected name, and `skill` matches it. Anything else needs a full reading.
pub fn matching_pin(lock: &LockPath, chosen: Option<&str>, skill: &Skill) -> Option<(String, Pin)> {
    lock.ensure_outside(skill.folder.as_deref()).ok()?;
    let text = std::fs::read_to_string(&lock.file).ok()?;
    let lockfile: Shallow = serde_json::from_str(&text).ok()?;
    let name = chosen.map_or_else(|| lock::name_for(&skill.name), Into::into);
    let pin: Pin = serde_json::from_str(lockfile.skills.get(&name)?.get()).ok()?;
    let is_its_own = chosen.is_some() || pin.path == skill.folder.as_deref().map(|folder| lock.portable(folder));
    let is_known_format = lockfile.schema_version == Lockfile::default().schema_version;
    (is_known_format && is_its_own && pin.sha256 == skill.digest).then_some((name, pin))
}
