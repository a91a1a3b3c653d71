//! Compares the areas with their seeds once every process has ended.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use nix::dir::Dir;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat};
use nix::sys::stat::{FchmodatFlags, FileStat, Mode, fchmodat, fstatat};

use crate::tree::has_folder;
use crate::{Area, Change, Node, Plan};

const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub struct Snapshot {
    pub changes: Vec<Change>,
    /// Seeded files that the kernel marked as read. No race with the tracer can hide these.
    pub read: BTreeSet<String>,
    pub holes: BTreeSet<String>,
    /// Hard links and sparse files can hold more than the file system's size.
    bytes_left: u64,
    only: Option<Vec<String>>,
}

/// The first `skipped` areas are left out.
pub fn take(scratch: BorrowedFd, plan: &Plan, skipped: usize) -> Snapshot {
    let bytes_left = plan.limits.written_bytes + plan.seeded_bytes();
    let mut snapshot = Snapshot {
        bytes_left,
        only: plan.live.as_ref().map(|live| live.kept.clone()),
        ..Snapshot::default()
    };
    for (index, area) in plan.areas.iter().enumerate().skip(skipped) {
        if !snapshot.is_wanted(&area.path) {
            continue;
        }
        let mut present = BTreeSet::new();
        let walked = std::ffi::CString::new(index.to_string())
            .map_err(io::Error::other)
            .and_then(|name| snapshot.walk(scratch, &name, area, "", &mut present));
        if let Err(error) = walked {
            snapshot.holes.insert(format!(
                "what was left in {} could not all be read: {error}",
                area.path
            ));
            continue;
        }
        for name in area.seed.keys().filter(|name| !present.contains(*name)) {
            snapshot.changes.push(Change {
                path: format!("{}/{name}", area.path),
                existed: true,
                now: None,
            });
        }
    }
    snapshot
        .changes
        .sort_by(|left, right| left.path.cmp(&right.path));
    snapshot
}

impl Snapshot {
    fn is_wanted(&self, path: &str) -> bool {
        let is_related =
            |kept: &String| Path::new(path).starts_with(kept) || Path::new(kept).starts_with(path);
        self.only
            .as_ref()
            .is_none_or(|only| only.iter().any(is_related))
    }

    fn walk(
        &mut self,
        parent: BorrowedFd,
        name: &CStr,
        area: &Area,
        prefix: &str,
        present: &mut BTreeSet<String>,
    ) -> io::Result<()> {
        if prefix.matches('/').count() > MAX_DEPTH {
            return Err(io::Error::other("folders are nested too deeply"));
        }
        let folder = open_regardless_of_mode(parent, name, OFlag::O_DIRECTORY)?;
        for entry in Dir::from_fd(folder.try_clone()?)?.iter() {
            let entry = entry?;
            let name = entry.file_name();
            if name == c"." || name == c".." {
                continue;
            }
            let relative = format!("{prefix}{}", name.to_string_lossy());
            let path = format!("{}/{relative}", area.path);
            if !self.is_wanted(&path) {
                present.insert(relative);
                continue;
            }
            let status = fstatat(&folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)?;
            let now = self.node(folder.as_fd(), name, &status)?;
            let before = if has_folder(&area.seed, &relative) {
                Some(&Node::Folder)
            } else {
                area.seed.get(&relative)
            };
            if now == Node::Folder {
                self.walk(folder.as_fd(), name, area, &format!("{relative}/"), present)?;
            }
            if before != Some(&now) {
                self.changes.push(Change {
                    path,
                    existed: before.is_some(),
                    now: Some(now),
                });
            } else if now.content().is_some() && status.st_atime != 0 {
                self.read.insert(path);
            }
            present.insert(relative);
        }
        Ok(())
    }

    fn node(&mut self, folder: BorrowedFd, name: &CStr, status: &FileStat) -> io::Result<Node> {
        Ok(match status.st_mode & libc::S_IFMT {
            libc::S_IFDIR => Node::Folder,
            libc::S_IFLNK => Node::Link {
                target: readlinkat(folder, name)?.to_string_lossy().into_owned(),
            },
            libc::S_IFREG => {
                let size = status.st_size as u64;
                if size > self.bytes_left {
                    self.holes.insert(
                        "the files that were left behind are too large to read in full".into(),
                    );
                }
                let mut content = Vec::new();
                File::from(open_regardless_of_mode(folder, name, OFlag::empty())?)
                    .take(size.min(self.bytes_left))
                    .read_to_end(&mut content)?;
                self.bytes_left -= content.len() as u64;
                Node::File {
                    content: content.into(),
                    executable: status.st_mode & 0o111 != 0,
                }
            }
            _ => Node::file(""),
        })
    }
}

fn open_regardless_of_mode(parent: BorrowedFd, name: &CStr, flags: OFlag) -> io::Result<OwnedFd> {
    let mode = fstatat(parent, name, AtFlags::AT_SYMLINK_NOFOLLOW)?.st_mode;
    let needed = if flags.contains(OFlag::O_DIRECTORY) {
        0o500
    } else {
        0o400
    };
    if mode & needed != needed {
        fchmodat(
            parent,
            name,
            Mode::from_bits_truncate(mode | needed),
            FchmodatFlags::FollowSymlink,
        )?;
    }
    Ok(openat(
        parent,
        name,
        flags | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC,
        Mode::empty(),
    )?)
}
