//! What `sync` and `remove` did about each pin, and how they say so.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::json;

use super::advice::command;
use super::drift::describe_drift;
use crate::cli::console_io::{answer, complain, status_label};
use crate::cli::exit_codes::{DRIFT, ERROR};
use crate::lock::condition::Condition;
use crate::lock::drift::{Difference, gitattributes_line};
use crate::lock::file::LockPath;
use crate::lock::{Pin, undone};
use crate::model::text::{printable, printable_path};
use crate::model::{Bar, Barred};
use crate::skill::Skill;

/// The worst comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Status {
    Skipped,
    Match,
    Restored,
    Removed,
    Drift,
    NotAllowed,
    Revoked,
    Error,
}

impl From<Status> for &str {
    fn from(status: Status) -> Self {
        match status {
            Status::Skipped => "SKIPPED",
            Status::Match => "MATCH",
            Status::Restored => "RESTORED",
            Status::Removed => "REMOVED",
            Status::Drift => "DRIFT",
            Status::NotAllowed => Bar::NotAllowed.status(),
            Status::Revoked => Bar::Revoked.status(),
            Status::Error => "ERROR",
        }
    }
}

#[derive(Serialize)]
pub struct PinResult {
    name: String,
    status: Status,
    path: Option<String>,
    sha256: String,
    differences: Vec<Difference>,
    /// The copy of content that was deleted and that no source has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    notes: Vec<String>,
    #[serde(skip)]
    drift: String,
}

impl PinResult {
    pub fn new(name: &str, pin: &Pin, status: Status) -> Self {
        PinResult {
            name: name.into(),
            status,
            path: pin.path.clone(),
            sha256: pin.sha256.clone(),
            differences: Vec::new(),
            saved: None,
            error: None,
            notes: Vec::new(),
            drift: String::new(),
        }
    }

    pub fn failed(name: &str, pin: &Pin, error: &anyhow::Error) -> Self {
        let mut result = PinResult::new(name, pin, Status::Error);
        result.fail(error);
        result
    }

    pub fn fail(&mut self, error: &anyhow::Error) {
        let Some(Barred { bar, explanation }) = Barred::behind(error) else {
            (self.status, self.error) = (Status::Error, Some(format!("{error:#}")));
            return;
        };
        self.notes.push(explanation.clone());
        self.status = match bar {
            Bar::NotAllowed => Status::NotAllowed,
            Bar::Revoked => Status::Revoked,
        };
    }

    /// The status becomes `status`, if that is worse.
    pub fn note(&mut self, status: Status, note: String) {
        self.status = self.status.max(status);
        self.notes.push(note);
    }

    /// The folder was left alone, for the sake of its edits.
    pub fn edited(lock: &LockPath, name: &str, pin: &Pin, edited: &Skill) -> Self {
        let (differences, drift) = describe_drift(pin, edited);
        let note = match gitattributes_line(pin, edited, &differences) {
            Some(_) => "left as it is; --force goes on all the same".into(),
            None => format!(
                "left as it is; discard the edits with --force, or keep them with: {}",
                command(lock, &["accept", "--new", &edited.source, "--name", name])
            ),
        };
        let result = PinResult {
            differences,
            drift,
            ..PinResult::new(name, pin, Status::Drift)
        };
        result.noting(&note)
    }

    /// Copies what was `found`, if that may be the only copy of somebody's work. Only `force` goes on without.
    pub fn save(&mut self, pin: &Pin, found: Result<Condition>, force: bool) -> Result<()> {
        let saved = found.and_then(|found| {
            let content = found
                .content()
                .filter(|it| !pin.can_fetch_again(&it.digest));
            content.map(undone::save).transpose()
        });
        match saved {
            Ok(saved) => self.saved = saved,
            Err(error) if force => self.notes.push(format!("no copy was kept: {error:#}")),
            Err(error) => {
                return Err(
                    error.context("it was left as it is, and --force deletes it all the same")
                );
            }
        }
        Ok(())
    }

    pub fn noting(mut self, note: &str) -> Self {
        self.notes.push(note.into());
        self
    }

    fn text(&self) -> String {
        let status = status_label(self.status.into(), 8, self.status < Status::Drift);
        let mut text = format!("{status}  {}\n{}", printable(&self.name), self.drift);
        for note in &self.notes {
            text += &format!("  {}\n", printable(note));
        }
        if let Some(copy) = &self.saved {
            text += &format!("  what it held is kept in {}\n", printable_path(copy));
        }
        text
    }
}

/// Prints the results and returns the exit code. `success` is the status of the whole if none was refused or failed.
pub fn report(mut results: Vec<PinResult>, success: Status, json: bool) -> Result<u8> {
    results.sort_by(|left, right| left.name.cmp(&right.name));
    let (status, code) = match results.iter().map(|result| result.status).max() {
        Some(Status::Error) => (Status::Error, ERROR),
        Some(worst) if worst >= Status::Drift => (worst, DRIFT),
        _ => (success, 0),
    };
    let text: String = results.iter().map(PinResult::text).collect();
    answer(json, &json!({"status": status, "skills": results}), &text)?;
    for result in &results {
        if let Some(error) = &result.error {
            complain(&anyhow!("{}: {error}", result.name));
        }
    }
    Ok(code)
}
