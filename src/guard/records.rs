//! What the guard keeps between calls: its log, and what each conversation has read and used.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::decision::Decision;
use crate::host::user_folder;
use crate::model::short_hash;
use crate::model::text::enumerate;
use crate::storage;

pub const LOG_VERSION: u32 = 1;
/// How the reason of the rule `not-allowed` begins. The effect follows.
pub const NOT_ALLOWED: &str = "neither the policy nor a pinned skill allows ";
const MAX_LOG_BYTES: u64 = 4 << 20;
/// The newest first.
const LOG_FILES: [&str; 4] = ["log.jsonl", "log.1.jsonl", "log.2.jsonl", "log.3.jsonl"];
const CONVERSATIONS_KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// One line of the log. All its text is redacted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub version: u32,
    pub time: String,
    pub session: String,
    pub project: String,
    pub tool: String,
    pub call: String,
    pub decision: Decision,
    /// The id under which the call waits for a person, or was approved by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    pub skills: Vec<String>,
    /// The call was rewritten to go through `run`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confined: bool,
    pub effects: Vec<String>,
    pub rules: Vec<String>,
    pub reasons: Vec<String>,
}

impl Entry {
    /// Why the call is stopped, and how a waiting one goes on.
    pub fn grounds(&self) -> String {
        let grounds = format!(
            "{} [{}]",
            enumerate(&self.reasons, 4),
            self.rules.join(", ")
        );
        match &self.approval {
            Some(id) => format!(
                "{grounds}. The user can run `skillgate guard approve {id}` in their own terminal; then repeat the call unchanged."
            ),
            None => grounds,
        }
    }
}

pub fn folder() -> Option<PathBuf> {
    Some(user_folder("XDG_STATE_HOME", ".local/state")?.join("guard"))
}

pub(super) fn private_folder(below: &str) -> io::Result<PathBuf> {
    let folder = folder()
        .ok_or_else(|| io::Error::other("neither HOME nor XDG_STATE_HOME is set"))?
        .join(below);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .map(|()| folder)
}

pub fn append(entry: &Entry) -> io::Result<()> {
    let folder = private_folder("")?;
    let _only_writer = storage::lock_folder(&folder)?;
    if fs::metadata(folder.join(LOG_FILES[0])).is_ok_and(|log| log.len() >= MAX_LOG_BYTES) {
        for pair in LOG_FILES.windows(2).rev() {
            let _ = fs::rename(folder.join(pair[0]), folder.join(pair[1]));
        }
    }
    let mut log = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(folder.join(LOG_FILES[0]))?;
    let length = log.metadata()?.len();
    // Half a line, on a full disk, would spoil the next one too.
    log.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
        .inspect_err(|_| drop(log.set_len(length)))
}

/// The oldest first, and the number of lines that are no entry.
pub fn read() -> Result<(Vec<Entry>, usize)> {
    let (mut entries, mut damaged) = (Vec::new(), 0);
    for path in folder()
        .iter()
        .flat_map(|folder| LOG_FILES.iter().rev().map(|name| folder.join(name)))
        .filter(|path| path.exists())
    {
        for line in BufReader::new(
            File::open(&path).with_context(|| format!("cannot read {}", path.display()))?,
        )
        .split(b'\n')
        {
            serde_json::from_slice(&line?)
                .map_or_else(|_| damaged += 1, |entry| entries.push(entry));
        }
    }
    Ok((entries, damaged))
}

/// What this conversation has read that must not be sent.
pub fn secret_read_in(session: &str) -> Option<String> {
    fs::read_to_string(folder()?.join("conversations").join(short_hash(session))).ok()
}

pub fn remember_secret_read(session: &str, target: &str) -> Result<()> {
    let write = || fs::write(tidied_conversations()?.join(short_hash(session)), target);
    write().context(
        "cannot record that this conversation reads a secret; set XDG_STATE_HOME to a folder that can be written",
    )
}

fn tidied_conversations() -> io::Result<PathBuf> {
    let folder = private_folder("conversations")?;
    let all = fs::read_dir(&folder)?.flatten().map(|entry| entry.path());
    all.filter(|path| storage::age(path) > CONVERSATIONS_KEPT_FOR)
        .for_each(|path| drop(fs::remove_file(path)));
    Ok(folder)
}

fn pins_file(session: &str) -> String {
    format!("{}.pins", short_hash(session))
}

/// The keys of the pins whose skills this conversation has used.
pub fn pins_used_in(session: &str) -> BTreeSet<String> {
    let read = || fs::read_to_string(folder()?.join("conversations").join(pins_file(session))).ok();
    read().unwrap_or_default().lines().map(Into::into).collect()
}

pub fn remember_pin_used(session: &str, key: &str) -> Result<()> {
    // One appended line, so that parallel hooks lose nothing of each other's.
    let write = || {
        let file = tidied_conversations()?.join(pins_file(session));
        let mut file = OpenOptions::new().append(true).create(true).open(file)?;
        file.write_all(format!("{key}\n").as_bytes())
    };
    write().context(
        "cannot record that this conversation uses a skill; set XDG_STATE_HOME to a folder that can be written",
    )
}
