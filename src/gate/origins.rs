//! Asks a pin's source whether the pin tells the truth about it.

use anyhow::Result;

use super::case::Case;
use super::contents::{Sources, followed};
use super::outline::{Gate, Key, Notice, Objection};
use super::rules::Rules;
use super::succession::Step;
use crate::lock::Pin;
use crate::skill::{Origin, OriginKind, Skill};
use crate::source::upstream::Wanted;

/// How many of a ref's versions are tried for the one that a pin names.
const MAX_VERSIONS: usize = 20;

pub fn check(case: &Case, rules: &Rules, sources: &dyn Sources, gate: &mut Gate) {
    let (pin, subject) = (case.pin(), &case.subject);
    let from = case.before.and_then(|it| it.source.as_ref());
    let is_restored = case
        .once
        .as_ref()
        .is_some_and(|once| once.source == pin.source && case.signed.is_some());
    let is_rerouted =
        case.before.is_some() && from.map(followed) != pin.source.as_ref().map(followed);
    if is_rerouted {
        let (from, to) = (from.cloned(), pin.source.clone());
        gate.note(subject, Notice::SourceChanged { from, to });
    }
    let Some(source) = &pin.source else {
        if let Some(from) = from.filter(|_| case.step != Step::Fresh) {
            gate.dispute(subject, Key::Source, vec![from.location.clone()]);
        }
        return check_seal(case, None, gate);
    };
    if sources.admit(&case.entry.book.lock, pin).is_err() {
        let source = source.clone();
        return gate.object(subject, Objection::SourceNotAllowed { source });
    }
    let is_elsewhere =
        from.is_none_or(|it| it.kind != source.kind || it.location != source.location);
    if is_rerouted && is_elsewhere && !is_restored {
        // `update` follows a skill within its repository. Only `accept` and `add` take it from another.
        if case.step == Step::Stayed {
            return gate.dispute(subject, Key::Source, vec![source.location.clone()]);
        }
        if case.signed.is_some() && !rules.policy.sources.is_limited() {
            let (from, to) = (from.cloned(), source.clone());
            return gate.object(subject, Objection::Redirected { from, to });
        }
    }
    let version = pin.upstream_version();
    let is_new_version = case
        .before
        .is_none_or(|it| it.upstream_version() != version);
    let is_git = source.kind == OriginKind::Git;
    if case.step == Step::Stayed && is_new_version && is_git && version.commit.is_none() {
        return gate.dispute(subject, Key::Source, vec![version.sha256]);
    }
    let is_checkable = is_new_version && version.commit.is_some() && is_git;
    if !is_rerouted && !is_checkable && !keeps_seal(case) {
        return;
    }
    let is_new_ref =
        is_rerouted && (is_elsewhere || from.is_some_and(|it| it.reference != source.reference));
    let published = published(case, sources, source, is_new_ref && case.once.is_none());
    let refusal = |cause| Objection::NotAtSource {
        source: source.clone(),
        cause,
    };
    match &published {
        Ok(Some(_)) => {}
        Ok(None) if is_rerouted || is_checkable => gate.object(subject, refusal(None)),
        Ok(None) => {}
        Err(error) if is_rerouted || case.step == Step::Stayed => {
            gate.object(subject, refusal(Some(format!("{error:#}"))))
        }
        // A private source may be closed to CI. The content itself is reviewed, and updates come from where they did.
        Err(error) => {
            let cause = format!("{error:#}");
            gate.note(subject, Notice::SourceUnchecked { cause });
        }
    }
    check_seal(case, published.ok().flatten().as_ref(), gate);
}

/// The version that the pin says it was made from, if its source has that in the place that the pin names.
fn published(
    case: &Case,
    sources: &dyn Sources,
    source: &Origin,
    on_its_ref: bool,
) -> Result<Option<Skill>> {
    let (entry, digest) = (case.entry, case.pin().upstream_version().sha256);
    let ask = |pin: &Pin, wanted| sources.published(&entry.book.lock, entry.name, pin, wanted);
    let is_it = |skill: &Skill| {
        let origin = skill.provenance.origin.as_ref();
        skill.digest == digest && origin.is_none_or(|it| it.place() == source.place())
    };
    if !on_its_ref || source.kind != OriginKind::Git {
        return Ok(Some(ask(entry.pin, Wanted::Recorded)?).filter(is_it));
    }
    // A forge serves any commit by its id, also one of a stranger's fork.
    let newest = ask(entry.pin, Wanted::Ref(source.revision().into()))?;
    if is_it(&newest) {
        return Ok(Some(newest));
    }
    let commits = newest
        .provenance
        .history
        .iter()
        .flat_map(|it| it.commits(None));
    let mut versions = commits
        .take(MAX_VERSIONS)
        .map(|id| ask(entry.pin, Wanted::Ref(id)));
    Ok(versions.find_map(|version| version.ok().filter(is_it)))
}

/// Whether the pin says that new content has the old seal, which spares it the finding of a changed signer.
fn keeps_seal(case: &Case) -> bool {
    let signer = &case.pin().signer;
    signer.is_some()
        && case.has_new_content()
        && case.once.is_none()
        && case.before.is_some_and(|it| it.signer == *signer)
}

fn check_seal(case: &Case, published: Option<&Skill>, gate: &mut Gate) {
    let pin = case.pin();
    let is_sealed = |it: &Skill| it.digest == pin.sha256 && it.provenance.signer == pin.signer;
    if keeps_seal(case) && !published.is_some_and(is_sealed) {
        let signer = pin.signer.clone().unwrap_or_default();
        gate.object(&case.subject, Objection::SealUnchecked { signer });
    }
}
