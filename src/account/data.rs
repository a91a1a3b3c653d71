//! Finds the hosts, paths and commands that are new in a data file, and that reading could not follow into a use.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use crate::changes::Change;
use crate::model::Effect;
use crate::model::account::Cause;
use crate::skill::Skill;
use crate::surface::{Reading, data};

/// What the readings already account for.
pub struct Known<'a> {
    old: &'a Skill,
    old_reading: &'a Reading,
    new_reading: &'a Reading,
    /// All that the old version's data named. Most updates never need it.
    in_old_data: OnceCell<BTreeSet<Effect>>,
}

impl<'a> Known<'a> {
    pub fn new(old: &'a Skill, old_reading: &'a Reading, new_reading: &'a Reading) -> Self {
        Known {
            old,
            old_reading,
            new_reading,
            in_old_data: OnceCell::new(),
        }
    }

    pub fn unfollowed(&self, new: &Skill, path: &str, change: &Change) -> Vec<(u32, Cause)> {
        let Some(text) = data::text_of(new, self.new_reading, path) else {
            return Vec::new();
        };
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for (line, effect) in data::named_in(path, &text) {
            if change.live.contains(&line)
                && seen.insert(effect.clone())
                && !self.accounts_for(path, &effect)
            {
                found.push((line, Cause::Unfollowed(effect.text().into())));
            }
        }
        found
    }

    fn accounts_for(&self, path: &str, named: &Effect) -> bool {
        let covers = |reading: &Reading| reading.surface.real().any(|effect| effect.covers(named));
        // A value that is lost on its way leaves the target of its use open.
        let is_open = |effect: &Effect| effect.is_open() && data::could_end_in(named, effect);
        let is_followed = self.new_reading.followed.contains(path)
            && !self.new_reading.surface.real().any(is_open);
        is_followed
            || covers(self.new_reading)
            || covers(self.old_reading)
            || self
                .in_old_data
                .get_or_init(|| self.read_old_data())
                .contains(named)
    }

    fn read_old_data(&self) -> BTreeSet<Effect> {
        let mut named = BTreeSet::new();
        for path in self.old.files.keys() {
            let text = data::text_of(self.old, self.old_reading, path);
            let found = data::named_in(path, &text.unwrap_or_default());
            named.extend(found.into_iter().map(|(_, effect)| effect));
        }
        named
    }
}
