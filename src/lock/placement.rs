//! Places and removes a skill's folder so that a kill at any moment leaves one state or the other, whole.
//!
//! The new version is written beside the folder, then the pin moves, then the two folders are exchanged. A folder that
//! is removed is first set aside in the same way. [`recovery`](super::recovery) deals with what a kill leaves there.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use nix::unistd::{AccessFlags, access};
use skillgate_runner::{Node, Tree};

use crate::host;
use crate::skill::collection::STAGING_SUFFIX;
use crate::skill::{Skill, folder};

pub fn is_staging(path: &Path) -> bool {
    path.to_string_lossy().ends_with(STAGING_SUFFIX)
}

pub fn holds(folder: &Path, digest: &str) -> bool {
    folder::freeze(folder).is_ok_and(|found| found.digest == digest)
}

/// Places `skill` at `folder`. `commit` runs once the copy is whole, and before it is swapped in.
pub fn place(skill: &Skill, folder: &Path, commit: impl FnOnce() -> Result<()>) -> Result<()> {
    let staging = Staging::create(folder)?;
    let committed = staging.write(skill).and_then(|()| commit());
    if committed.is_ok() {
        // If this fails the copy stays, for the next command to swap in.
        staging.swap_in()?;
    }
    staging.clear();
    committed
}

/// Removes `folder`. `commit` runs once it is out of the way, and if that fails it is put back.
pub fn remove(folder: &Path, commit: impl FnOnce() -> Result<()>) -> Result<()> {
    let staging = Staging::create(folder)?;
    let committed = staging.set_aside().and_then(|()| commit());
    if committed.is_err() {
        staging.put_back()?;
    }
    staging.clear();
    committed
}

/// Runs `change`, which gives the pin of `folder` further links. If it is killed, the next command makes the rest.
pub fn amend(folder: &Path, change: impl FnOnce() -> Result<()>) -> Result<()> {
    let staging = Staging::create(folder)?;
    let changed = change();
    staging.clear();
    changed
}

/// The hidden folder beside a skill's in which its versions wait. Agents look only one level down for skills, so they
/// load nothing from it.
pub(super) struct Staging {
    folder: PathBuf,
    root: PathBuf,
    /// The kernel's lock tells a command that is at work from one that was killed.
    _in_use: File,
}

impl Staging {
    fn path_for(folder: &Path) -> PathBuf {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        folder.with_file_name(format!(".{name}{STAGING_SUFFIX}"))
    }

    fn create(folder: &Path) -> Result<Self> {
        // Moving a folder rewrites its `..`. To find that out at the swap would be too late, since the pin has moved.
        ensure!(
            access(folder, AccessFlags::W_OK) != Err(Errno::EACCES),
            "{} is read-only, and was left as it is; make it writable with `chmod u+w`",
            folder.display()
        );
        let root = Staging::path_for(folder);
        let create = || -> io::Result<File> {
            let _ = delete(&root);
            fs::create_dir_all(folder.parent().unwrap_or(folder))?;
            fs::create_dir(&root)?;
            let handle = File::open(&root)?;
            handle.lock().map(|()| handle)
        };
        Ok(Staging {
            _in_use: create()
                .with_context(|| format!("cannot write beside {}", folder.display()))?,
            folder: folder.into(),
            root,
        })
    }

    /// What a killed command left at `root`. A link there is none of ours, and could lead anywhere.
    pub fn abandoned(root: &Path) -> Option<Self> {
        let name = root.file_name()?.to_str()?;
        let name = name.strip_prefix('.')?.strip_suffix(STAGING_SUFFIX)?;
        if !is_real_folder(root) {
            return None;
        }
        let handle = File::open(root).ok()?;
        handle.try_lock().ok()?;
        Some(Staging {
            folder: root.with_file_name(name),
            root: root.into(),
            _in_use: handle,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn incoming(&self) -> PathBuf {
        self.root.join(".content")
    }

    fn outgoing(&self) -> PathBuf {
        self.root.join(".previous")
    }

    pub fn offers(&self, digest: &str) -> bool {
        is_real_folder(&self.incoming()) && holds(&self.incoming(), digest)
    }

    fn write(&self, skill: &Skill) -> Result<()> {
        write_tree(&skill.files, &self.incoming())
            .with_context(|| format!("cannot write beside {}", self.folder.display()))?;
        ensure!(
            self.offers(&skill.digest),
            "the copy for {} differs from the skill; use a file system that keeps names, links and modes",
            self.folder.display()
        );
        Ok(())
    }

    pub fn swap_in(&self) -> Result<()> {
        let cannot = || format!("cannot move the new version to {}", self.folder.display());
        let (incoming, exchange) = (self.incoming(), RenameFlags::RENAME_EXCHANGE);
        match renameat2(AT_FDCWD, &incoming, AT_FDCWD, &self.folder, exchange) {
            Ok(()) => return Ok(()),
            Err(Errno::ENOENT) => {}
            // NFS and many FUSE file systems have no exchange, and overlayfs has none for a folder of a lower layer.
            Err(Errno::EINVAL | Errno::ENOSYS | Errno::EOPNOTSUPP | Errno::EXDEV) => {
                self.set_aside()?
            }
            Err(errno) => return Err(io::Error::from(errno)).with_context(cannot),
        }
        fs::rename(incoming, &self.folder).with_context(cannot)
    }

    fn set_aside(&self) -> Result<()> {
        let cannot = || format!("cannot move {} out of the way", self.folder.display());
        match fs::rename(&self.folder, self.outgoing()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                // The copy gets its name once it is whole, and only then is anything deleted.
                let copy = self.root.join(".copy");
                write_tree(&folder::read(&self.folder)?, &copy)
                    .and_then(|()| fs::rename(copy, self.outgoing()))
                    .and_then(|()| delete(&self.folder))
                    .with_context(cannot)
            }
            moved => moved.with_context(cannot),
        }
    }

    /// Deletes what is left of a folder that was being set aside, unless it has anything that the copy has not.
    pub fn drop_remains(&self) -> Result<()> {
        if !is_real_folder(&self.outgoing()) || !self.folder.exists() {
            return Ok(());
        }
        let (left, copy) = (folder::read(&self.folder)?, folder::read(&self.outgoing())?);
        let is_copied =
            |(path, node): (&String, &Node)| *node == Node::Folder || copy.get(path) == Some(node);
        if left.iter().all(is_copied) {
            delete(&self.folder)
                .with_context(|| format!("cannot clear {}", self.folder.display()))?;
        }
        Ok(())
    }

    /// Undoes [`Self::set_aside`], however far it got.
    pub fn put_back(&self) -> Result<()> {
        self.drop_remains()?;
        if self.folder.exists() || !is_real_folder(&self.outgoing()) {
            return Ok(());
        }
        fs::rename(self.outgoing(), &self.folder).with_context(|| {
            format!(
                "cannot move {} back to {}",
                self.outgoing().display(),
                self.folder.display()
            )
        })
    }

    pub fn clear(self) {
        let _ = delete(&self.root);
    }
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|data| data.is_dir())
}

/// Also where it has read-only folders, as a copy out of a package store does.
fn delete(folder: &Path) -> io::Result<()> {
    fn open_up(folder: &Path) {
        if is_real_folder(folder)
            && fs::set_permissions(folder, Permissions::from_mode(0o700)).is_ok()
        {
            host::paths_in(folder).for_each(|inner| open_up(&inner));
        }
    }
    fs::remove_dir_all(folder).or_else(|_| {
        open_up(folder);
        fs::remove_dir_all(folder)
    })
}

fn write_tree(files: &Tree, folder: &Path) -> io::Result<()> {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir(folder)?;
    fill(folder, files)
}

/// Returns once the files are on the disk.
pub(super) fn fill(folder: &Path, files: &Tree) -> io::Result<()> {
    skillgate_runner::unpack(files, folder)?;
    Ok(nix::unistd::syncfs(File::open(folder)?)?)
}
