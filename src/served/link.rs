//! The pipes to a server, none of which can make us wait, and the way to stop it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::mcp::{Fault, Lines};

/// How long a server has to end after its stdin is closed, and again after SIGTERM.
pub const GRACE: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 64 << 10;

/// One of the files that [`wait`] watches, if it is to be watched now.
pub type Watch<'a> = Option<(BorrowedFd<'a>, PollFlags)>;

/// Which of them are ready. None is, once `deadline` has passed.
pub fn wait<const N: usize>(watched: [Watch; N], deadline: Option<Instant>) -> Result<[bool; N]> {
    let all = watched.iter().flatten();
    let mut files = Vec::from_iter(all.map(|(file, events)| PollFd::new(*file, *events)));
    let timeout = deadline.map_or(PollTimeout::NONE, |it| {
        let left = it.saturating_duration_since(Instant::now()) + Duration::from_millis(1);
        left.try_into().unwrap_or(PollTimeout::MAX)
    });
    match poll(&mut files, timeout) {
        Ok(_) | Err(Errno::EINTR) => {}
        Err(error) => return Err(error).context("cannot wait for the server"),
    }
    let mut ready = files.iter().map(|file| file.any() != Some(false));
    Ok(watched.map(|it| it.is_some() && ready.next() == Some(true)))
}

pub struct Inlet {
    /// `None` after its end.
    file: Option<File>,
    lines: Lines,
    buffer: Vec<u8>,
}

impl Inlet {
    pub fn new(file: Option<OwnedFd>) -> Self {
        Inlet {
            file: file.map(File::from),
            lines: Lines::default(),
            buffer: vec![0; READ_BYTES],
        }
    }

    pub fn has_ended(&self) -> bool {
        self.file.is_none()
    }

    pub fn watch(&self) -> Watch<'_> {
        Some((self.file.as_ref()?.as_fd(), PollFlags::POLLIN))
    }

    /// Reads once, when it is ready.
    pub fn read(&mut self) -> Result<Vec<Vec<u8>>, Fault> {
        match self.file.as_ref().map(|mut it| it.read(&mut self.buffer)) {
            Some(Ok(length @ 1..)) => self.lines.push(&self.buffer[..length]),
            Some(Err(error)) if is_passing(&error) => Ok(Vec::new()),
            _ => {
                self.file = None;
                // The last line may lack its ending.
                self.lines.push(b"\n")
            }
        }
    }
}

pub struct Outlet {
    /// `None` once either end has closed it.
    file: Option<File>,
    unsent: VecDeque<u8>,
}

impl Outlet {
    pub fn new(file: Option<OwnedFd>) -> Self {
        Outlet {
            file: file.map(File::from),
            unsent: VecDeque::new(),
        }
    }

    pub fn is_closed(&self) -> bool {
        self.file.is_none()
    }

    pub fn backlog(&self) -> usize {
        self.unsent.len()
    }

    pub fn send(&mut self, bytes: &[u8]) {
        if self.file.is_some() {
            self.unsent.extend(bytes);
        }
    }

    pub fn watch(&self) -> Watch<'_> {
        let file = self.file.as_ref().filter(|_| !self.unsent.is_empty())?;
        Some((file.as_fd(), PollFlags::POLLOUT))
    }

    /// Writes once, when it is ready, and no more than a pipe then takes without blocking.
    pub fn write(&mut self) {
        let (front, _) = self.unsent.as_slices();
        let piece = &front[..front.len().min(nix::libc::PIPE_BUF)];
        match self.file.as_ref().map(|mut it| it.write(piece)) {
            Some(Ok(length)) => drop(self.unsent.drain(..length)),
            Some(Err(error)) if is_passing(&error) => {}
            _ => self.close(),
        }
    }

    pub fn close(&mut self) {
        *self = Outlet::new(None);
    }
}

fn is_passing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock
    )
}

/// A running server. Dropping it stops the server.
pub struct Link {
    child: Child,
    pub(super) input: Outlet,
    pub(super) output: Inlet,
}

impl Link {
    pub fn start(command: &mut Command) -> Result<Self> {
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = started.context("cannot start the server")?;
        Ok(Link {
            input: Outlet::new(child.stdin.take().map(Into::into)),
            output: Inlet::new(child.stdout.take().map(Into::into)),
            child,
        })
    }

    /// Stops it as the protocol says, and returns its exit code as a shell would report it.
    pub fn stop(&mut self) -> u8 {
        self.input.close();
        self.output = Inlet::new(None);
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            let deadline = Instant::now() + GRACE;
            while matches!(self.child.try_wait(), Ok(None)) {
                if Instant::now() > deadline {
                    let _ = kill(Pid::from_raw(self.child.id() as i32), signal);
                    break;
                }
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        let status = self.child.wait().ok();
        let code = status.and_then(|it| it.code().or(it.signal().map(|signal| 128 + signal)));
        code.unwrap_or(1) as u8
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stop();
    }
}
