//! Builds the world that a run sees, and turns what the run did into effects.

mod basics;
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
pub mod packages;
mod packed;
mod setting;
mod shims;
mod slots;
mod stage;
pub mod stand_ins;
mod system;
mod typescript;

pub use content::add_content_effects;
pub use effects::{MADE_UP_HOST, could_serve, effects, is_made_up, program_name};
pub use local::{Local, SEE_DOCTOR};
pub use setting::Setting;
pub use stage::{CHECKS, RunnerOptions, Stage};
pub use system::{Programs, System};
