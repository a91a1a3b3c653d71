//! Says whether a finding has an answer that counts, and whose it is.

use std::collections::BTreeSet;

use super::outline::{Reply, Word};
use crate::answers::can_withhold;
use crate::lock::{Approval, Pin};
use crate::model::{Effect, Finding};
use crate::signed::{Review, Trusted};

/// The answers that were given for one version, by a signer or in the lockfile.
pub struct Testimony {
    pub digest: String,
    pub approved: Vec<Approval>,
    pub withheld: Vec<Approval>,
    /// Secret files that were let through as findings, and not granted.
    pub ungranted: Vec<Approval>,
    /// Whoever reviewed an update was shown what it added, and not all that the version reaches.
    pub is_of_all_reach: bool,
    pub signer: Option<String>,
    pub reason: Option<String>,
}

/// What an answer is sought for.
#[derive(Clone, Copy)]
pub enum Matter<'a> {
    Finding(&'a Finding),
    /// All that a review left in doubt.
    Doubts(&'a [String]),
    /// An entry of a surface.
    Reach(&'a Effect),
}

/// All that is on record for a pin's content, and for the versions that led to it since the base.
pub struct Record<'a> {
    pub pin: &'a Pin,
    pub testimonies: Vec<Testimony>,
    /// What the target has on record for the content, which the change may have deleted. It can only refuse.
    pub in_target: Vec<Testimony>,
}

impl Testimony {
    pub fn signed(
        Trusted {
            statement, signer, ..
        }: &Trusted<Review>,
    ) -> Self {
        Testimony {
            digest: statement.digest.clone(),
            approved: statement.approved.clone(),
            withheld: statement.withheld.clone(),
            ungranted: statement.ungranted.clone(),
            is_of_all_reach: statement.from.is_none(),
            signer: Some(signer.name.clone()),
            reason: statement.reason.clone(),
        }
    }
}

impl<'a> Record<'a> {
    pub fn in_lockfile(pin: &'a Pin, between: &[Pin]) -> Self {
        let testimony = |version: &Pin| Testimony {
            digest: version.sha256.clone(),
            approved: version.approvals.clone(),
            withheld: version.withheld.clone(),
            ungranted: version.ungranted.clone(),
            is_of_all_reach: true,
            signer: None,
            reason: version.reason.clone(),
        };
        let testimonies = between.iter().chain([pin]).map(testimony).collect();
        Record {
            testimonies,
            ..Record::empty(pin)
        }
    }

    /// For a pin that needs no answer.
    pub fn empty(pin: &'a Pin) -> Self {
        Record {
            pin,
            testimonies: Vec::new(),
            in_target: Vec::new(),
        }
    }

    pub fn word_on(&self, matter: Matter) -> Option<Word> {
        let is_withheld = self.pin.withheld.iter().any(|entry| {
            can_withhold(entry) && matter.effect().is_some_and(|it| entry.is_about(&it))
        });
        let answers = |testimony: &&Testimony| {
            let withheld = testimony.withheld.iter().filter(|_| is_withheld);
            let mut entries = testimony.approved.iter().chain(withheld);
            let is_refused =
                |it: &Approval| matches!(matter, Matter::Reach(effect) if it.is_about(effect));
            entries.any(|entry| self.fits(entry, &testimony.digest, matter))
                && !testimony.ungranted.iter().any(is_refused)
        };
        let given = Vec::from_iter(self.testimonies.iter().filter(answers));
        let mut signers = Vec::from_iter(given.iter().filter_map(|it| it.signer.clone()));
        signers.sort();
        signers.dedup();
        (!given.is_empty()).then(|| Word {
            answer: if is_withheld {
                Reply::Withheld
            } else {
                Reply::Approved
            },
            reason: given.iter().rev().find_map(|it| it.reason.clone()),
            signers,
        })
    }

    /// The signers who have withheld `effect`. Only their own yes lifts that, and no other signer's.
    pub fn withholders_of(&self, effect: &Effect) -> Vec<String> {
        let withholds = |it: &&Testimony| it.withheld.iter().any(|entry| entry.bans(effect));
        let approves = |it: &&Testimony| it.approved.iter().any(|entry| entry.is_about(effect));
        let against = self
            .testimonies
            .iter()
            .chain(&self.in_target)
            .filter(withholds);
        let against = BTreeSet::from_iter(against.filter_map(|it| it.signer.clone()));
        let in_favour = self.testimonies.iter().filter(approves);
        let in_favour = BTreeSet::from_iter(in_favour.filter_map(|it| it.signer.clone()));
        against.difference(&in_favour).cloned().collect()
    }

    /// An answer for the pinned content must have the id that fits it, so one that is left over from other content
    /// counts for nothing. That for a version on the way counts for the reach that it names.
    fn fits(&self, entry: &Approval, digest: &str, matter: Matter) -> bool {
        let is_on_the_way = digest != self.pin.sha256;
        match matter {
            Matter::Finding(finding) => {
                let effect = finding.to_effect();
                entry.id == finding.id
                    || is_on_the_way && entry.id == Finding::id_of(&effect, digest)
                    || is_on_the_way && effect.is_definite() && entry.is_about(&effect)
            }
            Matter::Doubts(doubts) => {
                entry.id == crate::answers::id_of_doubt(digest)
                    && (!is_on_the_way || doubts.iter().all(|doubt| entry.what.contains(doubt)))
            }
            Matter::Reach(effect) => entry.is_about(effect),
        }
    }
}

impl Matter<'_> {
    fn effect(self) -> Option<Effect> {
        match self {
            Matter::Finding(finding) => Some(Effect::new(finding.effect, &finding.target)),
            Matter::Reach(effect) => Some(effect.clone()),
            Matter::Doubts(_) => None,
        }
    }
}
