//! Turns the events of one run into effects.

mod files;
mod messages;
mod network;
mod programs;
mod reader;
mod refusals;

pub use self::network::{MADE_UP_HOST, could_serve, endpoint, is_made_up};
pub use self::programs::program_name;
pub use self::reader::effects;
