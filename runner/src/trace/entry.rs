//! Reads the paths and descriptors among the arguments of one call.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::Pid;

use super::memory;
use super::paths::task_link;
use crate::confine::calls::{LastLink, PathArgument};
use crate::sys;

const PATH_MAX: usize = libc::PATH_MAX as usize;
/// One call of one task.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub task: Pid,
    pub arguments: &'a [u64; 6],
    /// No other task exists that could change an argument, or a file, after we have looked at it.
    pub is_alone: bool,
}

pub enum Named {
    Path(PathBuf),
    /// The call is about an open descriptor.
    Descriptor(i32),
}

impl Entry<'_> {
    pub fn named(&self, argument: PathArgument) -> nix::Result<Named> {
        let folder = argument
            .folder
            .map_or(libc::AT_FDCWD, |index| self.arguments[index] as i32);
        let name = match argument.name.map(|index| self.arguments[index]) {
            None | Some(0) => Vec::new(),
            Some(pointer) => memory::string(self.task, pointer, PATH_MAX)?,
        };
        // Only an empty name means the descriptor: the kernel ignores AT_EMPTY_PATH otherwise.
        if name.is_empty() {
            return Ok(Named::Descriptor(folder));
        }
        self.absolute(folder, Path::new(&OsString::from_vec(name)))
            .map(Named::Path)
    }

    /// `None` if the call is about something that has no path, such as a pipe.
    pub fn path(&self, argument: PathArgument) -> nix::Result<Option<PathBuf>> {
        Ok(match self.named(argument)? {
            Named::Path(path) => Some(path),
            Named::Descriptor(libc::AT_FDCWD) => None,
            Named::Descriptor(number) => {
                Some(self.descriptor(number)?).filter(|link| link.is_absolute())
            }
        })
    }

    pub fn absolute(&self, folder: i32, name: &Path) -> nix::Result<PathBuf> {
        if name.is_absolute() {
            Ok(name.into())
        } else {
            Ok(self.descriptor(folder)?.join(name))
        }
    }

    pub fn descriptor(&self, number: i32) -> nix::Result<PathBuf> {
        let link = match number {
            libc::AT_FDCWD => task_link(self.task, format_args!("cwd")),
            _ => task_link(self.task, format_args!("fd/{number}")),
        };
        link.map_err(|error| {
            if error.kind() == std::io::ErrorKind::NotFound {
                Errno::EBADF
            } else {
                Errno::EACCES
            }
        })
    }

    pub fn follows(&self, argument: PathArgument) -> bool {
        match argument.last_link {
            LastLink::Follow => true,
            LastLink::Keep => false,
            LastLink::ByFlag(index) => {
                self.arguments[index] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0
            }
        }
    }

    pub fn is_udp(&self) -> bool {
        sys::is_udp_socket(&format!(
            "/proc/{}/fd/{}",
            self.task, self.arguments[0] as i32
        ))
    }
}
