//! Gives each changed line a kind. What neither reading nor running claims is a gap, and a new gap cannot pass.

mod data;
mod gaps;
mod ledger;

pub use self::gaps::{Finder, Gaps};
pub use self::ledger::{Account, LinesRun};
