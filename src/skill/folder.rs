//! Reads a folder of this machine into memory, within the limits on a skill.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use nix::dir::Dir;
use nix::fcntl::{AtFlags, OFlag, open, openat, readlinkat};
use nix::sys::stat::{Mode, SFlag, fstatat};
use skillgate_catalogue::formats::FORMATS;
use skillgate_runner::{Node, Tree};

use super::{Skill, is_main_file, link_escapes};
use crate::model::extension;

pub const MAX_FILES: usize = 20_000;
pub const MAX_FILE_BYTES: u64 = 128 << 20;
pub const MAX_TOTAL_BYTES: u64 = 512 << 20;
pub const MAX_DEPTH: usize = 64;

/// Counts files against the limits, wherever they come from.
#[derive(Default)]
pub struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    pub fn spend(&mut self, path: &str, bytes: u64) -> Result<()> {
        const REMEDY: &str = "remove what is not part of the skill, or name the skill's own folder";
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
        ensure!(
            path.matches('/').count() <= MAX_DEPTH,
            "{path} is more than {MAX_DEPTH} folders deep; {REMEDY}"
        );
        Ok(())
    }
}

/// One of these makes its folder a skill.
pub const MAIN_FILES: [&str; 4] = ["SKILL.md", "skill.md", "Skill.md", "SKILL.MD"];

pub fn holds_skill(folder: &Path) -> bool {
    MAIN_FILES
        .iter()
        .any(|name| folder.join(name).symlink_metadata().is_ok())
}

/// The name of a folder, also when it is given as `.` or through `..`.
pub fn name_of(folder: &Path) -> String {
    let name = folder.file_name().map(Into::into).or_else(|| {
        folder
            .canonicalize()
            .ok()?
            .file_name()
            .map(std::ffi::OsString::from)
    });
    name.map_or("skill".into(), |name| name.to_string_lossy().into_owned())
}

pub fn freeze(folder: &Path) -> Result<Skill> {
    freeze_except(folder, &|_| false)
}

/// `skip` is asked about each path relative to `folder`.
pub fn freeze_except(folder: &Path, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
    freeze_without(folder, skip, &|_, _| false)
}

/// `is_foreign` is asked about each file that was read.
pub fn freeze_without(
    folder: &Path,
    skip: &dyn Fn(&str) -> bool,
    is_foreign: &dyn Fn(&str, &Node) -> bool,
) -> Result<Skill> {
    let mut files = read_except(folder, &|path| is_git_storage(path) || skip(path))?;
    files.retain(|path, node| !is_foreign(path, node));
    let linked_out = |path: &&String| is_main_file(path) && link_escapes(&files, path);
    if let Some(name) = files.keys().find(linked_out).cloned() {
        let followed = follow_main_file(&folder.join(&name))
            .with_context(|| folder.join(&name).display().to_string())?;
        files.insert(name, followed);
    }
    Ok(Skill {
        folder: Some(folder.into()),
        ..Skill::new(&name_of(folder), &folder.to_string_lossy(), files)
    })
}

fn is_git_storage(path: &str) -> bool {
    path.strip_prefix(".git/").is_some_and(|name| {
        FORMATS.git.storage.has(name) || name.starts_with("hooks/") && name.ends_with(".sample")
    })
}

/// Installers link `SKILL.md` to a shared copy. Only Markdown is followed, or a skill could have a key quoted in
/// its own report.
fn follow_main_file(link: &Path) -> Result<Node> {
    let target = link
        .canonicalize()
        .context("this link leads nowhere; restore its target or replace it with the file")?;
    let size = fs::metadata(&target)
        .ok()
        .filter(|data| data.is_file())
        .map(|data| data.len());
    let Some(size) = size.filter(|_| extension(&target.to_string_lossy()) == "md") else {
        bail!(
            "this links to {}, which is no Markdown file; replace the link with the file",
            target.display()
        );
    };
    Budget::default().spend("SKILL.md", size)?;
    Ok(Node::file(fs::read(target)?))
}

/// Reads every file, link and empty folder. No link is followed, even one that is swapped in meanwhile.
pub fn read(folder: &Path) -> Result<Tree> {
    read_except(folder, &|_| false)
}

fn read_except(folder: &Path, skip: &dyn Fn(&str) -> bool) -> Result<Tree> {
    let mut reader = Reader {
        tree: Tree::new(),
        budget: Budget::default(),
        skip,
    };
    open(folder, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())
        .map_err(|errno| anyhow::anyhow!("{}; check the path", errno.desc()))
        .and_then(|root| reader.walk(root, ""))
        .with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(reader.tree)
}

struct Reader<'a> {
    tree: Tree,
    budget: Budget,
    skip: &'a dyn Fn(&str) -> bool,
}

impl Reader<'_> {
    fn walk(&mut self, folder: OwnedFd, prefix: &str) -> Result<()> {
        let before = self.tree.len();
        for entry in Dir::from_fd(folder.try_clone()?)?.iter() {
            let entry = entry?;
            let Ok(name) = entry.file_name().to_str() else {
                bail!(
                    "the name {prefix}{} is not UTF-8; rename it",
                    entry.file_name().to_string_lossy()
                );
            };
            let path = format!("{prefix}{name}");
            if name != "." && name != ".." && !(self.skip)(&path) {
                self.visit(folder.as_fd(), entry.file_name(), path)?;
            }
        }
        if let Some(path) = prefix
            .strip_suffix('/')
            .filter(|_| self.tree.len() == before)
        {
            self.budget.spend(path, 0)?;
            self.tree.insert(path.into(), Node::Folder);
        }
        Ok(())
    }

    fn visit(&mut self, folder: BorrowedFd, name: &CStr, path: String) -> Result<()> {
        let unreadable = |errno: nix::Error| {
            anyhow::anyhow!("{path}: {}; make it readable or remove it", errno.desc())
        };
        let status = fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW).map_err(unreadable)?;
        let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        let node = match SFlag::from_bits_truncate(status.st_mode) & SFlag::S_IFMT {
            SFlag::S_IFDIR => {
                Budget::default().spend(&path, 0)?;
                let child = openat(folder, name, flags | OFlag::O_DIRECTORY, Mode::empty())
                    .map_err(unreadable)?;
                return self.walk(child, &format!("{path}/"));
            }
            SFlag::S_IFLNK => {
                self.budget.spend(&path, 0)?;
                Node::Link {
                    target: readlinkat(folder, name)
                        .map_err(unreadable)?
                        .to_string_lossy()
                        .into_owned(),
                }
            }
            SFlag::S_IFREG => {
                let size = status.st_size as u64;
                self.budget.spend(&path, size)?;
                let mut content = Vec::with_capacity(size as usize);
                let file =
                    File::from(openat(folder, name, flags, Mode::empty()).map_err(unreadable)?);
                file.take(size)
                    .read_to_end(&mut content)
                    .with_context(|| path.clone())?;
                Node::File {
                    content: content.into(),
                    executable: status.st_mode & 0o111 != 0,
                }
            }
            _ => {
                bail!("{path} is a pipe, a socket or a device, which cannot be reviewed; remove it")
            }
        };
        self.tree.insert(path, node);
        Ok(())
    }
}
