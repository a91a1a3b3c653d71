//! What a version's origin adds to its review. A signature can hold an update, and never passes one.

use crate::model::{Effect, Evidence, Finding, Kind, Rule};
use crate::skill::Skill;

pub fn changed_signer(old: &Skill, new: &Skill) -> Option<Finding> {
    let before = old.provenance.signer.as_ref().filter(|signer| new.provenance.signer.as_ref() != Some(signer))?;
    let now =
        new.provenance.signer.as_ref().map_or("no trusted signer".into(), |signer| format!("the signer {signer}"));
    let effect = Effect::new(Kind::CodeOpaque, format!("a package with {now}"));
    Some(Finding {
        id: Finding::id_for(&effect, &new.digest),
        skill: new.name.clone(),
        rule: Rule::SignerChanged,
        effect: effect.kind,
        target: effect.target,
        severity: Rule::SignerChanged.severity(),
        blocking: true,
        observed: false,
        in_source: true,
        remark: None,
        evidence: vec![Evidence::new(format!("the old version was sealed by {before}"))],
    })
}

/// Content that the source only points to: what is new or changed, and what the old version had just the same.
pub fn hidden_content(old: Option<&Skill>, new: &Skill) -> (Vec<String>, Vec<String>) {
    new.provenance
        .hidden
        .iter()
        .cloned()
        .partition(|remark| !old.is_some_and(|old| old.provenance.hidden.contains(remark)))
}
