//! Lines two versions up: which files and lines differ, and which of those differences can matter.

mod change;
pub mod hunks;
mod lexer;
mod moves;
mod substance;

pub use self::change::{Change, Changes};
