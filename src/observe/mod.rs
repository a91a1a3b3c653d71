//! Builds the world that a run sees, and turns what the run did into effects.

pub mod chance;
pub mod decoys;
mod effects;
pub mod hooks;
mod housekeeping;
pub mod output;
mod stage;
mod system;

pub use effects::{effects, program_name};
pub use stage::{CHECKS, RunnerOptions, Setting, Stage, own_binary};
pub use system::System;
