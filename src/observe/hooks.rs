//! Hooks inside Python, Node and bash, which report what makes no system call. A skill can dodge them, so they only
//! ever add to what the trace shows.

use std::collections::{BTreeMap, BTreeSet};

/// What the hooks reported in one run.
#[derive(Debug, Default)]
pub struct HookReport {
    /// The watched lines that ran, for each file that a hook followed.
    pub lines: BTreeMap<String, BTreeSet<u32>>,
    /// Packages and programs that were stood in for.
    pub stood_in: BTreeSet<String>,
}
