//! Both versions of a skill as they were read, and how they differ.

use super::watched::{Watched, watched_lines};
use crate::account::{Finder, Gaps};
use crate::changes::Changes;
use crate::parallel;
use crate::skill::Skill;
use crate::surface::{self, Cache, Reading};

pub struct Subject<'a> {
    pub old: Option<&'a Skill>,
    pub new: &'a Skill,
    pub old_reading: Reading,
    pub new_reading: Reading,
    pub changes: Changes,
    /// What reading left open. A run may still close some.
    pub gaps: Gaps,
    pub watched: Watched,
}

impl<'a> Subject<'a> {
    pub fn read(old: Option<&'a Skill>, new: &'a Skill) -> Self {
        parallel::on_large_stack(|| Subject::read_here(old, new))
    }

    /// Whether packages were fetched for the new version, and they are not the old one's.
    pub fn has_other_packages(&self) -> bool {
        let new = &self.new.provenance;
        let is_other = |old: &Skill| old.provenance.dependencies != new.dependencies;
        !new.environments.is_empty() && self.old.is_none_or(is_other)
    }

    fn read_here(old: Option<&'a Skill>, new: &'a Skill) -> Self {
        let prepared = surface::parse_all(old.into_iter().chain([new]));
        let read = |skill| surface::read(skill, &Cache::from(&prepared));
        let other = old.filter(|old| !old.is_same_as(new));
        let (old_reading, new_reading) = parallel::join(|| other.map(read), || read(new));
        let old_reading = old_reading
            .or_else(|| old.map(|_| new_reading.clone()))
            .unwrap_or_default();
        let changes = Changes::between(old, new, &new_reading, &Cache::from(&prepared));
        let finder = Finder {
            old,
            new,
            old_reading: &old_reading,
            new_reading: &new_reading,
            changes: &changes,
        };
        let gaps = finder.find();
        Subject {
            watched: watched_lines(new, &changes, &gaps, &new_reading),
            gaps,
            old,
            new,
            old_reading,
            new_reading,
            changes,
        }
    }
}
