//! `skillgate update`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::approval::{ApprovalFlags, typed_without_approvals};
use super::arguments::ReviewFlags;
use super::console_io::{answer, complain, print, warn};
use super::exit_codes::{DRIFT, ERROR};
use super::pin_move::{Move, pinned_content};
use super::pins::{LockFlag, describe_drift};
use crate::lock::file::LockPath;
use crate::lock::{Pin, name_for};
use crate::model::Status;
use crate::model::text::printable;
use crate::skill::collection::Member;
use crate::skill::{Origin, Skill, folder};
use crate::{host, source};

/// Fetch each pin's source, compare, and on PASS replace the files and move the pin
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate update invoices")]
pub struct Update {
    /// The pins to update [default: every pin that has a source]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only report
    #[arg(long, conflicts_with_all = ["approve", "withhold"])]
    check: bool,
    #[command(flatten)]
    approvals: ApprovalFlags,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    review: ReviewFlags,
}

/// A lockfile can come from someone else, and must not be able to have files written just anywhere.
fn may_place(pin: &Pin, folder: &Path) -> bool {
    let is_in_project = |path: &String| {
        !path.starts_with(['/', '~']) && !path.contains("..") && path.contains("skills/")
    };
    folder.exists() || pin.path.as_ref().is_some_and(is_in_project)
}

impl Update {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let mut pins = lock.read()?.skills;
        if let Some(name) = self.names.iter().find(|name| !pins.contains_key(*name)) {
            bail!(
                "{} has no pin named {name}; `skillgate verify` lists them",
                lock.file.display()
            );
        }
        pins.retain(|name, pin| {
            if self.names.is_empty() {
                pin.source.is_some()
            } else {
                self.names.contains(name)
            }
        });
        ensure!(
            !pins.is_empty(),
            "no pin in {} has a source to update from; install skills with `skillgate add`",
            lock.file.display()
        );
        let (mut codes, mut documents) = (Vec::new(), Vec::new());
        for (name, pin) in &pins {
            let out = self.review.out.as_ref().map(|out| {
                if pins.len() > 1 {
                    out.join(name_for(name))
                } else {
                    out.clone()
                }
            });
            let (code, document) = self
                .update(
                    &lock,
                    name,
                    pin,
                    pins.len() == 1,
                    &ReviewFlags {
                        out,
                        ..self.review.clone()
                    },
                    json,
                )
                .unwrap_or_else(|error| {
                    let error = error.context(format!("cannot update {name}"));
                    complain(&error);
                    (
                        ERROR,
                        json!({"name": name, "status": "ERROR", "error": format!("{error:#}")}),
                    )
                });
            codes.push(code);
            documents.push(document);
        }
        if codes.iter().all(|code| *code == 0) {
            self.approvals.ensure_withheld_in(&lock.read()?)?;
        }
        let (code, status) = [
            (ERROR, "ERROR"),
            (DRIFT, "HOLD"),
            (Status::Inconclusive.exit_code(), "INCONCLUSIVE"),
        ]
        .into_iter()
        .find(|(code, _)| codes.contains(code))
        .unwrap_or((0, "PASS"));
        answer(json, &json!({"status": status, "skills": documents}), "").map(|()| code)
    }

    fn update(
        &self,
        lock: &LockPath,
        name: &str,
        pin: &Pin,
        is_alone: bool,
        review: &ReviewFlags,
        json: bool,
    ) -> Result<(u8, Value)> {
        let finish = |code, status: &str, text: String| {
            (!json)
                .then(|| print(&text))
                .transpose()
                .map(|_| (code, json!({"name": name, "status": status})))
        };
        let recorded = pin
            .source
            .as_ref()
            .context("its pin has no source; use `skillgate accept --new SRC`")?;
        let place = pin.path.as_ref().map(|path| lock.resolve(path));
        let installed = place
            .as_deref()
            .filter(|folder| folder.exists())
            .map(folder::freeze)
            .transpose()?;
        if let Some(edited) = installed
            .as_ref()
            .filter(|installed| installed.digest != pin.sha256)
        {
            return finish(
                DRIFT,
                "DRIFT",
                format!(
                    "DRIFT  {} has local edits, and was left as it is\n{}",
                    printable(name),
                    describe_drift(pin, edited).1
                ),
            );
        }
        ensure!(
            !place.as_deref().is_some_and(host::is_checkout),
            "its folder is a git checkout; pull there, then use `skillgate accept`"
        );
        let new = self.fetch(lock, name, recorded)?;
        let is_current = new.digest == pin.sha256 && (installed.is_some() || place.is_none());
        if is_current && !self.approvals.answers()?.bear_on(pin) {
            // No digest covers these, and they are not installed.
            for pointer in &new.provenance.hidden {
                warn(&format!("{name}: {pointer}"));
            }
            return finish(
                0,
                "MATCH",
                format!("MATCH  {} is up to date\n", printable(name)),
            );
        }
        let old = if new.digest == pin.sha256 {
            new.clone()
        } else {
            pinned_content(lock, name, pin)?
        };
        let typed = typed_without_approvals();
        let again = typed
            .iter()
            .map(String::as_str)
            .filter(|word| *word != "--check" && !self.names.iter().any(|name| name == word))
            .chain([name])
            .collect();
        let attempt = Move {
            lock,
            name,
            pin,
            old,
            new,
            place: place.as_deref().filter(|folder| may_place(pin, folder)),
            again,
            is_alone,
        };
        attempt.attempt(review, (!self.check).then_some(&self.approvals), json)
    }

    fn fetch(&self, lock: &LockPath, name: &str, recorded: &Origin) -> Result<Skill> {
        let location = recorded
            .local_path()
            .map_or(recorded.location.clone(), |path| {
                lock.resolve(path).to_string_lossy().into()
            });
        let origin = Origin {
            location,
            commit: None,
            ..recorded.clone()
        };
        let collection =
            source::open_origin(&origin, &recorded.location, &self.review.source.trust())?;
        let is_it =
            |member: &&Member| Some(&member.path) == recorded.path.as_ref() || member.name == name;
        let mut skill = collection.members.iter().find(is_it).map_or_else(
            || collection.freeze_only(),
            |member| collection.freeze(member),
        )?;
        skill.provenance.origin.get_or_insert(origin);
        Ok(skill)
    }
}
