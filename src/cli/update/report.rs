//! What `update` says of each pin, and of all of them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::branches::Outcome;
use super::status::Status;
use crate::cli::console_io::complain;
use crate::cli::exit_codes::{DRIFT, ERROR};
use crate::cli::pins::drift::describe_drift;
use crate::cli::pins::moving::Fate;
use crate::lock::Pin;
use crate::lock::news::{Check, News};
use crate::model::text::{command_line, enumerate, printable};
use crate::model::{Barred, Status as Verdict};
use crate::skill::Skill;
use crate::source::upstream::{Found, abbreviated};

const MAX_LISTED_FILES: usize = 10;

pub struct Entry {
    pub status: Status,
    pub document: Value,
    /// What has not been printed yet.
    pub text: String,
    newer_tag: Option<String>,
    has_branch: bool,
}

impl Entry {
    pub fn new(name: &str, status: Status, text: String) -> Self {
        Entry::with_document(
            status,
            json!({"name": name, "status": status.to_string()}),
            text,
        )
    }

    fn with_document(status: Status, document: Value, text: String) -> Self {
        Entry {
            status,
            document,
            text,
            newer_tag: None,
            has_branch: false,
        }
    }

    /// For a pin that stays where it is.
    fn staying(name: &str, status: Status, remark: &str) -> Self {
        let line = format!("{}  {name} {remark}", status.words());
        Entry::new(name, status, printable(&line) + "\n")
    }

    pub fn current(name: &str) -> Self {
        Entry::staying(name, Status::Current, "is up to date")
    }

    pub fn paused(name: &str) -> Self {
        Entry::staying(
            name,
            Status::Paused,
            "stays at its version until `skillgate resume`",
        )
    }

    pub fn gone(name: &str) -> Self {
        let remark =
            "is no longer in its source, and stays installed; `skillgate remove` removes it";
        Entry::staying(name, Status::Gone, remark)
    }

    pub fn too_young(name: &str) -> Self {
        Entry::staying(
            name,
            Status::TooYoung,
            "stays: no version is as old as min_age_days asks",
        )
    }

    pub fn rolled_back(name: &str) -> Self {
        let remark = "stays: the newest version was rolled back, and only --to takes it";
        Entry::staying(name, Status::RolledBack, remark)
    }

    pub fn drifted(name: &str, pin: &Pin, edited: &Skill) -> Self {
        if pin.was_once(&edited.digest) {
            let text = format!(
                "DRIFT  {} holds an earlier version than its pin, and was left as it is; run `skillgate sync` first\n",
                printable(name)
            );
            return Entry::new(name, Status::Drift, text);
        }
        let text = format!(
            "DRIFT  {} has local edits, and was left as it is\n{}  \
             Updates keep them once `skillgate accept` has taken them; `skillgate sync --force` drops them.\n",
            printable(name),
            describe_drift(pin, edited).1
        );
        Entry::new(name, Status::Drift, text)
    }

    /// Any other error is passed on.
    pub fn barred_by(name: &str, error: anyhow::Error) -> anyhow::Result<Self> {
        let Some(barred) = Barred::behind(&error) else {
            return Err(error);
        };
        let mut entry = Entry::staying(name, Status::Barred(barred.bar), "was left as it is");
        entry.add("reason", &barred.explanation, &barred.explanation);
        Ok(entry)
    }

    pub fn failed(name: &str, error: anyhow::Error) -> Self {
        let error = error.context(format!("cannot update {name}"));
        complain(&error);
        let mut entry = Entry::new(name, Status::Error, String::new());
        entry.document["error"] = format!("{error:#}").into();
        entry
    }

    /// `kept` are the files that have the user's changes.
    pub fn reviewed(fate: Fate, mut document: Value, kept: &[String]) -> Self {
        let mut text = String::new();
        if !kept.is_empty() {
            let files = printable(&enumerate(kept, MAX_LISTED_FILES));
            text = format!("  This version has your changes to {files}\n");
            document["kept"] = kept.into();
        }
        Entry::with_document(Status::Reviewed(fate), document, text)
    }

    /// Adds what else the source told.
    pub fn with_news(mut self, name: &str, found: &Found, lock_flags: &[String]) -> Self {
        if let Some(former) = &found.moved_from {
            let place = found.origin.place();
            let [from, to] = [former.as_str(), &place]
                .map(|folder| if folder.is_empty() { "the top" } else { folder });
            self.add(
                "movedFrom",
                former,
                &format!("Upstream moved it from {from} to {to}"),
            );
        }
        if let Some(tag) = &found.newer_tag {
            let mut words = vec!["skillgate", "update", name, "--to", tag];
            words.extend(lock_flags.iter().map(String::as_str));
            let command = command_line(&words);
            self.newer_tag = Some(tag.clone());
            self.add("latest", tag, &format!("There is a newer tag: {command}"));
        }
        if let Some(version) = &found.too_young {
            let shown = abbreviated(version);
            let line = format!("{shown} is younger than min_age_days, and was passed over");
            self.add("tooYoung", version, &line);
        }
        self
    }

    pub fn with_branch(mut self, outcome: Option<Outcome>) -> Self {
        if let Some(outcome) = outcome {
            self.text += &format!("  {}\n", printable(&outcome.describe()));
            self.document["branch"] = json!(outcome);
            self.has_branch = true;
        }
        self
    }

    /// Whether the pin has nothing to move to, as opposed to something that could not be looked at or merged.
    pub fn has_no_update(&self) -> bool {
        (self.status.exit_code() == 0 || self.status.stays()) && !self.has_branch
    }

    /// What still waits for `pin`, as it is after the update. `None` if the update did not find that out.
    pub fn check(&self, pin: &Pin, on_branch: bool) -> Option<Check> {
        let (news, latest) = match self.status {
            Status::Reviewed(Fate::Left(Verdict::Hold)) => (News::Hold, None),
            Status::Reviewed(Fate::Left(Verdict::Inconclusive)) => (News::Inconclusive, None),
            Status::Conflict => (News::Conflict, None),
            Status::Reviewed(Fate::Left(Verdict::Pass)) => (News::Behind, None),
            Status::Reviewed(Fate::Accepted) if on_branch => (News::Behind, None),
            Status::Paused | Status::Barred(_) | Status::Drift | Status::Error => return None,
            _ if self.newer_tag.is_some() => (News::Behind, self.newer_tag.clone()),
            _ => (News::Current, None),
        };
        Some(Check::new(pin, news, latest))
    }

    fn add(&mut self, key: &str, value: &str, line: &str) {
        self.document[key] = value.into();
        self.text += &format!("  {}\n", printable(line));
    }
}

/// The worst result.
pub fn overall(entries: &[Entry]) -> (u8, &'static str) {
    let ranked = [
        (ERROR, "ERROR"),
        (DRIFT, "HOLD"),
        (Verdict::Inconclusive.exit_code(), "INCONCLUSIVE"),
    ];
    let mut present = ranked.into_iter();
    let worst = present.find(|(code, _)| {
        entries
            .iter()
            .any(|entry| entry.status.exit_code() == *code)
    });
    worst.unwrap_or((0, "PASS"))
}

/// Several reports fill screens, so a last line counts the results.
pub fn tally(entries: &[Entry]) -> String {
    if entries.len() < 2 {
        return String::new();
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for entry in entries {
        *counts.entry(entry.status.words()).or_default() += 1;
    }
    let counts = counts
        .iter()
        .map(|(status, count)| format!("{count} {status}"));
    format!("\n{}\n", Vec::from_iter(counts).join(", "))
}
