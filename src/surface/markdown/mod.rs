//! Reads instructions: which documents the agent is led to, and the commands and directives in them.

mod commands;
mod finder;
mod foreign;
mod page;
mod placeholders;
mod route;

pub use self::placeholders::usage_words;
pub use self::route::{read, text_of};
