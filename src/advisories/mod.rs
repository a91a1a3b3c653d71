//! Looks a version's packages up in OSV's records: in a folder, a zip or its API.

mod api;
mod dump;
mod findings;
mod record;

pub use self::findings::{Feed, Outcome};
