//! Checks what a pin says of its content and its place against what is there.

use super::case::Case;
use super::outline::{Gate, Key, Notice, Objection};
use super::succession::Step;
use crate::lock::links::{Link, LinkState};
use crate::lock::{Pin, file_entries};
use crate::model::file_name;
use crate::skill::Skill;

/// Whether the two differ in anything that takes a review to judge.
pub fn differ(before: &Pin, pin: &Pin) -> bool {
    let as_before = Pin {
        paused: before.paused,
        rolled_back: before.rolled_back.clone(),
        links: before.links.clone(),
        offered: before.offered.clone(),
        ..pin.clone()
    };
    as_before != *before
}

pub fn check(case: &Case, is_installed: bool, gate: &mut Gate) {
    // A new key of a pin does not compile until it is said here how the gate checks it.
    let Pin {
        sha256,
        path,
        plugin,
        links,
        paused,
        rolled_back,
        offered,
        history,
        other,
        // `check_files`
        files: _,
        // `reach`
        surface: _,
        withheld: _,
        ungranted: _,
        // `Case::settle`, since the review weighs a change of the last two
        approvals,
        declared: _,
        signer: _,
        // `packages`
        dependencies: _,
        // `origins`
        source: _,
        upstream: _,
        // Nothing obeys these.
        accepted_at: _,
        basis: _,
        reviews: _,
        reason: _,
        evidence_sha256: _,
        next_reach: _,
    } = case.pin();
    let (subject, lock, nothing) = (&case.subject, &case.entry.book.lock, Pin::default());
    let before = case.before.unwrap_or(&nothing);
    if case.step == Step::Stayed {
        let edits = [
            (Key::Sha256, *sha256 != before.sha256, sha256.clone()),
            (
                Key::History,
                *history != before.history || *approvals != before.approvals,
                case.entry.name.into(),
            ),
            (
                Key::Plugin,
                *plugin != before.plugin,
                plugin.iter().map(|it| it.name.clone()).collect(),
            ),
        ];
        for (key, _, entry) in edits.into_iter().filter(|(_, is_edited, _)| *is_edited) {
            gate.dispute(subject, key, vec![entry]);
        }
    }
    if let Some(digest) = offered.clone() {
        gate.object(subject, Objection::UpdateHeld { digest });
    }
    let unknown = other
        .iter()
        .filter(|(key, value)| before.other.get(*key) != Some(value));
    gate.dispute(
        subject,
        Key::Unknown,
        unknown.map(|(key, _)| key.clone()).collect(),
    );

    if *path != before.path {
        // Files that lie there bear a place out. Else `sync` will write there, which only a new pin may ask.
        let is_sound = match path {
            Some(_) if is_installed => lock.ensure_outside(case.entry.folder.as_deref()).is_ok(),
            Some(path) => case.step != Step::Stayed && lock.writable(path).is_ok(),
            None => case.step == Step::Fresh,
        };
        match is_sound {
            false => gate.dispute(subject, Key::Path, vec![path.clone().unwrap_or_default()]),
            true if case.before.is_some() => {
                gate.note(subject, Notice::Placed { path: path.clone() })
            }
            true => {}
        }
    }
    let added = links
        .iter()
        .filter(|it| !before.links.contains(it))
        .cloned();
    let (links, stray): (Vec<_>, _) = added.partition(|link| is_link_to_it(case, link));
    gate.dispute(subject, Key::Links, stray);
    if !links.is_empty() {
        gate.note(subject, Notice::Linked { links });
    }
    if *paused != before.paused {
        gate.note(subject, Notice::Paused { paused: *paused });
    }
    let digests = rolled_back
        .iter()
        .filter(|it| !before.rolled_back.contains(it));
    let digests = Vec::from_iter(digests.cloned());
    if !digests.is_empty() {
        gate.note(subject, Notice::PassesOver { digests });
    }
}

/// A link under another name would let the skill pass for another.
fn is_link_to_it(case: &Case, link: &str) -> bool {
    let (entry, name) = (case.entry, file_name(link));
    let Some(folder) = &entry.folder else {
        return false;
    };
    let is_free = |it: Link| matches!(it.state(), LinkState::Right | LinkState::Absent);
    (name == entry.name || folder.ends_with(name))
        && Link::new(&entry.book.lock, link, folder).is_ok_and(is_free)
}

/// A pin that lists no files is granted all that reading finds, secret files too.
pub fn check_files(case: &Case, content: &Skill, gate: &mut Gate) {
    let (pin, real) = (case.pin(), file_entries(content));
    if !case.has_new_content()
        && case
            .before
            .is_some_and(|it| it.files.unpack() == pin.files.unpack())
    {
        return;
    }
    let (claimed, real) = (pin.files.unpack(), real.unpack());
    let added = claimed.keys().filter(|file| !real.contains_key(*file));
    let wrong = real
        .keys()
        .filter(|file| claimed.get(*file) != real.get(*file));
    let files = wrong.chain(added).map(|file| file.to_string()).collect();
    gate.dispute(&case.subject, Key::Files, files);
}
