//! Reduces the syntax tree of PowerShell to the common language.
//!
//! Names are in lower case. A variable keeps its `$` and a type its brackets, so that neither meets a function's name.

mod commands;
mod comments;
mod definitions;
mod expressions;
mod lowering;
mod masks;
mod strings;

pub use self::comments::is_live;
pub use self::lowering::lower;
pub use self::masks::{mask, mask_more, with_plain_punctuation};
