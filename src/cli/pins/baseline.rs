//! What a new version is compared with.

use anyhow::{Result, ensure};

use super::content::pinned_content;
use crate::cli::console_io::inform;
use crate::lock::Pin;
use crate::lock::file::LockPath;
use crate::review::outline::ReportKind;
use crate::review::{Review, Reviewer};
use crate::signed::{Ledger, last_standing};
use crate::skill::{AllowedSources, Skill};

/// A withdrawn version vouches for nothing: the next one would inherit its reach unasked.
pub enum Baseline {
    Pinned,
    /// The last version that was neither withdrawn nor undone.
    Earlier(Box<Skill>),
    Nothing,
}

impl Baseline {
    pub fn of(
        lock: &LockPath,
        name: &str,
        pin: &Pin,
        ledger: &Ledger,
        sources: &AllowedSources,
    ) -> Self {
        let stands = |pin: &Pin| ledger.admit_pin(name, pin).is_ok();
        if stands(pin) {
            return Baseline::Pinned;
        }
        let found = last_standing(pin, stands);
        let content = found.and_then(|earlier| {
            let mut content = pinned_content(lock, name, &earlier, sources).ok()?;
            content.provenance.dependencies = earlier.dependencies;
            Some(content)
        });
        let (baseline, how) = match content {
            Some(content) => {
                let how = format!("compared with the earlier {:.12}", content.digest);
                (Baseline::Earlier(Box::new(content)), how)
            }
            None => (Baseline::Nothing, "judged as a first version".into()),
        };
        inform(&format!(
            "The pinned version of {name} was withdrawn, so the new one is {how}."
        ));
        baseline
    }

    pub fn kind(&self) -> ReportKind {
        match self {
            Baseline::Nothing => ReportKind::Assessment,
            _ => ReportKind::Comparison,
        }
    }

    pub fn review(&self, reviewer: &Reviewer, pinned: &Skill, new: &Skill) -> Result<Review> {
        match self {
            Baseline::Pinned => reviewer.compare(pinned, new),
            Baseline::Earlier(earlier) => {
                let mut earlier = Skill::clone(earlier);
                earlier.provenance.signer = pinned.provenance.signer.clone();
                earlier.provenance.declared = pinned.provenance.declared.clone();
                reviewer.compare(&earlier, new)
            }
            Baseline::Nothing => {
                let sealer = &pinned.provenance.signer;
                // Only a comparison has a finding for this.
                ensure!(
                    sealer.is_none() || *sealer == new.provenance.signer,
                    "the key that sealed the withdrawn version did not seal this one; remove the skill, and add it anew"
                );
                reviewer.assess(new, &[])
            }
        }
    }
}
