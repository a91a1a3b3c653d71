//! Finds, reads and rewrites a lockfile, so that parallel or killed writers lose nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, open};
use nix::sys::stat::Mode;

use super::{FILE_NAME, Lockfile, SCHEMA_VERSION};
use crate::input;

pub struct LockPath {
    /// Absolute, with links resolved.
    pub file: PathBuf,
}

impl LockPath {
    /// `chosen`, or the nearest lockfile, or else a new one in the working folder.
    pub fn locate(chosen: Option<&Path>) -> Result<Self> {
        let file =
            chosen.map(Into::into).or_else(|| input::find_setting(FILE_NAME)).unwrap_or_else(|| FILE_NAME.into());
        let absolute = std::path::absolute(&file).with_context(|| format!("cannot find {}", file.display()))?;
        let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
        Ok(LockPath { file: absolute.canonicalize().ok().or_else(in_real_folder).unwrap_or(absolute) })
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new("/"))
    }

    /// The folder whose skills it is about. The user's own lockfile serves whichever project they are in.
    pub fn project(&self) -> PathBuf {
        let here = std::env::current_dir().unwrap_or_default();
        if here.starts_with(self.folder()) { self.folder().into() } else { here }
    }

    /// A skill must not be able to vouch for itself, and pinning it must not change it.
    pub fn ensure_outside(&self, skill: Option<&Path>) -> Result<()> {
        let is_inside =
            skill.and_then(|folder| folder.canonicalize().ok()).is_some_and(|folder| self.file.starts_with(folder));
        ensure!(
            !is_inside,
            "{} lies inside the skill; run this from outside it, or name another with --lock",
            self.file.display()
        );
        Ok(())
    }

    /// A missing file is an empty one.
    pub fn read(&self) -> Result<Lockfile> {
        if self.file.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Ok(Lockfile::default());
        }
        const REMEDY: &str =
            "the lockfile is damaged, and was left as it is; repair it, or restore it from version control";
        let text = input::read_text(&self.file)?;
        let document: serde_json::Value = input::parse_json(&self.file, &text).context(REMEDY)?;
        if let Some(version) = document["schemaVersion"].as_u64().filter(|version| *version > SCHEMA_VERSION) {
            bail!(
                "{} has format version {version}, and this skillgate knows only {SCHEMA_VERSION}; upgrade skillgate",
                self.file.display()
            );
        }
        let lockfile: Lockfile = input::parse_json(&self.file, &text).context(REMEDY)?;
        let is_digest = |text: &str| text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        match lockfile.skills.iter().find(|(_, pin)| !is_digest(&pin.sha256)) {
            Some((name, _)) => bail!("{REMEDY}: {}: the sha256 of {name} is not 64 hex digits", self.file.display()),
            None => Ok(lockfile),
        }
    }

    /// Waits for other writers. The lock is the kernel's, on the folder, so it leaves no file and dies with its holder.
    pub fn lock(&self) -> Result<Guard<'_>> {
        let acquire = || -> io::Result<File> {
            fs::create_dir_all(self.folder())?;
            let folder = File::open(self.folder())?;
            folder.lock().map(|()| folder)
        };
        let folder =
            acquire().with_context(|| format!("cannot lock {}; name another with --lock", self.file.display()))?;
        Ok(Guard { path: self, lockfile: self.read()?, _folder: folder })
    }

    /// How a path of this machine is written in the lockfile: relative to it, or to the home folder.
    pub fn portable(&self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let is_users_own = |rest: &&Path| !path.starts_with(self.folder()) && rest.to_string_lossy().starts_with('.');
        match home.as_deref().and_then(|home| path.strip_prefix(home).ok()).filter(is_users_own) {
            Some(rest) => format!("~/{}", rest.display()),
            None => pathdiff::diff_paths(&path, self.folder()).unwrap_or(path).to_string_lossy().into(),
        }
    }

    pub fn resolve(&self, portable: &str) -> PathBuf {
        portable
            .strip_prefix("~/")
            .zip(std::env::home_dir())
            .map_or_else(|| self.folder().join(portable), |(rest, home)| home.join(rest))
    }
}

/// The lockfile as it is while no other writer can change it.
pub struct Guard<'a> {
    path: &'a LockPath,
    pub lockfile: Lockfile,
    _folder: File,
}

impl Guard<'_> {
    pub fn save(&self) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.lockfile)? + "\n";
        replace(&self.path.file, text.as_bytes())
            .with_context(|| format!("cannot write {}, which is unchanged", self.path.file.display()))
    }
}

/// Puts `content` at `path` in one step, synced. The caller must keep other writers of `path` out.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let staged = folder.join(format!(".{}.new", path.file_name().unwrap_or_default().to_string_lossy()));
    let _ = fs::remove_file(&staged);
    // A file with no name vanishes if we are killed while writing it. Not every file system has those.
    let unnamed = open(folder, OFlag::O_TMPFILE | OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::from_bits_truncate(0o666))
        .map(File::from);
    let is_unnamed = unnamed.is_ok();
    let write = |mut file: File| {
        file.write_all(content)?;
        fs::metadata(path).map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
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
    unnamed.or_else(|_| File::create_new(&staged)).and_then(write).inspect_err(|_| drop(fs::remove_file(&staged)))?;
    File::open(folder)?.sync_all()
}
