//! What `accept` and `update` share: compare afresh, then move the pin to exactly what was tested.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::approval::{ApprovalFlags, approving_command, obstacles, veto};
use super::arguments::ReviewFlags;
use super::console_io::print;
use super::pins::{keep_content, portable_origin};
use super::session;
use crate::lock::file::LockPath;
use crate::lock::{Pin, cache, placement, plugins};
use crate::model::text::printable;
use crate::review::outline::ReportKind;
use crate::skill::{Skill, folder};

/// One pin, and the version that is offered for it.
pub struct Move<'a> {
    pub lock: &'a LockPath,
    pub name: &'a str,
    pub pin: &'a Pin,
    pub old: Skill,
    pub new: Skill,
    /// The folder to replace, if any.
    pub place: Option<&'a Path>,
    /// The command that repeats this one, for the suggestion on a HOLD.
    pub again: Vec<&'a str>,
}

impl Move<'_> {
    /// Returns the exit code and the JSON. Text is printed as it goes, since questions may follow it.
    pub fn attempt(
        mut self,
        review: &ReviewFlags,
        approvals: Option<&ApprovalFlags>,
        json: bool,
    ) -> Result<(u8, Value)> {
        self.old.provenance.origin = self.old.provenance.origin.or(self.pin.source.clone());
        self.old.provenance.signer = self.pin.signer.clone();
        self.old.provenance.declared = self.pin.declared.clone();
        self.new.name = self.name.into();
        let inputs = [&self.old, &self.new]
            .iter()
            .filter_map(|skill| skill.folder.clone())
            .collect();
        let mut outcome = session::review(review, ReportKind::Comparison, inputs, |reviewer| {
            Ok(vec![reviewer.compare(&self.old, &self.new)?])
        })?;
        let obstacles = obstacles(&outcome.report, &self.new.digest);
        let is_approved = approvals.is_some_and(|flags| flags.cover(&obstacles));
        if !obstacles.is_empty() && !is_approved && veto(&outcome.report).is_none() {
            outcome.suggest(
                "if you want all of it",
                approving_command(&self.again, &obstacles),
            );
        }
        outcome.write()?;
        if !json {
            print(&outcome.text())?;
        }
        let mut document = serde_json::to_value(&outcome.report)?;
        document["name"] = self.name.into();
        document["obstacles"] = serde_json::to_value(&obstacles)?;
        let (_, tested) = outcome.pins.pop().context("nothing was reviewed")?;
        let Some(accepted) = approvals
            .map(|flags| flags.decide(&outcome.report, tested, !json))
            .transpose()?
            .flatten()
        else {
            approvals
                .into_iter()
                .for_each(|flags| flags.warn_of_unused(&obstacles));
            return Ok((outcome.report.status.exit_code(), document));
        };
        self.commit(accepted)?;
        if !json {
            print(&format!(
                "\nACCEPTED  {} is now pinned at {:.12}\n",
                printable(self.name),
                self.new.digest
            ))?;
        }
        (document["verdict"], document["status"], document["sha256"]) = (
            document["status"].clone(),
            "ACCEPTED".into(),
            self.new.digest.into(),
        );
        Ok((0, document))
    }

    fn commit(&self, mut accepted: Pin) -> Result<()> {
        keep_content(&self.new);
        accepted.source = self
            .new
            .provenance
            .origin
            .as_ref()
            .map(|origin| portable_origin(self.lock, origin));
        let mut guard = self.lock.lock()?;
        let current = guard
            .lockfile
            .skills
            .get_mut(self.name)
            .filter(|current| current.sha256 == self.pin.sha256);
        let current = current.with_context(|| {
            format!(
                "the pin of {} moved during the review; run this again",
                self.name
            )
        })?;
        *current = current.clone().moved_to(accepted);
        // Each version of a plugin has a folder of its own.
        let copy = self
            .new
            .folder
            .as_deref()
            .and_then(|folder| folder.canonicalize().ok());
        if let Some(copy) =
            copy.filter(|copy| self.place.is_none() && copy.ancestors().any(plugins::is_cache))
        {
            current.path = Some(self.lock.portable(&copy));
        }
        let Some(folder) = self.place else {
            return guard.save();
        };
        placement::place(&self.new, folder, || {
            ensure!(
                !folder.exists() || placement::holds(folder, &self.pin.sha256),
                "{} was edited during the review, and was left as it is",
                folder.display()
            );
            guard.save()
        })
    }
}

pub fn pinned_content(lock: &LockPath, name: &str, pin: &Pin) -> Result<Skill> {
    let in_place = || {
        folder::freeze(&lock.resolve(pin.path.as_ref()?))
            .ok()
            .filter(|skill| skill.digest == pin.sha256)
    };
    let found = cache::load(name, &pin.sha256).or_else(in_place);
    found.with_context(|| {
        format!("no copy of the pinned version of {name} is at hand; give one to `skillgate accept --old`")
    })
}
