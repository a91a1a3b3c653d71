//! `programs/` and `commands.toml`: what a command line does, and what each of its words is for.

mod common;
mod entry;
mod line;
mod parser;
mod terms;
mod usage;

pub use self::common::COMMANDS;
pub use self::entry::{Entry, Habits, PROGRAMS, find, for_module, for_variable};
pub use self::line::{Argument, CommandLine};
pub use self::terms::{Action, Builtin, Dialect, Prints, Role, Trait};
