//! Recomputes what a pin grants: its surface, and what it keeps out of that.

use std::collections::{BTreeMap, BTreeSet};

use super::case::Case;
use super::outline::{Gate, Key, Notice, Objection, Question, Reply, Word};
use super::record::Matter;
use super::succession::Step;
use crate::lock::{Approval, Pin};
use crate::model::{Effect, Finding, Rule};
use crate::policy::Policy;

/// What this review found.
pub struct Found<'a> {
    /// The pin that it would make.
    pub tested: &'a Pin,
    pub findings: &'a [Finding],
    /// What the base's pin granted, which an old one does not list.
    pub granted_before: Vec<String>,
    pub policy: &'a Policy,
}

enum Footing {
    Sound,
    Slight,
    /// Only a person's yes to this very reach grants it.
    NeedsName,
    None,
}

pub fn check(case: &Case, found: &Found, gate: &mut Gate) {
    let pin = case.pin();
    let mut granted = BTreeSet::from_iter(found.granted_before.iter().map(String::as_str));
    granted.extend(case.parts.iter().flat_map(|part| part.surface.iter()));
    let (mut unfounded, mut slight, mut to_name) = (Vec::new(), Vec::new(), Vec::new());
    for entry in pin.surface.iter() {
        let footing = match entry.parse::<Effect>() {
            _ if granted.contains(entry) => Footing::Sound,
            Ok(effect) => footing_of(case, found, entry, &effect),
            Err(_) => Footing::None,
        };
        match footing {
            Footing::Sound => {}
            Footing::Slight => slight.push(entry.to_owned()),
            Footing::NeedsName => to_name.push((Key::Surface, entry)),
            Footing::None => unfounded.push(entry.to_owned()),
        }
    }
    gate.dispute(&case.subject, Key::Surface, unfounded);
    if !slight.is_empty() {
        gate.note(&case.subject, Notice::Unseen { reach: slight });
    }
    for lifted in case
        .withheld_before()
        .filter(|it| !pin.withheld.iter().any(|now| now.what == it.what))
    {
        if !to_name.iter().any(|(_, entry)| *entry == lifted.what) {
            to_name.push((Key::Withheld, &lifted.what));
        }
    }
    check_named(case, found, &to_name, gate);
    check_ungranted(case, found, gate);

    let gained = pin.surface.iter().filter(|entry| !granted.contains(entry));
    let named = to_name.iter().map(|(_, entry)| *entry);
    let mut new = BTreeSet::from_iter(gained.chain(named).map(String::from));
    new.extend(
        found
            .findings
            .iter()
            .filter(|it| it.blocking)
            .map(Finding::reach),
    );
    check_contested(case, new, gate);
}

/// `new` is the reach that the base's pin did not grant. The pin must withhold each part of it that a signer has.
fn check_contested(case: &Case, new: BTreeSet<String>, gate: &mut Gate) {
    let Some(record) = &case.signed else {
        return;
    };
    let mut contested = BTreeMap::<_, Vec<_>>::new();
    for entry in new {
        let is_granted =
            |effect: &Effect| !case.pin().withheld.iter().any(|it| it.is_about(effect));
        let effect = entry.parse().ok().filter(is_granted);
        let signers = effect.map(|it| record.withholders_of(&it));
        if let Some(signers) = signers.filter(|it| !it.is_empty()) {
            contested.entry(signers).or_default().push(entry);
        }
    }
    for (signers, reach) in contested {
        gate.object(&case.subject, Objection::Contested { signers, reach });
    }
}

fn footing_of(case: &Case, found: &Found, entry: &str, effect: &Effect) -> Footing {
    let pin = case.pin();
    if case.step == Step::Stayed || pin.withheld.iter().any(|it| it.is_about(effect)) {
        return Footing::None;
    }
    if case.withheld_before().any(|it| it.bans(effect)) {
        return Footing::NeedsName;
    }
    if case
        .once
        .iter()
        .any(|once| once.surface.iter().any(|it| it == entry))
    {
        return Footing::Sound;
    }
    if effect.is_of_secret_file() {
        return Footing::NeedsName;
    }
    let is_found = found.tested.surface.iter().any(|it| it == entry)
        || effect.is_definite() && !entry.contains('*') && found.tested.grants(effect);
    let allowing = found
        .policy
        .allowing(&case.subject, effect.kind, effect.text());
    let denying = found
        .policy
        .denying(&case.subject, effect.kind, effect.text());
    match is_found || allowing.is_some() && denying.is_none() && !entry.contains('*') {
        true => Footing::Sound,
        // Nothing is run for unchanged content, so no run can have shown more of it.
        false if !case.has_new_content() || denying.is_some() => Footing::None,
        false if !Rule::of(effect).blocks() && !entry.contains('*') => Footing::Slight,
        false => Footing::NeedsName,
    }
}

fn check_named(case: &Case, found: &Found, entries: &[(Key, &str)], gate: &mut Gate) {
    let (mut grants, mut unsigned) = (Vec::<(Word, Vec<String>)>::new(), Vec::new());
    for (key, entry) in entries {
        let effect = entry.parse::<Effect>().ok();
        let matter = effect.as_ref().map(Matter::Reach);
        let word = matter.and_then(|it| case.word_on(it));
        match word.filter(|it| it.answer == Reply::Approved) {
            Some(_) if is_listed_already(found.findings, entry) => {}
            Some(word) => match grants.iter_mut().find(|(known, _)| *known == word) {
                Some((_, reach)) => reach.push(entry.to_string()),
                None => grants.push((word, vec![entry.to_string()])),
            },
            None if matter.is_some_and(|it| case.is_only_claimed(it)) => {
                unsigned.push(entry.to_string())
            }
            None => gate.dispute(&case.subject, *key, vec![entry.to_string()]),
        }
    }
    for (word, reach) in grants {
        case.record(Question::Grant { reach }, word, gate);
    }
    gate.miss_signature(&case.subject, unsigned);
}

/// Whether the gate asks about it as a finding anyway.
fn is_listed_already(findings: &[Finding], entry: &str) -> bool {
    let mut blocking = findings.iter().filter(|it| it.blocking);
    blocking.any(|it| it.reach() == entry)
}

/// A later `--approve` grants what such an entry names, so each must be a secret file under that file's own id.
fn check_ungranted(case: &Case, found: &Found, gate: &mut Gate) {
    let pin = case.pin();
    let is_founded = |entry: &Approval| {
        let is_same = |it: &Approval| it.id == entry.id && it.what == entry.what;
        let is_own =
            |it: Effect| it.is_of_secret_file() && Finding::id_of(&it, &pin.sha256) == entry.id;
        let mut known = case.trusted().chain([found.tested]);
        known.any(|it| it.ungranted.iter().any(is_same))
            || case.has_new_content() && entry.effect().is_some_and(is_own)
    };
    let planted = pin.ungranted.iter().filter(|it| !is_founded(it));
    let planted = planted.map(|it| it.what.clone()).collect();
    gate.dispute(&case.subject, Key::Ungranted, planted);
}
