//! What a version's origin adds to its review. A signature can hold an update, and never passes one.

use super::outline::Report;
use super::presentation;
use crate::model::upstream::Upstream;
use crate::model::{Basis, Effect, Evidence, Finding, Kind, Rule, Support};
use crate::skill::Skill;

/// Says where the versions came from. The same content may come from elsewhere the next time, so no cache keeps this.
pub fn attribute(report: &mut Report, old: Option<&Skill>, new: &Skill) {
    for skill in &mut report.skills {
        let now = presentation::skill(old, new);
        (skill.old, skill.new, skill.path) = (now.old, now.new, now.path);
        skill.upstream = upstream(old, new);
    }
    let provenance = &new.provenance;
    let commit = provenance.origin.iter().filter_map(|it| it.commit.as_ref());
    let grounds = commit.map(|commit| format!("It was read from commit {commit}."));
    // A brief report shows the first two, which say what was read and what was run.
    let at = report.rests_on.len().min(2);
    let grounds = grounds.chain(provenance.trust.clone());
    report.rests_on.splice(at..at, grounds);
}

/// A working tree that is compared with one of its own revisions shares that revision's history.
fn upstream(old: Option<&Skill>, new: &Skill) -> Option<Upstream> {
    if old.is_some_and(|old| old.is_same_as(new)) {
        return None;
    }
    let old = old.map(|old| &old.provenance);
    let history = new.provenance.history.as_ref();
    history
        .or_else(|| old?.history.as_ref())?
        .since(old.and_then(|old| old.origin.as_ref()))
}

pub fn changed_signer(old: &Skill, new: &Skill) -> Option<Finding> {
    let before = old
        .provenance
        .signer
        .as_ref()
        .filter(|signer| new.provenance.signer.as_ref() != Some(signer))?;
    let now = new
        .provenance
        .signer
        .as_ref()
        .map_or("no trusted signer".into(), |signer| {
            format!("the signer {signer}")
        });
    let effect = Effect::new(Kind::CodeOpaque, format!("a package with {now}"));
    let evidence = vec![Evidence::new(format!(
        "the old version was sealed by {before}"
    ))];
    let support = Support {
        bases: [Basis::Source].into(),
        evidence,
    };
    Some(Finding {
        blocking: true,
        ..Finding::new(
            &new.name,
            &new.digest,
            &effect,
            &support,
            Rule::SignerChanged,
        )
    })
}

/// Content that the source only points to: what is new or changed, and what the old version had just the same.
pub fn hidden_content(old: Option<&Skill>, new: &Skill) -> (Vec<String>, Vec<String>) {
    let (mut changed, mut kept) = (Vec::new(), Vec::new());
    for pointer in &new.provenance.hidden {
        if old.is_some_and(|old| old.provenance.hidden.contains(pointer)) {
            kept.push(pointer.to_string());
        } else {
            changed.push(pointer.to_string());
        }
    }
    (changed, kept)
}
