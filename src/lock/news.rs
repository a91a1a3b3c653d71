//! Remembers what each pin's source last offered, so that it can be told without asking again.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Pin;
use super::file::LockPath;
use crate::host::user_folder;
use crate::model::short_hash;
use crate::{input, storage};

const VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum News {
    /// There is nothing to take.
    Current,
    Behind,
    Hold,
    Inconclusive,
    Conflict,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub status: News,
    /// A tag or a commit.
    pub latest: Option<String>,
    pub checked_at: String,
    /// The pin's digest and ref at the time.
    sha256: String,
    reference: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    skills: BTreeMap<String, Check>,
}

impl Check {
    pub fn new(pin: &Pin, status: News, latest: Option<String>) -> Self {
        Check {
            status,
            latest,
            checked_at: format!("{:.0}", jiff::Timestamp::now()),
            sha256: pin.sha256.clone(),
            reference: reference_of(pin).cloned(),
        }
    }

    /// Once a pin has moved, what was found for it says nothing.
    pub fn is_of(&self, pin: &Pin) -> bool {
        self.sha256 == pin.sha256 && self.reference.as_ref() == reference_of(pin)
    }
}

fn reference_of(pin: &Pin) -> Option<&String> {
    pin.source.as_ref()?.reference.as_ref()
}

fn file_for(lock: &LockPath) -> Option<PathBuf> {
    let name = short_hash(lock.file.as_os_str().as_encoded_bytes());
    Some(user_folder("XDG_STATE_HOME", ".local/state")?.join(format!("updates/{name}.json")))
}

fn parse(file: &Path, text: &str) -> Result<BTreeMap<String, Check>> {
    let stored: Stored = input::parse_json(file, text)?;
    let file = file.display();
    ensure!(stored.version == VERSION, "another release wrote {file}");
    Ok(stored.skills)
}

/// By the pins' names.
pub fn recall(lock: &LockPath) -> Result<BTreeMap<String, Check>> {
    match file_for(lock).filter(|file| file.exists()) {
        Some(file) => parse(&file, &input::read_text(&file)?),
        None => Ok(BTreeMap::new()),
    }
}

/// The checks of other pins stay. A damaged file is begun afresh, since asking again restores all of it.
pub fn remember(lock: &LockPath, checks: Vec<(String, Check)>) -> Result<()> {
    let Some(file) = file_for(lock).filter(|_| !checks.is_empty()) else {
        return Ok(());
    };
    fs::create_dir_all(file.parent().context("it has no folder")?)?;
    let merge = |before: Option<String>| {
        let before = before.and_then(|text| parse(&file, &text).ok());
        let mut skills = before.unwrap_or_default();
        skills.extend(checks);
        let version = VERSION;
        Ok(Some(serde_json::to_string(&Stored { version, skills })?))
    };
    storage::edit(&file, merge).map(drop)
}
