//! What a review is asked to do.

use crate::exercise::adapters::Model;
use crate::exercise::scenario::Scenario;
use crate::observe::RunnerOptions;
use crate::policy::Policy;

#[derive(Default)]
pub struct Options {
    pub scenarios: Vec<Scenario>,
    pub static_only: bool,
    pub require_run: bool,
    pub policy: Policy,
    pub runner: RunnerOptions,
    pub model: Option<Model>,
}
