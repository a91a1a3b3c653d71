//! What a command line reaches, by the roles that the catalogue gives to its words.

mod code;
mod files;
mod launch;
mod network;
mod output;
mod roles;
mod run;
mod start;
mod uses;

pub use self::run::Run;
pub use self::start::{environment_setting, is_known_program, run_program};
