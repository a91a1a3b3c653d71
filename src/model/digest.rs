//! Names for content.

use sha2::{Digest, Sha256};

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// Twelve hex digits: enough to name content in a report.
pub fn short_hash(content: impl AsRef<[u8]>) -> String {
    sha256(content)[..12].to_owned()
}
