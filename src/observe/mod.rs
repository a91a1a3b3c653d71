//! Builds the world that a run sees, and turns what the run did into effects.

pub mod chance;
mod clock;
mod content;
pub mod decoys;
mod effects;
pub mod flows;
pub mod guest;
pub mod hooks;
pub mod housekeeping;
mod local;
pub mod output;
mod shims;
mod stage;
mod system;

pub use content::add_content_effects;
pub use effects::{MADE_UP_HOST, could_serve, effects, is_made_up, program_name};
pub use local::{Local, SEE_DOCTOR};
pub use stage::{CHECKS, RunnerOptions, Setting, Stage};
pub use system::System;
