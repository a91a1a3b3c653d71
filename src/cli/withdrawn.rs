//! Holds a command to the withdrawals that its project knows of.

use anyhow::Result;

use super::arguments::PolicyFlag;
use super::console_io::warn;
use crate::lock::file::LockPath;
use crate::model::Barred;
use crate::signed::{Admitted, Ledger};

/// It fetches nothing.
pub fn ledger_of(lock: &LockPath, policy: &PolicyFlag) -> Result<Ledger> {
    Ok(Ledger::open(lock.folder(), &policy.load(&[])?.review))
}

/// For a command that does not refresh the imports, and so has not yet said which of them are missing.
pub fn ledger_as_kept(lock: &LockPath, policy: &PolicyFlag) -> Result<Ledger> {
    let ledger = ledger_of(lock, policy)?;
    for problem in &ledger.unreachable {
        warn(&format!("withdrawals may be missed, since {problem}"));
    }
    Ok(ledger)
}

/// Warns of the withdrawals that do not count.
pub fn heed(admitted: Admitted) -> Result<(), Barred> {
    admitted.map(|ignored| ignored.iter().for_each(|it| warn(&it.to_string())))
}
