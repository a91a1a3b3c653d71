//! The guard's built-in rules. Each returns what it objects to, in words.

mod call;
mod destructive;
mod development;
mod installs;
mod leaks;
mod notes;
mod outgoing;
mod tampering;

pub use self::call::Call;
pub use self::notes::{is_agents_notes, outside_worktree};
