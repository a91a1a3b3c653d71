//! Decides how much of what a version was found to do its pin grants.

use std::collections::BTreeSet;

use super::{Approval, Pin};
use crate::model::{Effect, Pattern};

/// What a person said of single findings, as opposed to a whole version.
#[derive(Default)]
pub struct Ruling {
    pub granted: Vec<Approval>,
    pub withheld: Vec<Approval>,
}

impl Approval {
    /// `None` for a doubt.
    pub fn effect(&self) -> Option<Effect> {
        self.what.parse().ok()
    }

    pub fn is_about(&self, effect: &Effect) -> bool {
        self.what == effect.to_string()
            || self
                .effect()
                .is_some_and(|own| own.canonical() == effect.canonical())
    }

    /// Whether withholding it refuses `effect`, which is that reach or a part of it.
    pub fn bans(&self, effect: &Effect) -> bool {
        let includes =
            |own: Effect| own.is_definite() && Pattern(own).includes(effect.kind, effect.text());
        self.is_about(effect) || self.effect().is_some_and(includes)
    }
}

fn names(list: &[Approval], effect: &Effect) -> bool {
    list.iter().any(|entry| entry.is_about(effect))
}

impl Pin {
    /// All that its version was found to do and that nobody withheld.
    pub fn found(&self) -> impl Iterator<Item = &str> {
        let ungranted = self.ungranted.iter().map(|entry| entry.what.as_str());
        self.surface.iter().chain(ungranted)
    }

    /// This fresh pin, granting what `ruling` and the pin that it replaces leave of its reach.
    ///
    /// What is withheld stays so, and a secret file stays out, until a person grants that very thing.
    pub fn ruled(mut self, earlier: &Pin, ruling: &Ruling) -> Pin {
        let mut found: BTreeSet<String> = self.found().map(Into::into).collect();
        if earlier.sha256 == self.sha256 {
            // Nothing is run for unchanged content, so the earlier review knew more.
            found.extend(earlier.found().map(String::from));
            if self.dependencies.is_empty() {
                self.dependencies = earlier.dependencies.clone();
            }
            found.extend(ruling.granted.iter().map(|entry| entry.what.clone()));
            self.ungranted
                .retain(|it| !earlier.ungranted.iter().any(|old| old.what == it.what));
            self.ungranted.extend(earlier.ungranted.iter().cloned());
        }
        let is_ruled_on =
            |effect: Effect| names(&ruling.granted, &effect) || names(&ruling.withheld, &effect);
        self.withheld = earlier.withheld.clone();
        self.withheld
            .retain(|entry| !entry.effect().is_some_and(is_ruled_on));
        self.withheld.extend(ruling.withheld.iter().cloned());

        let (had, mut surface, mut ungranted) = (
            BTreeSet::from_iter(earlier.surface.iter()),
            Vec::new(),
            Vec::new(),
        );
        for entry in &found {
            let Some(effect) = entry.parse::<Effect>().ok().filter(|it| it.kind.is_reach()) else {
                continue;
            };
            let is_granted = had.contains(entry.as_str()) || names(&ruling.granted, &effect);
            if names(&self.withheld, &effect)
                || !is_granted && self.withheld.iter().any(|it| it.bans(&effect))
            {
                continue;
            }
            match self.ungranted.iter().find(|secret| secret.what == *entry) {
                Some(secret) if !is_granted => ungranted.push(secret.clone()),
                _ => surface.push(entry),
            }
        }
        Pin {
            surface: surface.into_iter().collect(),
            ungranted,
            ..self
        }
    }
}
