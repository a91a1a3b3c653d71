//! The vocabulary that traces, static reading, policy and pins share. It imports nothing else of ours.

mod allowances;
pub mod declaration;
mod effect;
pub mod encoding;
mod finding;
pub mod names;
pub mod pattern;
pub mod place;
mod rule;
pub mod run;
mod surface;
pub mod text;

use sha2::{Digest, Sha256};

pub use allowances::Allowances;
pub use effect::{Effect, Kind, UNKNOWN};
pub use finding::{Coverage, CoverageState, Finding, Severity, Status};
pub use pattern::Pattern;
pub use rule::{Rule, TOOL_CALLS};
pub use surface::{Basis, Evidence, Support, Surface};

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// Twelve hex digits: enough to name content in a report.
pub fn short_hash(content: impl AsRef<[u8]>) -> String {
    sha256(content)[..12].to_owned()
}

/// Whether `word` is one of the space-separated words of `table`.
pub fn listed(table: &str, word: &str) -> bool {
    table.split_ascii_whitespace().any(|entry| entry == word)
}

/// The last component of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folder part of a relative path; empty at the top.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The extension of a path's last component, in lower case; empty if it has none.
pub fn extension(path: &str) -> String {
    file_name(path)
        .rsplit_once('.')
        .filter(|(stem, _)| !stem.is_empty())
        .map_or(String::new(), |(_, end)| end.to_lowercase())
}

/// Property tests give the same result on every run.
#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
