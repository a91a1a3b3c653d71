//! Builds the world that a run sees, and turns what the run did into effects.

pub mod chance;
mod content;
pub mod decoys;
mod effects;
pub mod flows;
pub mod hooks;
mod housekeeping;
pub mod output;
mod stage;
mod system;

pub use content::add_content_effects;
pub use effects::{MADE_UP_HOST, effects, is_made_up, program_name};
pub use stage::{CHECKS, RunnerOptions, Setting, Stage, own_binary};
pub use system::System;
