//! What a review is asked to do.

use crate::advisories::Feed;
use crate::exercise::adapters::Model;
use crate::exercise::scenario::Scenario;
use crate::observe::RunnerOptions;
use crate::policy::Policy;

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
}

impl Options {
    /// With `--static` nothing would run them.
    pub fn fetches_packages(&self) -> bool {
        (self.deps || self.policy.review.deps) && !self.static_only
    }
}
