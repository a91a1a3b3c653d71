//! Parses source into the forms that the readers work on.

mod cache;
mod escapes;
mod grammar;
pub mod ir;
mod javascript;
mod lowering;
mod outline;
mod parsing;
mod pieces;
mod powershell;
mod prepared;
mod python;
pub mod spelling;
mod tokens;
mod tree;

pub use self::cache::{Cache, Parsed};
pub use self::escapes::unescape;
pub use self::outline::{Outline, Role, Statement};
pub use self::prepared::{Prepared, Source};
pub use self::tokens::Tokens;
pub use self::tree::{Node, NodeId, children, fields, line_of, text_of};
