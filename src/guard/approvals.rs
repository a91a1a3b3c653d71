//! The calls that wait for a person, because their agent cannot ask.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::decision::Decision;
use super::event::Event;
use super::records::{self, Entry};
use super::redaction::redact;
use super::shared_file::{self, SharedFile};
use crate::model::sha256;
use crate::model::text::{count, excerpt};

const FOLDER: &str = "approvals";
const FILE: &str = "queue.json";
const WAITS_FOR_SECONDS: i64 = 24 * 3600;
pub const APPROVED_FOR_SECONDS: i64 = 3600;
const ID_BYTES: usize = 5;
const MAX_CALLS: usize = 100;
const MAX_ARGUMENTS_SHOWN: usize = 20;
const MAX_ARGUMENT_LENGTH: usize = 2000;

/// All its text is redacted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub id: String,
    pub approved: bool,
    /// In seconds since 1970.
    pub expires: i64,
    /// Of the whole call and of what was held against it.
    digest: String,
    pub folder: String,
    pub arguments: Vec<String>,
    #[serde(flatten)]
    pub entry: Entry,
}

impl Waiting {
    fn is_current(&self) -> bool {
        self.expires > Timestamp::now().as_second()
    }
}

pub(super) fn is_id(word: &str) -> bool {
    hex::decode_to_slice(word, &mut [0; ID_BYTES]).is_ok()
}

pub(super) fn folder() -> Option<PathBuf> {
    Some(records::folder()?.join(FOLDER))
}

/// The calls of all projects that wait, or are approved and not yet repeated. The oldest first.
pub fn list() -> Result<Vec<Waiting>> {
    let read = |folder: PathBuf| shared_file::read(&folder.join(FILE));
    let mut calls: Vec<Waiting> = folder().map(read).transpose()?.unwrap_or_default();
    calls.retain(Waiting::is_current);
    Ok(calls)
}

fn open() -> Result<SharedFile<Vec<Waiting>>> {
    let mut queue = SharedFile::<Vec<Waiting>>::open(FOLDER, FILE)?;
    queue.calls.retain(Waiting::is_current);
    Ok(queue)
}

pub fn approve(id: &str) -> Result<Waiting> {
    let mut queue = open()?;
    let found = queue.calls.iter_mut().find(|call| call.id == id);
    let call = found.with_context(|| {
        format!(
            "no call waits under `{id}`: it may have run or expired; see `skillgate guard pending`"
        )
    })?;
    call.approved = true;
    call.expires = Timestamp::now().as_second() + APPROVED_FOR_SECONDS;
    let call = call.clone();
    queue.save().map(|()| call)
}

/// With the objections in it, an approval covers nothing that the person was not shown.
fn digest(event: &Event, project: &str, objections: &[(&'static str, String)]) -> Result<String> {
    let call = json!([
        [project, &event.session, &event.tool, &event.summary],
        event.working_folder.to_string_lossy(),
        event.skill,
        event.arguments,
        format!("{:?}", event.acts),
        objections,
    ]);
    Ok(sha256(serde_json_canonicalizer::to_vec(&call)?))
}

/// What is left out is said, since the person answers for that too.
fn shown_arguments(event: &Event) -> Vec<String> {
    let show = |(name, value): (&String, &Value)| {
        let value = value.as_str().map_or(value.to_string(), String::from);
        let text = redact(&format!("{name}={value}"));
        let shown = excerpt(&text, MAX_ARGUMENT_LENGTH);
        match shown.chars().count() > MAX_ARGUMENT_LENGTH {
            true => format!("{shown} (cut from {} characters)", text.chars().count()),
            false => shown,
        }
    };
    let Some(all) = event.arguments.as_object() else {
        let summary = Value::from(event.summary.as_str());
        let input = Some(&event.arguments).filter(|it| !it.is_null());
        return vec![show((&"input".into(), input.unwrap_or(&summary)))];
    };
    let mut shown: Vec<_> = all.iter().take(MAX_ARGUMENTS_SHOWN).map(show).collect();
    if all.len() > shown.len() {
        shown.push(format!(
            "({} not shown)",
            count(all.len() - shown.len(), "argument")
        ));
    }
    shown
}

/// Uses up the call's approval and allows it, or else has it wait. Either way the entry gets the call's id.
pub(super) fn present(
    event: &Event,
    objections: &[(&'static str, String)],
    entry: &mut Entry,
) -> Result<()> {
    let digest = digest(event, &entry.project, objections)?;
    let mut queue = open()?;
    let id = match queue.calls.iter().position(|call| call.digest == digest) {
        Some(at) if queue.calls[at].approved => {
            let used = queue.calls.remove(at);
            queue.save()?;
            entry.decision = Decision::Allow;
            used.id
        }
        Some(at) => queue.calls[at].id.clone(),
        None => {
            if queue.calls.len() >= MAX_CALLS {
                let oldest = queue.calls.iter().position(|call| !call.approved);
                queue.calls.remove(oldest.unwrap_or(0));
            }
            // Random, so that a command left in a terminal's history approves nothing later.
            let mut random = [0; ID_BYTES];
            getrandom::fill(&mut random).map_err(anyhow::Error::msg)?;
            let id = hex::encode(random);
            queue.calls.push(Waiting {
                id: id.clone(),
                approved: false,
                expires: Timestamp::now().as_second() + WAITS_FOR_SECONDS,
                digest,
                folder: excerpt(&event.working_folder.to_string_lossy(), 600),
                arguments: shown_arguments(event),
                entry: entry.clone(),
            });
            queue.save()?;
            id
        }
    };
    entry.approval = Some(id);
    Ok(())
}
