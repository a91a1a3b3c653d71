//! Takes what the readers find, as text that may have holes, and records it as effects and gaps.

mod claims;
mod commands;
mod hosts;
mod paths;
mod scripts;
mod site;
mod state;
mod voice;

pub use self::hosts::endpoint;
pub use self::site::{LineMap, Site};
pub use self::state::Collector;
pub use self::voice::Voice;
