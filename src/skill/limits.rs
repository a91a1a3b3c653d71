//! How much a skill may hold. Every source counts its files by their stated sizes before it reads any of them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub const MAX_FILES: usize = 20_000;
pub const MAX_FILE_BYTES: u64 = 128 << 20;
pub const MAX_TOTAL_BYTES: u64 = 512 << 20;
pub const MAX_DEPTH: usize = 64;

const REMEDY: &str = "remove what is not part of the skill, or name the skill's own folder";

/// Counts files against the limits, wherever they come from.
#[derive(Default)]
pub struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    pub fn spend(&mut self, path: &str, bytes: u64) -> Result<()> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        ensure!(
            self.files <= MAX_FILES,
            "there are more than {MAX_FILES} files; {REMEDY}"
        );
        ensure!(
            bytes <= MAX_FILE_BYTES,
            "{path} is larger than {} MiB; {REMEDY}",
            MAX_FILE_BYTES >> 20
        );
        ensure!(
            self.bytes <= MAX_TOTAL_BYTES,
            "there is more than {} MiB in all; {REMEDY}",
            MAX_TOTAL_BYTES >> 20
        );
        ensure_shallow(path)
    }

    pub fn bytes_spent(&self) -> u64 {
        self.bytes
    }
}

pub fn ensure_shallow(path: &str) -> Result<()> {
    ensure!(
        path.matches('/').count() <= MAX_DEPTH,
        "{path} is more than {MAX_DEPTH} folders deep; {REMEDY}"
    );
    Ok(())
}

/// At most the `size` bytes that were counted for the file `name`. A lack of memory is an error and no abort, which an
/// agent would take as leave to go on.
pub fn read_counted(name: &str, stream: impl Read, size: u64) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    ensure!(
        content.try_reserve_exact(size as usize).is_ok(),
        "there is not enough memory to read {name}; allow skillgate more, or make the skill smaller"
    );
    let read = stream.take(size).read_to_end(&mut content);
    read.with_context(|| name.to_owned())?;
    Ok(content)
}

/// For a file that stands by itself, and so has no others to be counted with.
pub fn read_alone(path: &Path) -> Result<Vec<u8>> {
    let name = path.to_string_lossy();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    let size = file.metadata()?.len();
    Budget::default().spend(&name, size)?;
    read_counted(&name, file, size)
}
