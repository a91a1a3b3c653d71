//! Compares a skill's folder at two commits by git's ids, without reading any file.

use super::landmark::{Landmark, Unit};
use super::request::Change;
use crate::model::file_name;
use crate::skill::{Pointer, litter};
use crate::source::git::objects::{Listing, Mode};
use crate::source::git::submodules_in;
use crate::source::paths::inside;

#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub listing: &'a Listing,
    pub folder: &'a str,
}

pub fn between(old: Version, new: Version) -> Change {
    // Which files make up a plugin depends on what they say.
    let is_skill =
        |it: Version| Landmark::of(it.listing, it.folder).is_some_and(|it| it.unit == Unit::Skill);
    // A link stands for what it leads to, and only content tells litter from a file.
    let is_plain = |name: &str, mode: Mode| {
        mode != Mode::Link
            && file_name(name) != ".DS_Store"
            && litter::cached_source(name).is_none()
    };
    let [before, after] = [old, new].map(|it| Vec::from_iter(inside(it.listing, it.folder)));
    let mut all = before.iter().chain(&after);
    if !is_skill(old) || !is_skill(new) || !all.all(|(name, entry)| is_plain(name, entry.mode)) {
        Change::Unknown
    } else if before == after {
        Change::Same
    } else {
        Change::Different
    }
}

pub fn moved_submodules(old: Version, new: Version) -> Vec<Pointer> {
    let [before, mut after] = [old, new].map(|it| submodules_in(it.listing, it.folder).within(""));
    after.retain(|pointer| !before.contains(pointer));
    after
}
