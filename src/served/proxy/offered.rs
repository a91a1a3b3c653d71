//! What a running server has been seen to offer, held against its pin.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::lock::servers::ServerPin;
use crate::mcp::{Fault, Section};

pub struct Offered<'a> {
    pin: &'a ServerPin,
    /// Since the server last said that the list had changed.
    seen: BTreeMap<Section, Seen>,
}

#[derive(Default)]
struct Seen {
    as_pinned: BTreeSet<String>,
    differing: BTreeSet<String>,
    is_complete: bool,
}

pub enum Standing {
    AsPinned,
    /// Its list has to be asked for.
    Unknown(Section),
    /// Why, as the end of a sentence.
    Refused(&'static str),
}

impl<'a> Offered<'a> {
    pub fn new(pin: &'a ServerPin) -> Self {
        Offered {
            pin,
            seen: BTreeMap::new(),
        }
    }

    pub fn forget(&mut self, section: Section) {
        self.seen.remove(&section);
    }

    pub fn complete(&mut self, section: Section) {
        self.seen.entry(section).or_default().is_complete = true;
    }

    /// Takes what differs from the pin out of a page, and names it.
    pub fn sift(
        &mut self,
        section: Section,
        page: &mut Map<String, Value>,
    ) -> Result<Vec<String>, Fault> {
        refuse_other_spellings(page, section.member())?;
        let entries = page.get_mut(section.member()).and_then(Value::as_array_mut);
        let unlisted =
            || Fault::Malformed(format!("its answer to {} has no list", section.method()));
        let (seen, mut hidden) = (self.seen.entry(section).or_default(), Vec::new());
        entries.ok_or_else(unlisted)?.retain(|entry| {
            let name = section.name_of(entry).unwrap_or_default();
            let pinned = self
                .pin
                .offers()
                .filter_map(|it| it.section(section).get(name));
            let pinned = Vec::from_iter(pinned);
            if pinned.contains(&entry) {
                seen.as_pinned.insert(name.into());
                return true;
            }
            seen.differing.extend(pinned.first().map(|_| name.into()));
            hidden.push(format!("{} {name}", section.noun()));
            false
        });
        Ok(hidden)
    }

    /// The same for the answer that opens a connection.
    pub fn sift_opening(&self, result: &mut Map<String, Value>) -> Result<Vec<String>, Fault> {
        const KEY: &str = "instructions";
        refuse_other_spellings(result, KEY)?;
        let is_pinned = |given: &Value| {
            let mut pinned = self
                .pin
                .offers()
                .filter_map(|it| it.instructions.as_deref());
            given.is_null() || given == "" || pinned.any(|it| given == it)
        };
        if result.get(KEY).is_none_or(is_pinned) {
            return Ok(Vec::new());
        }
        result.shift_remove(KEY);
        Ok(vec![KEY.into()])
    }

    /// A resource may also be one that a template stands for.
    pub fn standing(&self, section: Section, name: &str) -> Standing {
        let is_pinned = self
            .pin
            .offers()
            .any(|it| it.section(section).contains_key(name));
        let seen = self.seen.get(&section);
        match seen {
            _ if !is_pinned => {
                let mut templates = self.pin.offers().flat_map(|it| it.templates.keys());
                match templates.find(|it| section == Section::Resources && fits(it, name)) {
                    Some(template) => self.standing(Section::Templates, template),
                    None => Standing::Refused("is not in the server's pin"),
                }
            }
            Some(seen) if seen.differing.contains(name) => {
                Standing::Refused("has changed since it was pinned")
            }
            Some(seen) if seen.as_pinned.contains(name) => Standing::AsPinned,
            Some(seen) if seen.is_complete => Standing::Refused("is no longer offered"),
            _ => Standing::Unknown(section),
        }
    }
}

/// A reader that ignores case would take such a member for the one that we judge.
pub fn refuse_other_spellings(object: &Map<String, Value>, key: &str) -> Result<(), Fault> {
    let folded = key.to_uppercase();
    match object
        .keys()
        .any(|it| it != key && it.to_uppercase() == folded)
    {
        true => Err(Fault::Malformed(format!(
            "it has another spelling of {key}"
        ))),
        false => Ok(()),
    }
}

/// Whether `uri` has the template's own text, with anything in the place of each `{expression}`.
fn fits(template: &str, uri: &str) -> bool {
    let pieces = Vec::from_iter(template.split(['{', '}']).step_by(2));
    let [first, middle @ .., last] = &pieces[..] else {
        return template == uri;
    };
    let rest = uri.strip_prefix(first).and_then(|it| it.strip_suffix(last));
    rest.and_then(|rest| {
        middle
            .iter()
            .try_fold(rest, |rest, it| Some(rest.split_once(it)?.1))
    })
    .is_some()
}
