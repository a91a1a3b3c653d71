//! Judges one pin: verifies its folder, reviews its content against the base's, and checks what it claims.

use std::path::Path;

use anyhow::Result;

use super::books::Entry;
use super::case::Case;
use super::contents::{self, Sources, as_pinned};
use super::lineage::Lineage;
use super::outline::{Gate, Notice, Objection};
use super::record::Record;
use super::rules::Rules;
use super::succession::{self, Step, Succession};
use super::{claims, origins, packages, reach};
use crate::exercise::subject::Subject;
use crate::lock::{self, drift};
use crate::review::{Review, Reviewer};
use crate::signed::last_standing;
use crate::skill::Skill;
use crate::source::base::Base;

pub struct Judge<'a> {
    pub base: &'a Base,
    pub rules: &'a Rules,
    /// A pinned skill outside it is reviewed only if something about it has changed.
    pub folder: &'a Path,
    pub sources: &'a dyn Sources,
    pub reviewer: &'a Reviewer<'a>,
}

impl Judge<'_> {
    pub fn judge(&self, lineage: &Lineage) -> Result<(Gate, Option<Review>)> {
        let (entry, mut gate) = (lineage.entry, Gate::default());
        let (pin, subject) = (entry.pin, entry.subject());
        let is_changed = lineage.before.is_none_or(|it| claims::differ(it.pin, pin));
        let case = self.case(lineage, is_changed, &mut gate);
        let installed = contents::installed(self.base, entry)?;
        let committed = contents::committed(&self.base.start, lineage.before.unwrap_or(entry))?;

        note_move(&case, &mut gate);
        entry.book.signatures.check_pin(&subject, pin, &mut gate);
        claims::check(&case, installed.is_some(), &mut gate);
        origins::check(&case, self.rules, self.sources, &mut gate);
        let is_ignored = || entry.folder.iter().any(|it| self.base.ignores_folder(it));
        if installed.is_none() && committed.is_some() && !is_ignored() {
            let path = pin.path.clone().unwrap_or_default();
            gate.object(&subject, Objection::Missing { path });
        }
        let new = match installed {
            Some(skill) => skill,
            None if !is_changed => return Ok((gate, None)),
            None => match self.sources.pinned(&entry.book.lock, entry.name, pin) {
                Ok(skill) => skill,
                Err(error) => {
                    gate.object(&subject, unavailable(entry, &error));
                    return Ok((gate, None));
                }
            },
        };
        let new = as_pinned(new, &subject, pin);
        let old = self.old_version(lineage, committed, &new, &mut gate);
        let is_asked_for = entry.folder.iter().any(|it| it.starts_with(self.folder));
        if !is_changed
            && !is_asked_for
            && old.as_ref().is_some_and(|old| old.is_same_as(&new))
            && new.digest == pin.sha256
        {
            return Ok((gate, None));
        }
        let mut review = match &old {
            Some(old) => self.reviewer.compare(old, &new)?,
            None => self.reviewer.assess(&new, &[])?,
        };

        if new.digest != pin.sha256 {
            let files = drift::differences(pin, &new)
                .into_iter()
                .map(|it| it.file)
                .collect();
            gate.object(&subject, Objection::Drift { files });
        } else if let Some(tested) = review.pin.take_if(|_| is_changed) {
            let found = reach::Found {
                tested: &tested,
                findings: &review.report.findings,
                granted_before: granted_before(&case, old.as_ref(), &tested),
                policy: &self.reviewer.options.policy,
            };
            claims::check_files(&case, &new, &mut gate);
            packages::check(&case, &new, &self.reviewer.options, &mut gate);
            reach::check(&case, &found, &mut gate);
            case.settle(&mut review.report, old.is_none(), &mut gate);
        }
        Ok((gate, Some(review)))
    }

    fn case<'a>(&self, lineage: &Lineage<'a>, is_changed: bool, gate: &mut Gate) -> Case<'a> {
        let (entry, before) = (lineage.entry, lineage.before.map(|it| it.pin));
        let Succession { step, between } = Succession::of(before, entry.pin);
        let digest = &entry.pin.sha256;
        let signatures = &entry.book.signatures;
        let signed = signatures.are_required().then(|| match is_changed {
            true => signatures.record_of(&entry.subject(), entry.pin, before, gate),
            false => Record::empty(entry.pin),
        });
        // Anyone can write a history, so where answers must be signed only the base's commits show a precedent.
        let precedent = |before| {
            let told = || succession::in_history(before, digest).filter(|_| signed.is_none());
            contents::once_pinned(self.base, entry).or_else(told)
        };
        let left = before.filter(|it| it.sha256 != *digest && it.was_once(digest));
        Case {
            subject: entry.subject(),
            parts: lineage.parts.iter().map(|it| it.pin).collect(),
            once: left.filter(|_| step != Step::Stayed).and_then(precedent),
            claimed: Record::in_lockfile(entry.pin, between),
            signed,
            entry,
            before,
            step,
        }
    }

    /// What the base accepted. With no pin there, that is the skill that it had in the folder.
    fn old_version(
        &self,
        lineage: &Lineage,
        committed: Option<Skill>,
        new: &Skill,
        gate: &mut Gate,
    ) -> Option<Skill> {
        let Some(before) = lineage.before else {
            return committed.filter(contents::is_loadable).map(|old| Skill {
                name: new.name.clone(),
                ..old
            });
        };
        let stands = |pin: &lock::Pin| lineage.entry.book.signatures.let_stand(pin);
        // As in `update`, a withdrawn version hands down no reach.
        if new.digest != before.pin.sha256 && !stands(before.pin) {
            let earlier = Entry {
                pin: &last_standing(before.pin, stands)?,
                folder: before.folder.clone(),
                ..*before
            };
            let old = contents::accepted(self.base, self.sources, &earlier).ok()?;
            let mut old = as_pinned(old, &new.name, before.pin);
            old.provenance.dependencies = earlier.pin.dependencies.clone();
            return Some(old);
        }
        let old = match committed {
            Some(old) if old.digest == before.pin.sha256 => old,
            _ if new.digest == before.pin.sha256 => Skill {
                litter: Default::default(),
                ..new.clone()
            },
            drifted => match contents::accepted(self.base, self.sources, before) {
                Ok(old) => old,
                Err(error) => {
                    gate.object(&new.name, unavailable(before, &error));
                    drifted?
                }
            },
        };
        Some(as_pinned(old, &new.name, before.pin))
    }
}

/// What the base's pin hands down. A withdrawn one hands down only what the review has found again, and so has weighed.
fn granted_before(case: &Case, old: Option<&Skill>, tested: &lock::Pin) -> Vec<String> {
    let Some(before) = case.before else {
        return Vec::new();
    };
    let read = |old: &Skill| lock::surface_entries(&Subject::read(None, old).new_reading.surface);
    let surface = |pin: &lock::Pin| pin.recorded_surface().or_else(|| old.map(read));
    let mut granted = surface(before).unwrap_or_default();
    let stands = |pin: &lock::Pin| case.entry.book.signatures.let_stand(pin);
    if case.has_new_content() && !stands(before) {
        granted.retain(|entry| tested.found().any(|it| it == entry));
        let standing = last_standing(before, stands);
        let standing = standing.and_then(|it| succession::in_history(before, &it.sha256));
        granted.extend(standing.as_ref().and_then(surface).unwrap_or_default());
    }
    granted
}

fn unavailable(entry: &Entry, error: &anyhow::Error) -> Objection {
    Objection::Unavailable {
        digest: entry.pin.sha256.clone(),
        cause: format!("{error:#}"),
    }
}

fn note_move(case: &Case, gate: &mut Gate) {
    let pin = case.pin();
    let notice = match case.before {
        None => Notice::Pinned {
            digest: pin.sha256.clone(),
            source: pin.source.clone(),
        },
        Some(before) if case.has_new_content() => Notice::Moved {
            from: before.sha256.clone(),
            to: pin.sha256.clone(),
            is_back: case.once.is_some(),
        },
        Some(_) => return,
    };
    gate.note(&case.subject, notice);
}
