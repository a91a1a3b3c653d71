//! Passes what `outdated` and `update` have found on to `status`.

use crate::cli::console_io::warn;
use crate::lock::file::LockPath;
use crate::lock::news::{self, Check};

/// The command's own work is done by then, so failing to keep this for `status` is only a warning.
pub fn remember_checks(lock: &LockPath, checks: Vec<(String, Check)>) {
    if let Err(error) = news::remember(lock, checks) {
        warn(&format!(
            "cannot remember this for `skillgate status`: {error:#}"
        ));
    }
}
