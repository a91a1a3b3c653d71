//! Matches each pin of a change with those of the base that it takes the place of.

use super::books::Entry;

/// A pin, and those of the base that it takes the place of.
pub struct Lineage<'a> {
    pub entry: &'a Entry<'a>,
    pub before: Option<&'a Entry<'a>>,
    pub parts: Vec<&'a Entry<'a>>,
}

impl Lineage<'_> {
    pub fn follows(&self, old: &Entry) -> bool {
        let mut earlier = self.before.iter().chain(&self.parts);
        earlier.any(|it| std::ptr::eq(*it, old))
    }
}

/// A pin sheds nothing by taking another name, or by moving into another lockfile.
pub fn lineage_of<'a>(entry: &'a Entry<'a>, now: &[Entry], before: &'a [Entry<'a>]) -> Lineage<'a> {
    let is_namesake =
        |old: &Entry, new: &Entry| std::ptr::eq(old.book, new.book) && old.name == new.name;
    let is_dropped = |old: &&Entry| !now.iter().any(|new| is_namesake(old, new));
    let in_place = || {
        before
            .iter()
            .find(|old| old.folder.is_some() && old.folder == entry.folder)
    };
    let same_content = || {
        before
            .iter()
            .filter(is_dropped)
            .find(|old| old.pin.sha256 == entry.pin.sha256)
    };
    let own = before.iter().find(|old| is_namesake(old, entry));
    let own = own.or_else(in_place).or_else(same_content);
    let is_within = |old: &&Entry| old.folder.iter().any(|it| entry.holds(it));
    let is_other = |old: &&Entry| own.is_none_or(|own| !std::ptr::eq(own, *old));
    Lineage {
        entry,
        before: own,
        parts: before
            .iter()
            .filter(is_dropped)
            .filter(is_within)
            .filter(is_other)
            .collect(),
    }
}
