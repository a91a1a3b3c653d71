//! What `accept` and `update` share: compare afresh, then move the pin to exactly what was tested.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::baseline::Baseline;
use super::change::{PinChange, Place};
use super::content::{accepted_surface, keep_content, portable_origin};
use crate::answers::{Agenda, Answers};
use crate::cli::approval::{
    ApprovalFlags, approving_command, describe_limits, ensure_withholdings_fit, warn_of_strays,
    warn_of_veto,
};
use crate::cli::arguments::ReviewFlags;
use crate::cli::console_io::{ask, can_ask, print};
use crate::cli::interview::Interview;
use crate::cli::session;
use crate::cli::signing::{self, OwnReview, describe_reviews};
use crate::cli::withdrawn::{heed, ledger_of};
use crate::lock::file::LockPath;
use crate::lock::{Pin, UpstreamVersion, plugins};
use crate::model::Status;
use crate::model::text::printable;
use crate::review::Report;
use crate::signed::{Ledger, Review, digests_of};
use crate::skill::{Origin, OriginKind, Skill};

/// One pin, and the version that is offered for it.
pub struct Move<'a> {
    pub lock: &'a LockPath,
    pub name: &'a str,
    pub pin: &'a Pin,
    pub old: Skill,
    pub new: Skill,
    /// The source's version that `new` was made from, where that may be other content.
    pub upstream: Option<UpstreamVersion>,
    /// The folder to replace, if any.
    pub place: Option<&'a Place>,
    /// The command that repeats this one, for the suggestion on a HOLD.
    pub again: Vec<&'a str>,
    /// No other pin is moved by this command.
    pub is_alone: bool,
}

/// Whether a version was taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Accepted,
    /// With the verdict that kept it out. That is a PASS if the command only reports.
    Left(Status),
}

impl Fate {
    pub fn exit_code(self) -> u8 {
        match self {
            Fate::Accepted => 0,
            Fate::Left(verdict) => verdict.exit_code(),
        }
    }
}

/// What a review came to.
pub struct Reviewed {
    pub fate: Fate,
    pub document: Value,
    /// The pin as it is to be stored, if the version is taken.
    pub moved: Option<Pin>,
    /// What `--sign` made. With no `moved`, it countersigns the pin as it is.
    pub signed: Option<OwnReview>,
    pub report: Report,
    /// The command that approves all that is unanswered, unless the policy denies it.
    pub approving: Option<String>,
}

impl Move<'_> {
    /// Reviews, and moves the pin if that allows it. Also returns the JSON.
    pub fn attempt(
        mut self,
        review: &ReviewFlags,
        approvals: Option<&ApprovalFlags>,
        json: bool,
    ) -> Result<(Fate, Value)> {
        let reviewed = self.review(review, approvals, json)?;
        let signed = reviewed.signed.as_ref();
        if let Some(after) = reviewed.moved {
            if after.has_local_changes() {
                // It may be the base of the next merge.
                keep_content(&self.old);
            }
            let change = PinChange {
                name: self.name,
                before: self.pin,
                after,
                content: &self.new,
            };
            signing::along_with(signed, self.lock, || change.write(self.lock, self.place))?;
            if !json {
                print(&format!(
                    "\nACCEPTED  {} is now pinned at {:.12}\n{}{}",
                    printable(self.name),
                    self.new.digest,
                    describe_reviews(&change.after.reviews),
                    describe_limits(self.lock, self.name, &change.after)
                ))?;
            }
        } else {
            signing::along_with(signed, self.lock, || Ok(()))?;
        }
        if let Some(signed) = signed.filter(|_| !json) {
            print(&format!("\n{}", signed.describe()))?;
        }
        Ok((reviewed.fate, reviewed.document))
    }

    /// Writes nothing but the reports. Text is printed as it goes, since questions may follow it.
    pub fn review(
        &mut self,
        review: &ReviewFlags,
        approvals: Option<&ApprovalFlags>,
        json: bool,
    ) -> Result<Reviewed> {
        let ledger = ledger_of(self.lock, &review.policy)?;
        let baseline = self.admit(&ledger, review)?;
        // The commits that the report lists are those since the pin's, also if it has local changes.
        let commit = self.pin.upstream_version().commit;
        let recorded = self.pin.source.clone().map(|it| Origin { commit, ..it });
        self.old.provenance.origin = self.old.provenance.origin.take().or(recorded);
        self.old.provenance.signer = self.pin.signer.clone();
        self.old.provenance.declared = self.pin.declared.clone();
        self.old.provenance.dependencies = self.pin.dependencies.clone();
        self.new.name = self.name.into();
        let inputs = [&self.old, &self.new]
            .iter()
            .filter_map(|skill| skill.folder.clone())
            .collect();
        let mut outcome = session::review(review, baseline.kind(), inputs, |reviewer| {
            Ok(vec![baseline.review(reviewer, &self.old, &self.new)?])
        })?;
        let (_, tested) = outcome
            .pins
            .last()
            .cloned()
            .context("nothing was reviewed")?;
        let mut given = approvals
            .map(ApprovalFlags::answers)
            .transpose()?
            .unwrap_or_default();
        let report = outcome.report.clone();
        let agendas =
            [Agenda::new(&report, self.name, &tested, &report.uncertainties).after(self.pin)];
        let [agenda] = &agendas;
        signing::consult(&ledger, &mut given, agenda, self.pin);
        let approving = (agenda.veto.is_none() && !given.suffice_for(agenda))
            .then(|| approving_command(&self.again, &given, &agendas));
        if let Some(command) = approving.clone() {
            outcome.suggest("if you want all of it", command);
        }
        outcome.write()?;
        if !json {
            print(&outcome.text())?;
        }
        let mut document = serde_json::to_value(&outcome.report)?;
        document["name"] = self.name.into();
        document["obstacles"] = serde_json::to_value(Vec::from_iter(agenda.obstacles()))?;
        let used = given.reviews_used(agenda);
        if !used.is_empty() {
            document["reviews"] = serde_json::to_value(used)?;
        }
        let mut status = report.status;
        // As in `add`, the medium reach of a first version needs a yes although its report passes.
        if status == Status::Pass && !given.suffice_for(agenda) {
            status = Status::Hold;
            (document["verdict"], document["status"]) = (document["status"].clone(), "HOLD".into());
            if !json {
                print("\nHOLD  No finding is of high risk, but the medium ones need your yes.\n")?;
            }
        }
        let unmoved = |document| Reviewed {
            fate: Fate::Left(status),
            document,
            moved: None,
            signed: None,
            report: report.clone(),
            approving: approving.clone(),
        };
        let Some(flags) = approvals else {
            if !json && !used.is_empty() && given.suffice_for(agenda) {
                print(&format!(
                    "\nSigned reviews answer all that holds it.\n{}",
                    describe_reviews(used)
                ))?;
            }
            return Ok(unmoved(document));
        };
        let interview = Interview {
            report: &report,
            agenda,
            skill: &self.new,
        };
        let Some(mut accepted) = self.decide(&interview, &tested, flags, &given, !json)? else {
            warn_of_veto(agenda);
            warn_of_strays(&given, &agendas);
            return Ok(unmoved(document));
        };
        // Among several pins, an id may be another's; one that is left unanswered here would have held this one.
        if self.is_alone || given.approves_content(agenda) {
            ensure_withholdings_fit(&given, &agendas)?;
        }
        accepted.evidence_sha256 = outcome.pins.pop().and_then(|(_, pin)| pin.evidence_sha256);
        let pinned = self.moved(accepted);
        (document["verdict"], document["status"]) = (document["status"].clone(), "ACCEPTED".into());
        document["sha256"] = self.new.digest.clone().into();
        document["withheld"] = serde_json::to_value(&pinned.withheld)?;
        document["ungranted"] = serde_json::to_value(&pinned.ungranted)?;
        let signed = OwnReview::sign(
            &ledger,
            flags.sign.as_deref(),
            Review::of(self.name, &pinned),
            &pinned.reviews,
        )?;
        if let Some(signed) = &signed {
            document["signed"] = signed.path().into();
        }
        // A countersignature leaves the lockfile alone, so that those of several people merge.
        let is_countersigned = signed.is_some() && self.changes_nothing(&pinned);
        Ok(Reviewed {
            fate: Fate::Accepted,
            moved: (!is_countersigned).then_some(pinned),
            signed,
            ..unmoved(document)
        })
    }

    fn changes_nothing(&self, after: &Pin) -> bool {
        let before = self.pin;
        let but_for_its_record = Pin {
            accepted_at: before.accepted_at.clone(),
            basis: before.basis.clone(),
            reason: before.reason.clone(),
            evidence_sha256: before.evidence_sha256.clone(),
            history: before.history.clone(),
            other: before.other.clone(),
            ..after.clone()
        };
        but_for_its_record == *before && self.place.is_none_or(|it| it.content.is_some())
    }

    /// The new pin, if the flags, signed reviews and then the person at the terminal answer all that holds it.
    fn decide(
        &self,
        interview: &Interview,
        tested: &Pin,
        flags: &ApprovalFlags,
        given: &Answers,
        may_ask: bool,
    ) -> Result<Option<Pin>> {
        let agenda = interview.agenda;
        let earlier = Pin {
            surface: accepted_surface(self.pin, &self.old).into_iter().collect(),
            ..self.pin.clone()
        };
        let mut reason = flags.reason.clone();
        let mut pin = given.settle(agenda, tested, &earlier)?;
        if pin.is_none() && agenda.veto.is_none() && may_ask && can_ask() {
            let Some(answers) = interview.complete(given.clone())? else {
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

    /// Refuses a version that is withdrawn, or is made from one. Returns what any other is to be compared with.
    fn admit(&self, ledger: &Ledger, review: &ReviewFlags) -> Result<Baseline> {
        let sources = review.policy.sources()?;
        let offered = self.moved(Pin {
            sha256: self.new.digest.clone(),
            ..Pin::default()
        });
        heed(ledger.admit_offer(self.name, &digests_of(&offered)))?;
        Ok(Baseline::of(
            self.lock, self.name, self.pin, ledger, &sources,
        ))
    }

    /// The pin's source, if the new version was read from that very folder, and so is no local change.
    fn source_folder(&self) -> Option<Origin> {
        let source = self.pin.source.clone()?;
        let inner = source.path.as_deref().unwrap_or_default();
        let folder = self.lock.resolve(&source.location).join(inner);
        let is_it = folder.canonicalize().ok()? == self.new.folder.as_ref()?.canonicalize().ok()?;
        (source.kind == OriginKind::Folder && is_it).then_some(source)
    }

    /// `accepted`, in the place of the pin.
    fn moved(&self, mut accepted: Pin) -> Pin {
        let origin = self.new.provenance.origin.as_ref();
        let origin = origin.map(|origin| portable_origin(self.lock, origin));
        accepted.source = origin.or_else(|| self.source_folder());
        accepted.upstream = self.upstream.clone();
        let mut current = self.pin.clone().moved_to(accepted);

        let copy = self
            .new
            .folder
            .as_deref()
            .and_then(|folder| folder.canonicalize().ok());
        let Some(copy) = copy.filter(|_| self.place.is_none()) else {
            return current;
        };
        if plugins::is_agents_place(&copy, &self.lock.project()) {
            current.path = Some(self.lock.portable(&copy));
        } else {
            // A copy that is reviewed elsewhere may be listed under another name there.
            current.plugin.clone_from(&self.pin.plugin);
        }
        current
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
