//! Works out, from outside the sandbox, which file a task's path names.

use std::cell::RefCell;
use std::collections::HashMap;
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

use crate::Plan;

/// The kernel's own bound.
const MAX_LINKS: usize = 40;
/// A loop comes back to few paths, and a command must not be able to fill the tracer's memory.
const MAX_REMEMBERED: usize = 2048;

pub struct Resolver {
    root: OwnedFd,
    /// The folders in which something can change while the command runs.
    changing: Vec<PathBuf>,
    remembered: RefCell<HashMap<(OsString, Question), Resolved>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Lookup { follow_last: bool },
    Read { flags: i32 },
}

#[derive(Clone)]
pub struct Resolved {
    pub path: String,
    /// What looking it up would fail with.
    pub errno: Option<i32>,
    /// Nothing on the way to it can change, so the answer holds for the whole run.
    is_fixed: bool,
}

impl Resolver {
    pub fn new(root: OwnedFd, plan: &Plan) -> Self {
        let areas = plan.areas.iter().map(|area| area.path.as_str());
        let changing = match plan.live {
            Some(_) => vec!["/".into()],
            None => areas.chain(["/proc", "/dev"]).map(Into::into).collect(),
        };
        Resolver {
            root,
            changing,
            remembered: RefCell::default(),
        }
    }

    /// `path` is absolute. Parts that do not exist are kept as they were written.
    pub fn resolve(&self, task: Pid, path: &Path, follow_last: bool) -> Resolved {
        let question = (path.into(), Question::Lookup { follow_last });
        if let Some(known) = self.remembered.borrow().get(&question) {
            return known.clone();
        }
        let last = match follow_last {
            true => OFlag::empty(),
            false => OFlag::O_NOFOLLOW,
        };
        let resolved = match self.open(path, OFlag::O_PATH | last) {
            Err(Errno::ELOOP) => self.walk(task, path, follow_last),
            direct => self.without_links(path, direct.err()),
        };
        self.remember(question, resolved)
    }

    /// How opening `path` to read it will end, where its mode and `flags` leave no doubt.
    pub fn foresee_read(&self, task: Pid, path: &Path, flags: i32) -> Option<Resolved> {
        let plain = libc::O_CLOEXEC
            | libc::O_NONBLOCK
            | libc::O_NOCTTY
            | libc::O_NOFOLLOW
            | libc::O_DIRECTORY;
        if flags & !plain != 0 {
            return None;
        }
        let question = (path.into(), Question::Read { flags });
        if let Some(known) = self.remembered.borrow().get(&question) {
            return Some(known.clone());
        }
        let how = OFlag::O_PATH | OFlag::from_bits_truncate(flags & libc::O_DIRECTORY);
        let (found, resolved) = match self.open(path, how) {
            Err(Errno::ELOOP) if flags & libc::O_NOFOLLOW == 0 && self.is_fixed(path) => {
                let target = Some(self.resolve(task, path, true)).filter(|it| it.is_fixed)?;
                let found = match target.errno {
                    Some(errno) => Err(Errno::from_raw(errno)),
                    None => self.open(Path::new(&target.path), how),
                };
                (found, target)
            }
            found => (found, self.without_links(path, None)),
        };
        let is_open_to_all = |mode| {
            matches!(mode & libc::S_IFMT, libc::S_IFREG | libc::S_IFDIR) && mode & 0o444 == 0o444
        };
        let errno = match found.and_then(fstat) {
            _ if resolved.path.starts_with("/proc") => return None,
            Ok(found) if is_open_to_all(found.st_mode) => None,
            Err(Errno::ENOENT) => Some(libc::ENOENT),
            _ => return None,
        };
        Some(self.remember(question, Resolved { errno, ..resolved }))
    }

    fn remember(&self, question: (OsString, Question), answer: Resolved) -> Resolved {
        let mut remembered = self.remembered.borrow_mut();
        if answer.is_fixed && remembered.len() < MAX_REMEMBERED {
            remembered.insert(question, answer.clone());
        }
        answer
    }

    fn without_links(&self, path: &Path, errno: Option<Errno>) -> Resolved {
        let normal = normalise(path);
        Resolved {
            // A `..` may have led through a folder that can change.
            is_fixed: normal == path && self.is_fixed(&normal),
            path: text(&normal),
            errno: errno.map(|errno| errno as i32),
        }
    }

    fn is_fixed(&self, path: &Path) -> bool {
        !self.changing.iter().any(|folder| path.starts_with(folder))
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
        let mut is_fixed = true;
        while let Some(part) = rest.pop() {
            reached = normalise(&reached.join(part));
            is_fixed &= self.is_fixed(&reached);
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
            is_fixed,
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
