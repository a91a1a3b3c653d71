//! What `update` says of each pin, and of all of them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::branches::Outcome;
use crate::cli::console_io::complain;
use crate::cli::exit_codes::{DRIFT, ERROR};
use crate::cli::pins::describe_drift;
use crate::lock::Pin;
use crate::lock::news::{Check, News};
use crate::model::text::{command_line, enumerate, printable};
use crate::model::{Barred, Status};
use crate::skill::Skill;
use crate::source::upstream::{Found, abbreviated};

const MAX_LISTED_FILES: usize = 10;

pub struct Entry {
    pub code: u8,
    pub document: Value,
    /// What has not been printed yet.
    pub text: String,
    /// Nothing was offered, so the pin is at the version that it had.
    pub stays: bool,
}

impl Entry {
    pub fn new(name: &str, status: &str, code: u8, text: String) -> Self {
        Entry {
            code,
            document: json!({"name": name, "status": status}),
            text,
            stays: false,
        }
    }

    /// For a pin that stays where it is, with nothing wrong.
    fn staying(name: &str, status: &str, remark: &str) -> Self {
        let line = format!("{}  {name} {remark}", status.replace('_', " "));
        Entry {
            stays: true,
            ..Entry::new(name, status, 0, printable(&line) + "\n")
        }
    }

    pub fn current(name: &str) -> Self {
        Entry::staying(name, "MATCH", "is up to date")
    }

    pub fn paused(name: &str) -> Self {
        Entry::staying(
            name,
            "PAUSED",
            "stays at its version until `skillgate resume`",
        )
    }

    pub fn gone(name: &str) -> Self {
        let remark =
            "is no longer in its source, and stays installed; `skillgate remove` removes it";
        Entry::staying(name, "GONE", remark)
    }

    pub fn too_young(name: &str) -> Self {
        Entry::staying(
            name,
            "TOO_YOUNG",
            "stays: no version is as old as min_age_days asks",
        )
    }

    pub fn rolled_back(name: &str) -> Self {
        let remark = "stays: the newest version was rolled back, and only --to takes it";
        Entry::staying(name, "ROLLED_BACK", remark)
    }

    pub fn drifted(name: &str, pin: &Pin, edited: &Skill) -> Self {
        if pin.was_once(&edited.digest) {
            let text = format!(
                "DRIFT  {} holds an earlier version than its pin, and was left as it is; run `skillgate sync` first\n",
                printable(name)
            );
            return Entry::new(name, "DRIFT", DRIFT, text);
        }
        let text = format!(
            "DRIFT  {} has local edits, and was left as it is\n{}  \
             Updates keep them once `skillgate accept` has taken them; `skillgate sync --force` drops them.\n",
            printable(name),
            describe_drift(pin, edited).1
        );
        Entry::new(name, "DRIFT", DRIFT, text)
    }

    pub fn barred(name: &str, barred: &Barred) -> Self {
        let status = barred.bar.status();
        let mut entry = Entry::staying(name, status, "was left as it is");
        entry.code = DRIFT;
        entry.add("reason", &barred.explanation, &barred.explanation);
        entry
    }

    pub fn failed(name: &str, error: anyhow::Error) -> Self {
        let error = error.context(format!("cannot update {name}"));
        complain(&error);
        let mut entry = Entry::new(name, "ERROR", ERROR, String::new());
        entry.document["error"] = format!("{error:#}").into();
        entry
    }

    /// `kept` are the files that have the user's changes.
    pub fn reviewed(code: u8, mut document: Value, kept: &[String]) -> Self {
        let mut text = String::new();
        if !kept.is_empty() {
            let files = printable(&enumerate(kept, MAX_LISTED_FILES));
            text = format!("  This version has your changes to {files}\n");
            document["kept"] = kept.into();
        }
        Entry {
            code,
            document,
            text,
            stays: false,
        }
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
        }
        self
    }

    /// Whether the pin has nothing to move to, as opposed to something that could not be looked at or merged.
    pub fn has_no_update(&self) -> bool {
        (self.code == 0 || self.stays) && self.document.get("branch").is_none()
    }

    /// What still waits for `pin`, as it is after the update. `None` if the update did not find that out.
    pub fn check(&self, pin: &Pin, on_branch: bool) -> Option<Check> {
        let newer_tag = self.document["latest"].as_str().map(String::from);
        let (news, latest) = match self.document["status"].as_str()? {
            "HOLD" => (News::Hold, None),
            "INCONCLUSIVE" => (News::Inconclusive, None),
            "CONFLICT" => (News::Conflict, None),
            "PASS" => (News::Behind, None),
            "ACCEPTED" if on_branch => (News::Behind, None),
            "ACCEPTED" | "MATCH" | "GONE" | "TOO_YOUNG" | "ROLLED_BACK" => match newer_tag {
                Some(tag) => (News::Behind, Some(tag)),
                None => (News::Current, None),
            },
            _ => return None,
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
        (Status::Inconclusive.exit_code(), "INCONCLUSIVE"),
    ];
    let mut present = ranked.into_iter();
    let worst = present.find(|(code, _)| entries.iter().any(|entry| entry.code == *code));
    worst.unwrap_or((0, "PASS"))
}

/// Several reports fill screens, so a last line counts the results.
pub fn tally(entries: &[Entry]) -> String {
    if entries.len() < 2 {
        return String::new();
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for entry in entries {
        let status = entry.document["status"].as_str().unwrap_or_default();
        *counts.entry(status.replace('_', " ")).or_default() += 1;
    }
    let counts = counts
        .iter()
        .map(|(status, count)| format!("{count} {status}"));
    format!("\n{}\n", Vec::from_iter(counts).join(", "))
}
