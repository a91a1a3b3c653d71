//! Works out the pin that undoes a move.

use std::collections::BTreeSet;

use super::grants::Ruling;
use super::{Pin, file_entries};
use crate::model::Surface;
use crate::skill::Skill;

/// A pin out of a history.
pub struct Earlier {
    /// As it was then, but for its files and its surface.
    pub pin: Pin,
    /// Unknown if a move since then recorded no change of reach.
    pub surface: Option<BTreeSet<String>>,
}

impl Pin {
    /// The last pin of other content that was not itself undone.
    pub fn earlier(&self) -> Option<Earlier> {
        self.earlier_that(|_| true)
    }

    /// The last such pin that also `fits`.
    pub fn earlier_that(&self, fits: impl Fn(&Pin) -> bool) -> Option<Earlier> {
        let mut surface = self.recorded_surface().map(BTreeSet::from_iter);
        for (index, pin) in self.history.iter().enumerate().rev() {
            surface = surface
                .zip(pin.next_reach.as_ref())
                .map(|(mut it, change)| {
                    it.retain(|entry| !change.gained.contains(entry));
                    it.extend(change.lost.iter().cloned());
                    it
                });
            if pin.sha256 != self.sha256 && !self.rolled_back.contains(&pin.sha256) && fits(pin) {
                let pin = Pin {
                    history: self.history[..index].to_vec(),
                    next_reach: None,
                    ..pin.clone()
                };
                return Some(Earlier { pin, surface });
            }
        }
        None
    }

    /// `earlier` in this pin's place. `read` finds the reach of its `content`, where the history does not tell it.
    ///
    /// What has been withheld since stays so: that was said of the reach, and not of one version.
    pub fn rolled_back_to(
        &self,
        earlier: Earlier,
        content: &Skill,
        read: impl FnOnce() -> Surface,
    ) -> Pin {
        let mut then = earlier.pin;
        then.files = file_entries(content);
        match earlier.surface {
            Some(surface) => then.surface = surface.iter().collect(),
            None => then = self.regranted(then, &Pin::new(content, &read(), "")),
        }
        let is_known = |what: &String| then.withheld.iter().any(|it| it.what == *what);
        let later = self.withheld.iter().filter(|it| !is_known(&it.what));
        let ruling = Ruling {
            withheld: later.cloned().collect(),
            ..Ruling::default()
        };
        let mut restored = then.clone().ruled(&then, &ruling);
        let is_withheld = |what: &String| ruling.withheld.iter().any(|it| it.what == *what);
        restored.approvals.retain(|it| !is_withheld(&it.what));
        restored.upstream = then.source.is_some().then(|| then.upstream_version());
        restored.rolled_back = vec![self.sha256.clone()];
        if self.has_local_changes() {
            restored.rolled_back.push(self.upstream_version().sha256);
        }
        self.clone().moved_to(restored)
    }

    /// `then` with what reading found in `fresh`, what it approved, and the secret files that this pin still grants.
    fn regranted(&self, mut then: Pin, fresh: &Pin) -> Pin {
        let mut granted = then.approvals.clone();
        let secrets = fresh.ungranted.iter().cloned();
        granted.extend(secrets.filter(|secret| self.surface.iter().any(|it| it == secret.what)));
        granted.retain(|entry| !then.withheld.iter().any(|it| it.what == entry.what));
        let ruling = Ruling {
            granted,
            ..Ruling::default()
        };
        let ruled = fresh.clone().ruled(&then, &ruling);
        (then.surface, then.ungranted) = (ruled.surface, ruled.ungranted);
        then
    }
}
