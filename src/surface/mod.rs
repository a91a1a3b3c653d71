//! Reads Markdown, shell, Python, JavaScript, PowerShell and manifests into effects, without running anything.

mod binaries;
pub mod bytecode;
pub mod call;
mod code;
mod collector;
pub mod data;
mod document;
mod embedded;
mod fields;
mod files;
mod grants;
pub mod hidden;
pub mod holes;
mod interface;
mod layout;
mod manifests;
mod markdown;
mod notebook;
mod packages;
pub mod prose;
mod reading;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod transcript;
mod typed;

pub use self::document::is_document;
pub use self::files::{inventory, parse_all, read, read_command, read_instructions};
pub use self::interface::{Argument, Interface};
pub use self::markdown::usage_words;
pub use self::reading::{
    AutomaticCommand, Claims, DeclaredServer, Invocation, OpaqueSite, Reading,
};
pub use self::syntax::{
    Cache, Node, Outline, Parsed, Prepared, Role, Statement, Tokens, children, fields, line_of,
    text_of,
};
