//! Reads shell: follows variables, functions and sourced files down to the commands that they run.

mod builtins;
mod dialects;
mod functions;
mod programs;
mod redirects;
mod script;
mod starts;
mod state;
mod statements;
mod stream;
mod variables;
mod words;

pub use self::programs::{environment_setting, is_known_program, run_program};
pub use self::script::{expand, read};
