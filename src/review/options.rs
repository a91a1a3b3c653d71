//! What a review is asked to do.

use crate::advisories::Feed;
use crate::exercise::adapters::Model;
use crate::exercise::scenario::Scenario;
use crate::exercise::scenario::format::Adapter;
use crate::observe::RunnerOptions;
use crate::policy::Policy;
use crate::storage::cache::Cache;

#[derive(Default)]
pub struct Options {
    pub scenarios: Vec<Scenario>,
    pub static_only: bool,
    pub require_run: bool,
    pub deps: bool,
    pub advisories: Option<Feed>,
    pub policy: Policy,
    pub runner: RunnerOptions,
    pub model: Option<Model>,
    pub cache: Option<Cache>,
}

impl Options {
    /// `None` where runs depend on what no key can hold: a model, an agent, a guest, or what a mount shows.
    pub(super) fn usable_cache(&self) -> Option<&Cache> {
        let has_agent = |it: &Scenario| matches!(it.file.adapter, Some(Adapter::Agent {}));
        self.cache.as_ref().filter(|_| {
            self.model.is_none()
                && self.runner.guest.is_none()
                && self.runner.mounts.is_empty()
                && !self.scenarios.iter().any(has_agent)
        })
    }

    /// With `--static` nothing would run them.
    pub fn fetches_packages(&self) -> bool {
        (self.deps || self.policy.review.deps) && !self.static_only
    }
}
