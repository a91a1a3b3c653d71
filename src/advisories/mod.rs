//! Looks a version's packages up in OSV's records: in a folder, a zip or its API.

mod advisory;
mod api;
mod dump;
mod feed;
mod record;

pub use self::feed::{Feed, Outcome};
