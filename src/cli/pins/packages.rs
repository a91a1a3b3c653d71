//! The packages of what is pinned, for `verify --advisories` and the bill of materials.

use anyhow::Result;

use super::content::pinned_content;
use crate::advisories::{Feed, Outcome};
use crate::emit::bill::Part;
use crate::lock::Pin;
use crate::lock::file::LockPath;
use crate::model::Reason;
use crate::model::inventory::{Inventory, Requirement, Wanted};
use crate::policy::Policy;
use crate::skill::{AllowedSources, Skill, without_credentials};
use crate::surface;

/// `pin` is one of this very content.
pub fn part(name: &str, skill: &Skill, pin: Option<&Pin>) -> Part {
    let origin = pin
        .and_then(|it| it.source.as_ref())
        .or(skill.provenance.origin.as_ref());
    let resolved = pin.map_or(Vec::new(), |it| it.dependencies.clone());
    let mut inventory = surface::inventory(skill).with_resolved(&resolved);
    let public = |mut it: Requirement| {
        if let Wanted::Elsewhere(address) = &mut it.wanted {
            *address = without_credentials(address);
        }
        it
    };
    inventory.requirements = inventory.requirements.into_iter().map(public).collect();
    // A path of this machine would make the bill differ from one checkout to the next.
    let remote = origin.filter(|it| it.local_path().is_none());
    Part {
        name: name.into(),
        digest: skill.digest.clone(),
        source: remote.map(|it| without_credentials(&it.location)),
        commit: pin
            .and_then(|it| it.upstream_version().commit)
            .or_else(|| origin?.commit.clone()),
        package: origin.and_then(|it| it.as_package()),
        inventory,
        resolved,
    }
}

pub fn pinned_part(
    lock: &LockPath,
    name: &str,
    pin: &Pin,
    sources: &AllowedSources,
) -> Result<Part> {
    Ok(part(
        name,
        &pinned_content(lock, name, pin, sources)?,
        Some(pin),
    ))
}

/// What was approved with the pin, or what the policy allows, does not block.
pub fn advisories(feed: &Feed, policy: &Policy, lock: &LockPath, name: &str, pin: &Pin) -> Outcome {
    let Part {
        mut inventory,
        package,
        ..
    } = match pinned_part(lock, name, pin, &policy.sources) {
        Ok(part) => part,
        Err(error) => {
            return Outcome {
                doubts: vec![format!("Its packages could not be listed: {error:#}.")],
                ..Outcome::default()
            };
        }
    };
    inventory.requirements.extend(package);
    let mut outcome = feed.judge(name, &pin.sha256, &Inventory::default(), &inventory);
    for finding in &mut outcome.findings {
        let what = finding.reach();
        if pin.approvals.iter().any(|it| it.what == what) {
            finding.make_note(Reason::Answered);
        }
    }
    policy.apply(&mut outcome.findings);
    outcome
}
