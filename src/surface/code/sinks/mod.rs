//! Records what a call into a library reaches.

mod code;
mod files;
mod guesses;
pub(super) mod messages;
mod network;
mod processes;
mod roles;
