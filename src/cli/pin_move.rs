//! What `accept` and `update` share: compare afresh, then move the pin to exactly what was tested.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::approval::{
    ApprovalFlags, approving_command, describe_limits, ensure_withholdings_fit, warn_of_strays,
    warn_of_veto,
};
use super::arguments::ReviewFlags;
use super::console_io::{ask, can_ask, print};
use super::interview::Interview;
use super::pins::{accepted_surface, keep_content, portable_origin};
use super::session;
use crate::answers::Agenda;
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
    /// No other pin is moved by this command.
    pub is_alone: bool,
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
        let (_, tested) = outcome
            .pins
            .last()
            .cloned()
            .context("nothing was reviewed")?;
        let given = approvals
            .map(ApprovalFlags::answers)
            .transpose()?
            .unwrap_or_default();
        let report = outcome.report.clone();
        let agendas =
            [Agenda::new(&report, self.name, &tested, &report.uncertainties).after(self.pin)];
        let [agenda] = &agendas;
        if agenda.veto.is_none() && !given.suffice_for(agenda) {
            let command = approving_command(&self.again, &given, &agendas);
            outcome.suggest("if you want all of it", command);
        }
        outcome.write()?;
        if !json {
            print(&outcome.text())?;
        }
        let mut document = serde_json::to_value(&outcome.report)?;
        document["name"] = self.name.into();
        document["obstacles"] = serde_json::to_value(Vec::from_iter(agenda.obstacles()))?;
        let Some(flags) = approvals else {
            return Ok((report.status.exit_code(), document));
        };
        let interview = Interview {
            report: &report,
            agenda,
            skill: &self.new,
        };
        let Some(mut accepted) = self.decide(&interview, &tested, flags, !json)? else {
            warn_of_veto(agenda);
            warn_of_strays(&given, &agendas);
            return Ok((report.status.exit_code(), document));
        };
        // Among several pins, an id may be another's; one that is left unanswered here would have held this one.
        if self.is_alone || given.approves_content(agenda) {
            ensure_withholdings_fit(&given, &agendas)?;
        }
        accepted.evidence_sha256 = outcome.pins.pop().and_then(|(_, pin)| pin.evidence_sha256);
        let pinned = self.commit(accepted)?;
        if !json {
            print(&format!(
                "\nACCEPTED  {} is now pinned at {:.12}\n{}",
                printable(self.name),
                self.new.digest,
                describe_limits(self.lock, self.name, &pinned)
            ))?;
        }
        (document["verdict"], document["status"]) = (document["status"].clone(), "ACCEPTED".into());
        document["sha256"] = self.new.digest.into();
        document["withheld"] = serde_json::to_value(&pinned.withheld)?;
        document["ungranted"] = serde_json::to_value(&pinned.ungranted)?;
        Ok((0, document))
    }

    /// The new pin, if the flags and then the person at the terminal answer all that holds it.
    fn decide(
        &self,
        interview: &Interview,
        tested: &Pin,
        flags: &ApprovalFlags,
        may_ask: bool,
    ) -> Result<Option<Pin>> {
        let (given, agenda) = (flags.answers()?, interview.agenda);
        let earlier = Pin {
            surface: accepted_surface(self.pin, &self.old).into_iter().collect(),
            ..self.pin.clone()
        };
        let mut reason = flags.reason.clone();
        let mut pin = given.settle(agenda, tested, &earlier)?;
        if pin.is_none() && agenda.veto.is_none() && may_ask && can_ask() {
            let Some(answers) = interview.complete(given)? else {
                return Ok(None);
            };
            pin = answers.settle(agenda, tested, &earlier)?;
            if reason.is_none() && pin.as_ref().is_some_and(|pin| !pin.approvals.is_empty()) {
                reason = Some(ask_for_reason()?);
            }
        }
        let kept = earlier.reason.filter(|_| earlier.sha256 == tested.sha256);
        Ok(pin.map(|pin| Pin {
            reason: reason.or(kept),
            ..pin
        }))
    }

    /// Returns the pin as it was stored.
    fn commit(&self, mut accepted: Pin) -> Result<Pin> {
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
            .filter(|current| **current == *self.pin);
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
        let stored = current.clone();
        let Some(folder) = self.place else {
            return guard.save().map(|()| stored);
        };
        placement::place(&self.new, folder, || {
            ensure!(
                !folder.exists() || placement::holds(folder, &self.pin.sha256),
                "{} was edited during the review, and was left as it is",
                folder.display()
            );
            guard.save()
        })?;
        Ok(stored)
    }
}

fn ask_for_reason() -> Result<String> {
    let reason = ask("Why? This goes into the lockfile:")?;
    ensure!(
        !reason.is_empty(),
        "an approval needs a reason; nothing was changed"
    );
    Ok(reason)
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
