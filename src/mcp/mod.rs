//! The Model Context Protocol over stdio, in both its generations. Nothing here reads or writes.

mod client;
mod lines;
mod message;
mod offer;
mod schema;

pub use self::client::{Answer, Client, Generation, MAX_PAGES, Progress, Step};
pub use self::lines::Lines;
pub use self::message::{
    Body, Fault, MAX_MESSAGE_BYTES, Message, error_line, read_object, result_line,
};
pub use self::offer::{Change, Difference, Offer, Section};
pub use self::schema::{Schema, is_read_only, strings_in};
