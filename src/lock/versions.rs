//! How a pin stands to its source's versions and to its own earlier ones.

use std::collections::BTreeSet;

use super::packed::{PackedList, PackedMap};
use super::{Pin, ReachChange, UpstreamVersion};
use crate::skill::Origin;

impl ReachChange {
    fn between(before: &PackedList, after: &PackedList) -> Self {
        let [before, after] = [before, after].map(|it| BTreeSet::from_iter(it.iter()));
        ReachChange {
            gained: after.difference(&before).map(|it| it.to_string()).collect(),
            lost: before.difference(&after).map(|it| it.to_string()).collect(),
        }
    }
}

impl Pin {
    /// This pin and then its earlier ones, for as long as they have its source.
    pub fn lineage(&self) -> impl Iterator<Item = &Pin> {
        let location = |pin: &'_ Pin| pin.source.as_ref().map(|it| it.location.clone());
        let earlier = self.history.iter().rev();
        [self]
            .into_iter()
            .chain(earlier.take_while(move |pin| location(pin) == location(self)))
    }

    /// The source's version that this very record names.
    pub fn recorded_upstream(&self) -> Option<UpstreamVersion> {
        let commit = self.source.as_ref().and_then(|it| it.commit.clone());
        // Neither a commit nor a seal outlasts a local change.
        let is_as_published = commit.is_some() || self.signer.is_some();
        self.upstream.clone().or_else(|| {
            is_as_published.then(|| UpstreamVersion {
                sha256: self.sha256.clone(),
                commit,
            })
        })
    }

    /// The source's version that the content is, or was made from. It is this that a newer one differs from.
    pub fn upstream_version(&self) -> UpstreamVersion {
        let recorded = self.lineage().find_map(Pin::recorded_upstream);
        recorded.unwrap_or_else(|| UpstreamVersion {
            sha256: self.lineage().last().unwrap_or(self).sha256.clone(),
            commit: None,
        })
    }

    /// Whether the accepted content differs from what its source gave, so that no fetch brings it back.
    pub fn has_local_changes(&self) -> bool {
        self.source.is_some() && self.upstream_version().sha256 != self.sha256
    }

    /// Records that the content is `version` of `origin`, or was made from it.
    pub fn take_from(&mut self, origin: Origin, version: UpstreamVersion) {
        let commit = version.commit.clone();
        let commit = commit.filter(|_| version.sha256 == self.sha256);
        self.upstream = commit.is_none().then_some(version);
        self.source = Some(Origin { commit, ..origin });
    }

    /// `next`, in this pin's place and with this pin in its history. With no source of its own, it is a local change.
    pub fn moved_to(mut self, mut next: Pin) -> Pin {
        match (next.source.clone(), self.source.clone()) {
            (Some(origin), _) => {
                let version = next.upstream.take().unwrap_or_else(|| UpstreamVersion {
                    sha256: next.sha256.clone(),
                    commit: origin.commit.clone(),
                });
                next.take_from(origin, version);
            }
            (None, Some(origin)) => next.take_from(origin, self.upstream_version()),
            (None, None) => {}
        }
        let taken = next.upstream.as_ref().map(|it| &it.sha256);
        next.rolled_back.append(&mut self.rolled_back);
        next.rolled_back
            .retain(|digest| *digest != next.sha256 && Some(digest) != taken);
        next.paused = std::mem::take(&mut self.paused);
        next.path = self.path.take();
        next.links = std::mem::take(&mut self.links);
        next.history = std::mem::take(&mut self.history);
        let has_surface = !self.files.is_empty();
        next.history.push(Pin {
            next_reach: has_surface.then(|| ReachChange::between(&self.surface, &next.surface)),
            files: PackedMap::default(),
            surface: PackedList::default(),
            offered: None,
            ..self
        });
        next
    }
}
