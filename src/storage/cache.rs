//! Keeps results by a key, for this build and this user alone. Whatever goes wrong with an entry, it is a miss.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io::Read;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host;
use crate::model::sha256;

/// What a script does can depend on the date, which is in no key.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_BYTES: u64 = 256 << 20;
/// Each entry counts as at least this, which bounds their number and so the time that trimming takes.
const LEAST_ENTRY_BYTES: u64 = 64 << 10;
pub const MAX_ENTRY_BYTES: usize = 32 << 20;

pub struct Cache {
    folder: PathBuf,
    build: String,
    has_grown: AtomicBool,
}

/// It changes whenever a file does, or a folder's list of names. Unlike the time of modification, nobody can set it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    bytes: u64,
    /// Since 1970.
    pub changed: Duration,
}

impl Stamp {
    /// `None` if nothing is there.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let data = fs::metadata(path).ok()?;
        Some(Stamp {
            inode: data.ino(),
            bytes: data.len(),
            changed: Duration::new(data.ctime() as u64, data.ctime_nsec() as u32),
        })
    }
}

/// Names any value by its content.
pub fn fingerprint(value: &impl Serialize) -> Option<String> {
    postcard::to_stdvec(value).ok().map(sha256)
}

/// Whether `folder` lies in the current project, in one of `inputs` or in a project around one, or is reached
/// through them. A change under review could then have brought its content along.
pub fn may_be_planted(folder: &Path, inputs: &[PathBuf]) -> bool {
    let inputs = Vec::from_iter(inputs.iter().filter_map(|it| it.canonicalize().ok()));
    let here = std::env::current_dir().unwrap_or_default();
    let projects = inputs.iter().chain([&here]);
    let mut judged = Vec::from_iter(projects.flat_map(|it| host::projects_around(it)));
    judged.extend(inputs.iter().map(PathBuf::as_path));
    let mut on_the_way = folder.ancestors().filter_map(|it| it.canonicalize().ok());
    on_the_way.any(|step| judged.iter().any(|it| step.starts_with(it)))
}

impl Cache {
    /// `inputs` are the folders under review. `None` if there is no place that can be trusted.
    pub fn open(inputs: &[PathBuf]) -> Option<Self> {
        let folder = host::cache_folder()?.join("results");
        let is_private = || {
            let _ = DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&folder);
            fs::symlink_metadata(&folder).is_ok_and(|data| {
                let is_own = data.uid() == nix::unistd::geteuid().as_raw();
                data.is_dir() && is_own && data.mode() & 0o077 == 0
            })
        };
        if may_be_planted(&folder, inputs) || !is_private() {
            let folder = folder.display();
            tracing::debug!("{folder} is not used: it lies in the project, or is not yours alone");
            return None;
        }
        Some(Cache {
            folder,
            build: build_id().or_else(|| fingerprint(&Stamp::of(host::own_binary())?))?,
            has_grown: AtomicBool::new(false),
        })
    }

    pub fn load<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let name = self.name_of(key);
        let path = self.folder.join(&name);
        let file = File::open(&path).ok()?;
        if super::age(&path) > MAX_AGE || file.metadata().ok()?.len() > MAX_ENTRY_BYTES as u64 {
            return None;
        }
        let mut entry = Vec::new();
        (&file).read_to_end(&mut entry).ok()?;
        let (content, sum) = entry.split_last_chunk()?;
        (*sum == checksum(&name, content)).then(|| postcard::from_bytes(content).ok())?
    }

    /// It is neither staged nor synced, since a torn entry fails its checksum.
    pub fn store(&self, key: &str, value: &impl Serialize) {
        let name = self.name_of(key);
        if let Ok(mut entry) = postcard::to_stdvec(value) {
            entry.extend(checksum(&name, &entry));
            if entry.len() <= MAX_ENTRY_BYTES {
                self.has_grown.store(true, Ordering::Relaxed);
                let _ = fs::write(self.folder.join(name), entry);
            }
        }
    }

    fn name_of(&self, key: &str) -> String {
        sha256(format!("{} {key}", self.build))
    }

    /// Removes what has expired, and then the oldest until the rest fits.
    fn trim(&self) {
        let describe = |entry: fs::DirEntry| {
            let data = entry.metadata().ok()?;
            Some((data.modified().ok()?, data.len(), entry))
        };
        let mut entries = Vec::from_iter(host::entries(&self.folder).filter_map(describe));
        entries.sort_by_key(|(written, ..)| Reverse(*written));
        let mut total = 0;
        for (written, bytes, entry) in entries {
            total += bytes.max(LEAST_ENTRY_BYTES);
            if total > MAX_BYTES || written.elapsed().is_ok_and(|age| age > MAX_AGE) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if *self.has_grown.get_mut() {
            self.trim();
        }
    }
}

/// With the name in it, an entry is worth nothing under another.
fn checksum(name: &str, content: &[u8]) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new();
    sum.update(name.as_bytes());
    sum.update(content);
    sum.finalize().to_le_bytes()
}

/// The linker's hash of this program, and so of its catalogue. The ELF note that holds it follows the headers.
fn build_id() -> Option<String> {
    const KIND_AND_OWNER: &[u8] = b"\x03\0\0\0GNU\0";
    let mut start = [0; 4096];
    let mut binary = File::open(host::own_binary()).ok()?;
    binary.read_exact(&mut start).ok()?;
    let mut windows = start.windows(KIND_AND_OWNER.len());
    let (before, note) = start.split_at(windows.position(|it| it == KIND_AND_OWNER)?);
    let length = u32::from_le_bytes(*before.last_chunk()?) as usize;
    let id = note[KIND_AND_OWNER.len()..].get(..length)?;
    (length >= 8).then(|| hex::encode(id))
}
