//! Reads a folder of this machine in two steps: first its names and sizes, and its content only if those are within
//! the limits. No link is followed, even one that is swapped in meanwhile.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use nix::dir::Dir;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat};
use nix::sys::stat::{Mode, SFlag, fstatat};
use skillgate_runner::{Node, Tree};

use super::limits::{Budget, MAX_FILES, ensure_shallow, read_counted};

const AS_LISTED: OFlag = OFlag::O_NOFOLLOW
    .union(OFlag::O_NONBLOCK)
    .union(OFlag::O_CLOEXEC);

struct Entry {
    name: CString,
    /// From the top.
    path: String,
    kind: Kind,
}

enum Kind {
    Folder(Vec<Entry>),
    Link,
    File { size: u64, executable: bool },
}

/// Every file, link and empty folder, but for the paths that `skip` names.
pub fn read_tree(folder: &Path, skip: &dyn Fn(&str) -> bool) -> Result<Tree> {
    let attempt = || -> Result<Tree> {
        let mut top = Dir::open(folder, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())
            .map_err(|errno| anyhow!("{}; check the path", errno.desc()))?;
        let entries = list(&mut top, "", skip, &mut Budget::default())?;
        let mut tree = Tree::new();
        read(&top, entries, &mut tree)?;
        Ok(tree)
    };
    attempt().with_context(|| format!("cannot read {}", folder.display()))
}

fn list(
    folder: &mut Dir,
    prefix: &str,
    skip: &dyn Fn(&str) -> bool,
    budget: &mut Budget,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (name, path) in names(folder, prefix, skip)? {
        let status =
            fstatat(&*folder, &*name, AtFlags::AT_SYMLINK_NOFOLLOW).map_err(unreadable(&path))?;
        let kind = match SFlag::from_bits_truncate(status.st_mode) & SFlag::S_IFMT {
            SFlag::S_IFDIR => {
                ensure_shallow(&path)?;
                let mut inner = open_folder(folder, &name, &path)?;
                Kind::Folder(list(&mut inner, &format!("{path}/"), skip, budget)?)
            }
            SFlag::S_IFLNK => Kind::Link,
            SFlag::S_IFREG => Kind::File {
                size: status.st_size as u64,
                executable: status.st_mode & 0o111 != 0,
            },
            _ => {
                bail!("{path} is a pipe, a socket or a device, which cannot be reviewed; remove it")
            }
        };
        match &kind {
            Kind::Folder(inner) if !inner.is_empty() => {}
            Kind::Folder(_) | Kind::Link => budget.spend(&path, 0)?,
            Kind::File { size, .. } => budget.spend(&path, *size)?,
        }
        entries.push(Entry { name, path, kind });
    }
    Ok(entries)
}

/// Each with its path. Of a folder with too many, only enough are taken to show that.
fn names(
    folder: &mut Dir,
    prefix: &str,
    skip: &dyn Fn(&str) -> bool,
) -> Result<Vec<(CString, String)>> {
    let mut names = Vec::new();
    for entry in folder.iter() {
        let entry = entry?;
        let Ok(name) = entry.file_name().to_str() else {
            bail!(
                "the name {prefix}{} is not UTF-8; rename it",
                entry.file_name().to_string_lossy()
            );
        };
        let path = format!("{prefix}{name}");
        if name != "." && name != ".." && !skip(&path) {
            names.push((entry.file_name().into(), path));
        }
        if names.len() > MAX_FILES {
            break;
        }
    }
    Ok(names)
}

fn read(folder: &Dir, entries: Vec<Entry>, tree: &mut Tree) -> Result<()> {
    for Entry { name, path, kind } in entries {
        let node = match kind {
            Kind::Folder(inner) if inner.is_empty() => Node::Folder,
            Kind::Folder(inner) => {
                read(&open_folder(folder, &name, &path)?, inner, tree)?;
                continue;
            }
            Kind::Link => {
                let target = readlinkat(folder, &*name).map_err(unreadable(&path))?;
                let target = target.to_string_lossy().into_owned();
                Node::Link { target }
            }
            Kind::File { size, executable } => {
                let file =
                    openat(folder, &*name, AS_LISTED, Mode::empty()).map_err(unreadable(&path))?;
                Node::File {
                    content: read_counted(&path, File::from(file), size)?.into(),
                    executable,
                }
            }
        };
        tree.insert(path, node);
    }
    Ok(())
}

fn open_folder(parent: &Dir, name: &CStr, path: &str) -> Result<Dir> {
    let flags = AS_LISTED | OFlag::O_DIRECTORY;
    Dir::openat(parent, name, flags, Mode::empty()).map_err(unreadable(path))
}

fn unreadable(path: &str) -> impl Fn(nix::Error) -> anyhow::Error {
    move |errno| anyhow!("{path}: {}; make it readable or remove it", errno.desc())
}
