//! Cuts a stream into lines of bounded length.

use super::message::{Fault, MAX_MESSAGE_BYTES};

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// The lines that `bytes` completes, each with its line ending.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Vec<u8>>, Fault> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.unfinished.len() + piece.len() > MAX_MESSAGE_BYTES {
                return Err(Fault::TooLong);
            }
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.push(std::mem::take(&mut self.unfinished));
            }
        }
        Ok(lines)
    }
}
