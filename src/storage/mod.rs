//! Writes the files that users keep, so that a kill or a full disk loses nothing.

pub mod cache;
pub mod temporary;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, open};
use nix::sys::stat::Mode;

use crate::input;

/// Waits for other writers. The lock is the kernel's, on the folder, so it leaves no file and dies with its holder.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let handle = File::open(folder)?;
    handle.lock().map(|()| handle)
}

/// Replaces a file's text with what `change` makes of it, which is given `None` for a missing file and returns `None`
/// to leave it. A link is followed, so that it stays a link. Returns whether anything was written.
pub fn edit(
    path: &Path,
    change: impl FnOnce(Option<String>) -> Result<Option<String>>,
) -> Result<bool> {
    let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let cannot = || format!("cannot write {}, which is unchanged", path.display());
    let _only_writer = lock_folder(real.parent().unwrap_or(&real)).with_context(cannot)?;
    let before = real.exists().then(|| input::read_text(path)).transpose()?;
    let Some(after) = change(before)? else {
        return Ok(false);
    };
    replace(&real, after.as_bytes())
        .with_context(cannot)
        .map(|()| true)
}

/// Writes a file that must not exist yet.
pub fn create(path: &Path, text: &str) -> Result<()> {
    let fill = |before: Option<String>| {
        ensure!(
            before.is_none(),
            "{} exists, and was left as it is; edit it, or remove it first",
            path.display()
        );
        Ok(Some(text.into()))
    };
    edit(path, fill).map(drop)
}

/// Where [`replace`] has the new content just before it takes the place of `path`.
pub fn staged_path(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.new"))
}

/// Puts `content` at `path` in one step, synced. The caller must keep other writers of `path` out.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let staged = staged_path(path);
    let _ = fs::remove_file(&staged);
    // A file with no name vanishes if we are killed while writing it. Not every file system has those.
    let unnamed = open(
        folder,
        OFlag::O_TMPFILE | OFlag::O_WRONLY | OFlag::O_CLOEXEC,
        Mode::from_bits_truncate(0o666),
    )
    .map(File::from);
    let is_unnamed = unnamed.is_ok();
    let write = |mut file: File| {
        file.write_all(content)?;
        fs::metadata(path).map_or(Ok(()), |existing| {
            file.set_permissions(existing.permissions())
        })?;
        file.sync_all()?;
        if is_unnamed {
            nix::unistd::linkat(
                AT_FDCWD,
                format!("/proc/self/fd/{}", file.as_raw_fd()).as_str(),
                AT_FDCWD,
                &staged,
                AtFlags::AT_SYMLINK_FOLLOW,
            )?;
        }
        fs::rename(&staged, path)
    };
    unnamed
        .or_else(|_| File::create_new(&staged))
        .and_then(write)
        .inspect_err(|_| drop(fs::remove_file(&staged)))?;
    File::open(folder)?.sync_all()
}

/// The time since `path` was last changed.
pub fn age(path: &Path) -> Duration {
    fs::symlink_metadata(path)
        .and_then(|data| data.modified())
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}
