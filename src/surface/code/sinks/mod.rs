//! Records what a call into a library reaches.

mod code;
mod files;
mod guesses;
mod network;
mod processes;
mod roles;
