//! Works out what a pin's content would become. Neither the project nor the lockfile is written.

use anyhow::Result;

use super::base::{Base, Search};
use super::conflicts::{ConflictFlags, Dispute};
use crate::cli::console_io::warn;
use crate::cli::pins::content::pinned_content;
use crate::cli::pins::content::{keep_content, portable_origin};
use crate::lock::file::LockPath;
use crate::lock::{Pin, UpstreamVersion};
use crate::signed::Ledger;
use crate::skill::merge::{Versions, differing};
use crate::skill::{AllowedSources, Provenance, Skill};
use crate::source::upstream::Found;

pub enum Prospect {
    Current,
    /// The source's version is one that was undone.
    RolledBack,
    /// The content stays, and the pin records another folder, ref or version of its source.
    Follows(Box<Pin>, Box<Skill>),
    Conflicts(Dispute),
    Offer(Box<Offer>),
}

/// What is to be reviewed.
pub struct Offer {
    pub old: Skill,
    /// The source's version, with the user's changes.
    pub new: Skill,
    pub upstream: UpstreamVersion,
    /// The files in which `new` differs from the source's version.
    pub kept: Vec<String>,
}

pub struct Enquiry<'a> {
    pub lock: &'a LockPath,
    pub name: &'a str,
    pub pin: &'a Pin,
    pub sources: &'a AllowedSources,
    pub ledger: &'a Ledger,
    pub conflicts: &'a ConflictFlags,
    /// The user asked for this very version.
    pub is_named: bool,
    /// Even unchanged content is offered, to be put back, to be countersigned or to have its grants changed.
    pub needs_review: bool,
}

impl Enquiry<'_> {
    pub fn prospect(&self, found: &Found) -> Result<Prospect> {
        let (pin, theirs) = (self.pin, found.freeze()?);
        if !self.is_named && pin.rolled_back.contains(&theirs.digest) {
            return Ok(Prospect::RolledBack);
        }
        // Before the merge, so that nobody settles conflicts for nothing. The review warns of what does not count.
        if theirs.digest == pin.upstream_version().sha256 {
            self.ledger.admit_pin(self.name, pin)?;
        }
        self.ledger
            .admit_offer(self.name, std::slice::from_ref(&theirs.digest))?;
        let origin = theirs.provenance.origin.as_ref().unwrap_or(&found.origin);
        let upstream = UpstreamVersion {
            sha256: theirs.digest.clone(),
            commit: origin.commit.clone(),
        };
        let mut after = pin.clone();
        after.take_from(portable_origin(self.lock, origin), upstream.clone());
        let needs_review = self.needs_review || !found.moved_submodules.is_empty();
        let is_as_recorded = upstream.sha256 == pin.upstream_version().sha256;
        if is_as_recorded && !needs_review && followed(&after) == followed(pin) {
            // No digest covers these, and they are not installed.
            for pointer in &theirs.provenance.hidden {
                warn(&format!("{}: {pointer}", self.name));
            }
            return Ok(Prospect::Current);
        }

        let old = self.old_version(&theirs, found)?;
        let new = match self.carry_over(&old, &theirs)? {
            Ok(new) => new,
            Err(dispute) => return Ok(Prospect::Conflicts(dispute)),
        };
        if new.digest == pin.sha256 && !needs_review {
            after.rolled_back.retain(|it| *it != upstream.sha256);
            return Ok(Prospect::Follows(Box::new(after), Box::new(new)));
        }
        let kept = differing(&new.files, &theirs.files);
        let kept = kept.into_iter().map(Into::into).collect();
        Ok(Prospect::Offer(Box::new(Offer {
            old,
            new,
            upstream,
            kept,
        })))
    }

    fn old_version(&self, theirs: &Skill, found: &Found) -> Result<Skill> {
        if theirs.digest != self.pin.sha256 {
            return pinned_content(self.lock, self.name, self.pin, self.sources);
        }
        let mut same = theirs.clone();
        let hidden = &mut same.provenance.hidden;
        hidden.retain(|pointer| !found.moved_submodules.contains(pointer));
        Ok(same)
    }

    /// `theirs`, with what the user changed in `ours`.
    fn carry_over(&self, ours: &Skill, theirs: &Skill) -> Result<Result<Skill, Dispute>> {
        let search = Search {
            lock: self.lock,
            name: self.name,
            pin: self.pin,
            sources: self.sources,
            ours,
            theirs,
        };
        let Base { files, ours: mine } = search.base();
        let versions = Versions {
            base: files.as_ref(),
            ours: &mine,
            theirs: &theirs.files,
        };
        let files = match self.conflicts.settle(&versions, [ours, theirs])? {
            Ok(files) => files,
            Err(dispute) => return Ok(Err(dispute)),
        };
        if files == theirs.files {
            return Ok(Ok(theirs.clone()));
        }
        // The next merge starts from this version.
        keep_content(theirs);
        let label = format!("{} with your changes", theirs.source);
        Ok(Ok(Skill {
            litter: theirs.litter.clone(),
            // Nobody sealed this content.
            provenance: Provenance {
                signer: None,
                trust: None,
                ..theirs.provenance.clone()
            },
            ..Skill::new(&theirs.name, &label, files)
        }))
    }
}

/// The ref and the folder that a pin follows.
fn followed(pin: &Pin) -> Option<(Option<&str>, String)> {
    let source = pin.source.as_ref()?;
    Some((source.reference.as_deref(), source.place()))
}
