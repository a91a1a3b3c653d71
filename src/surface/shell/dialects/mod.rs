//! Reads the small languages of awk, sed and jq for what they reach.

pub mod awk;
pub mod jq;
mod reach;
pub mod sed;

pub use self::reach::Reach;
