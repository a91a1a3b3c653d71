//! Works out, from outside the sandbox, which file a task's path names.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2, readlinkat};
use nix::sys::stat::fstat;
use nix::unistd::Pid;

/// The kernel's own bound.
const MAX_LINKS: usize = 40;

pub struct Resolver {
    root: OwnedFd,
}

pub struct Resolved {
    pub path: String,
    /// What looking it up would fail with.
    pub errno: Option<i32>,
}

impl Resolver {
    pub fn new(root: OwnedFd) -> Self {
        Resolver { root }
    }

    /// `path` is absolute. Parts that do not exist are kept as they were written.
    pub fn resolve(&self, task: Pid, path: &Path, follow_last: bool) -> Resolved {
        let last = if follow_last {
            OFlag::empty()
        } else {
            OFlag::O_NOFOLLOW
        };
        match self.open(path, OFlag::O_PATH | last) {
            Err(Errno::ELOOP) => self.walk(task, path, follow_last),
            direct => Resolved {
                path: text(&normalise(path)),
                errno: direct.err().map(|errno| errno as i32),
            },
        }
    }

    /// How opening `path` to read it will end, where its mode and `flags` leave no doubt.
    pub fn foresee_read(&self, path: &Path, flags: i32) -> Option<Resolved> {
        let plain = libc::O_CLOEXEC
            | libc::O_NONBLOCK
            | libc::O_NOCTTY
            | libc::O_NOFOLLOW
            | libc::O_DIRECTORY;
        let normal = text(&normalise(path));
        if flags & !plain != 0 || normal.starts_with("/proc") {
            return None;
        }
        let errno = match self
            .open(
                path,
                OFlag::O_PATH | OFlag::from_bits_truncate(flags & libc::O_DIRECTORY),
            )
            .and_then(fstat)
        {
            Ok(found)
                if matches!(found.st_mode & libc::S_IFMT, libc::S_IFREG | libc::S_IFDIR)
                    && found.st_mode & 0o444 == 0o444 =>
            {
                None
            }
            Err(Errno::ENOENT) => Some(libc::ENOENT),
            _ => return None,
        };
        Some(Resolved {
            path: normal,
            errno,
        })
    }

    /// The kernel follows no link on our behalf, so nothing here can lead into the host.
    fn open(&self, path: &Path, flags: OFlag) -> nix::Result<OwnedFd> {
        let how = OpenHow::new()
            .flags(flags | OFlag::O_CLOEXEC)
            .resolve(ResolveFlag::RESOLVE_IN_ROOT | ResolveFlag::RESOLVE_NO_SYMLINKS);
        openat2(&self.root, path, how)
    }

    fn walk(&self, task: Pid, path: &Path, follow_last: bool) -> Resolved {
        let parts = |path: &Path| -> Vec<OsString> {
            path.components()
                .rev()
                .map(|part| part.as_os_str().into())
                .collect()
        };
        let (mut rest, mut reached, mut errno, mut links) =
            (parts(path), PathBuf::from("/"), None, 0);
        while let Some(part) = rest.pop() {
            reached = normalise(&reached.join(part));
            if errno.is_some() {
                continue;
            }
            match self.link_target(task, &reached) {
                Err(cause) => errno = Some(cause as i32),
                Ok(Some(_)) if links == MAX_LINKS => errno = Some(libc::ELOOP),
                Ok(Some(target)) if follow_last || !rest.is_empty() => {
                    links += 1;
                    reached.pop();
                    rest.extend(parts(&target));
                }
                Ok(_) => {}
            }
        }
        Resolved {
            path: text(&reached),
            errno,
        }
    }

    fn link_target(&self, task: Pid, path: &Path) -> nix::Result<Option<PathBuf>> {
        // The sandbox's `self` means nothing to a process outside its PID namespace.
        let own = path
            .strip_prefix("/proc/self")
            .or_else(|_| path.strip_prefix("/proc/thread-self"));
        let target = match own {
            Ok(entry) => fs::read_link(Path::new(&format!("/proc/{task}")).join(entry)).ok(),
            Err(_) => readlinkat(self.open(path, OFlag::O_PATH | OFlag::O_NOFOLLOW)?, "")
                .ok()
                .map(PathBuf::from),
        };
        // Links in /proc can also name pipes and sockets, which have no path.
        Ok(target
            .filter(|target| target.is_absolute() || !path.starts_with("/proc"))
            .map(without_deleted_mark))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.open(Path::new(path), OFlag::O_PATH | OFlag::O_NOFOLLOW)
            .is_ok()
    }

    pub fn is_script(&self, path: &str) -> bool {
        let mut start = [0; 2];
        let file = self
            .open(Path::new(path), OFlag::O_NONBLOCK)
            .map(File::from);
        file.is_ok_and(|mut file| file.read_exact(&mut start).is_ok()) && &start == b"#!"
    }
}

/// What a link such as `cwd`, `exe` or `fd/3` of the task points at, as a path of the sandbox.
pub fn task_link(task: Pid, name: std::fmt::Arguments) -> std::io::Result<PathBuf> {
    fs::read_link(format!("/proc/{task}/{name}")).map(without_deleted_mark)
}

fn without_deleted_mark(path: PathBuf) -> PathBuf {
    match path.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
        Some(bare) => OsString::from_vec(bare.to_vec()).into(),
        None => path,
    }
}

pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::from("/");
    for part in path.components() {
        match part {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => drop(normal.pop()),
            _ => {}
        }
    }
    normal
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
