//! Parses source into the forms that the readers work on.

mod cache;
pub mod ir;
mod javascript;
mod lowering;
mod outline;
mod powershell;
mod python;
pub mod spelling;
mod tokens;
mod tree;

pub use self::cache::{Body, Cache, Parsed};
pub use self::outline::{Outline, Role, Statement};
pub use self::tokens::Tokens;
pub use self::tree::{children, fields, line_of, text_of, unescape};
