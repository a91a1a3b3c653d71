//! What every page shares: the one script that it may run.

use base64::Engine;
use sha2::{Digest, Sha256};

pub const TABLE_SCRIPT: &str = include_str!("../../../reports/page/table.js");

/// For the content security policy, which lets no other script run.
pub fn script_hash() -> String {
    base64::engine::general_purpose::STANDARD.encode(Sha256::digest(TABLE_SCRIPT))
}
