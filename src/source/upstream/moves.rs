//! Finds a skill that is no longer in its folder. Many repositories keep a variant of each skill for each agent, under
//! the same name, and to take one of those would be worse than to find nothing.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use skillgate_catalogue::layout::LAYOUT;

use super::landmark::{Landmark, Unit};
use crate::model::encoding::decode;
use crate::model::file_name;
use crate::model::text::enumerate;
use crate::skill::header::{Header, parse_json};
use crate::source::git::Snapshot;
use crate::source::paths::inside;

/// To be the same skill under another name, two texts must have this much in common: in bytes, and in percent.
const MIN_SHARED_BYTES: usize = 200;
const MIN_SHARED_PERCENT: usize = 60;

pub enum Sighting<'a> {
    InPlace,
    Lost(Search<'a>),
}

pub struct Search<'a> {
    snapshot: &'a Snapshot,
    folder: &'a str,
    /// The skill at the recorded commit, if that could be had.
    former: Option<Landmark<'a>>,
    candidates: Vec<Landmark<'a>>,
}

/// `old` is the recorded commit.
pub fn look<'a>(
    folder: &'a str,
    old: Option<&'a Snapshot>,
    new: &'a Snapshot,
) -> Result<Sighting<'a>> {
    let (before, now) = (old.map(Snapshot::listing).transpose()?, new.listing()?);
    let former = before.and_then(|listing| Landmark::of(listing, folder));
    let has_files = |listing| inside(listing, folder).next().is_some();
    let is_in_place = match (former, Landmark::of(now, folder)) {
        (Some(former), Some(found)) => former.unit == found.unit || found.unit == Unit::Skill,
        (None, Some(_)) => true,
        // A marketplace can make a plugin of any folder.
        (None, None) => before.is_some_and(has_files) && has_files(now),
        (Some(_), None) => false,
    };
    if is_in_place {
        return Ok(Sighting::InPlace);
    }
    let unit = former.map_or(Unit::Skill, |former| former.unit);
    let mut others = before.map_or(Vec::new(), |listing| Landmark::all(listing, unit));
    others.retain(|other| other.folder != folder);
    let mut search = Search {
        snapshot: new,
        folder,
        former,
        candidates: Vec::new(),
    };
    let all = Landmark::all(now, unit).into_iter();
    search.candidates = all.filter(|it| search.could_be(it, &others)).collect();
    Ok(Sighting::Lost(search))
}

impl<'a> Search<'a> {
    fn is_as_it_was(&self, landmark: &Landmark) -> bool {
        self.former
            .is_some_and(|it| it.entry.id == landmark.entry.id)
    }

    /// `others` are the skills that were beside it at the recorded commit.
    fn could_be(&self, candidate: &Landmark, others: &[Landmark]) -> bool {
        let (own, its) = (agents_in(self.folder), agents_in(candidate.folder));
        if let Some(earlier) = others.iter().find(|it| it.folder == candidate.folder) {
            // It was there all along, so it can only be a plain copy that has taken over.
            let is_shared = |name| LAYOUT.skills.shared_folders.has(name);
            return self.is_as_it_was(earlier)
                && its.is_subset(&own)
                && !candidate.folder.split('/').any(is_shared);
        }
        let comes_from = |other: &Landmark| {
            let is_its_variant = file_name(other.folder) == file_name(candidate.folder)
                && its != own
                && agents_in(other.folder) == its;
            is_its_variant || other.entry.id == candidate.entry.id && !self.is_as_it_was(candidate)
        };
        (own.is_empty() || its.is_subset(&own)) && !others.iter().any(comes_from)
    }

    /// The ids of the files that [`Search::finish`] reads.
    pub fn blobs(&self) -> impl Iterator<Item = &'a str> {
        let former = self.former.filter(|_| !self.candidates.is_empty());
        let landmarks = self.candidates.iter().copied().chain(former);
        landmarks.map(|it| it.entry.id.as_str())
    }

    /// Its new folder, or `None` if it is gone. `name` is that of its pin.
    pub fn finish(&self, name: &str) -> Result<Option<&'a str>> {
        let mut found = self.kin(name)?;
        let own = agents_in(self.folder);
        prefer(&mut found, |it| agents_in(it.folder) == own);
        let is_for_no_other = |it: &Landmark| agents_in(it.folder).is_subset(&own);
        prefer(&mut found, |it| self.is_as_it_was(it));
        match &found[..] {
            [] => Ok(None),
            [only] if is_for_no_other(only) || self.is_as_it_was(only) => Ok(Some(only.folder)),
            _ => bail!(
                "it is no longer in {}, and it is not clear whether it is now in {}; set the `path` of its `source` in \
                the lockfile to the right folder",
                shown(self.folder),
                enumerate(found.iter().map(|it| shown(it.folder)), 12)
            ),
        }
    }

    /// The candidates that have its name, or most of its text.
    fn kin(&self, name: &str) -> Result<Vec<Landmark<'a>>> {
        if self.candidates.is_empty() {
            return Ok(Vec::new());
        }
        let own = match self.former {
            Some(former) => self.identify(&[former])?.remove(0),
            None => Identity {
                declared_name: name.into(),
                folder_name: file_name(self.folder).into(),
                text: String::new(),
            },
        };
        let identities = self.identify(&self.candidates)?;
        let those = |test: &dyn Fn(&Identity) -> bool| {
            let pairs = self.candidates.iter().zip(&identities);
            Vec::from_iter(pairs.filter(|(_, it)| test(it)).map(|(it, _)| *it))
        };
        let namesakes = those(&|it| it.is_named_as(&own));
        Ok(match namesakes.is_empty() {
            true => those(&|it| it.reads_as(&own)),
            false => namesakes,
        })
    }

    fn identify(&self, landmarks: &[Landmark]) -> Result<Vec<Identity>> {
        let entries = Vec::from_iter(landmarks.iter().map(|it| (it.folder, it.entry)));
        let files = self.snapshot.read(&entries)?;
        let identify = |landmark: &Landmark| {
            let content = files.get(landmark.folder).and_then(|node| node.content());
            let text = content.and_then(|it| decode(it)).unwrap_or_default();
            Identity::of(landmark, text.into())
        };
        Ok(landmarks.iter().map(identify).collect())
    }
}

struct Identity {
    /// The one in its header or manifest, or else its folder's.
    declared_name: String,
    folder_name: String,
    text: String,
}

impl Identity {
    fn of(landmark: &Landmark, text: String) -> Self {
        let declared = match landmark.unit {
            Unit::Skill => Header::parse(&text).string("name").map(String::from),
            Unit::Plugin => parse_json(&text).unwrap_or_default()["name"]
                .as_str()
                .map(String::from),
        };
        let folder_name = file_name(landmark.folder).to_owned();
        Identity {
            declared_name: declared.unwrap_or(folder_name.clone()),
            folder_name,
            text,
        }
    }

    /// The folders' names alone are not enough, since those can be as plain as `skill`.
    fn is_named_as(&self, other: &Identity) -> bool {
        self.declared_name == other.declared_name
            || self.declared_name == other.folder_name
            || self.folder_name == other.declared_name
    }

    fn reads_as(&self, other: &Identity) -> bool {
        let [own, others] = [self, other].map(|it| BTreeSet::from_iter(it.text.lines()));
        let bytes = |lines: &BTreeSet<&str>| lines.iter().map(|line| line.len()).sum::<usize>();
        let (shared, longer) = (bytes(&(&own & &others)), bytes(&own).max(bytes(&others)));
        shared >= MIN_SHARED_BYTES && shared * 100 >= longer * MIN_SHARED_PERCENT
    }
}

/// Keeps only those that pass, if any does.
fn prefer(found: &mut Vec<Landmark>, test: impl Fn(&Landmark) -> bool) {
    if found.iter().any(&test) {
        found.retain(test);
    }
}

/// The agents that a folder's path says it is meant for.
fn agents_in(folder: &str) -> BTreeSet<String> {
    let folder = folder.to_lowercase();
    let words = folder.split(|letter: char| !letter.is_alphanumeric());
    let mut agents = BTreeSet::from_iter(words.filter(|it| LAYOUT.skills.variant_words.has(it)));
    let names = Vec::from_iter(folder.split('/'));
    for pair in names.windows(2) {
        if pair[1] == "skills" && !LAYOUT.skills.shared_folders.has(pair[0]) {
            agents.extend(pair[0].strip_prefix('.'));
        }
    }
    agents.into_iter().map(Into::into).collect()
}

fn shown(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}
