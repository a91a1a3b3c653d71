//! Answers a command line by line, and shows it new files between the lines.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};
use serde::{Deserialize, Serialize};

use super::session::Running;
use crate::{Tree, unpack};

/// It is given each line with its end. A last line may lack that.
pub type Partner<'a> = &'a mut (dyn FnMut(&[u8]) -> Reply + Send);

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Say {
        text: String,
        /// Replaces the content of the first area, which must be read-only to the command.
        files: Option<Tree>,
    },
    /// Ends the command.
    Stop,
}

/// Returns all that the command printed.
pub fn hold(
    printed: impl Read,
    mut answers: impl Write,
    sandbox: &Running,
    partner: Partner,
) -> io::Result<Vec<u8>> {
    let (mut printed, mut heard) = (BufReader::new(printed), Vec::new());
    let Some(command) = sandbox.command.wait() else {
        return printed.read_to_end(&mut heard).map(|_| heard);
    };
    loop {
        let start = heard.len();
        if printed.read_until(b'\n', &mut heard)? == 0 {
            return Ok(heard);
        }
        let shown = match partner(&heard[start..]) {
            Reply::Say { text, files } => files
                .zip(sandbox.scratch.get())
                .map_or(Ok(()), |(files, scratch)| replace(scratch, &files))
                .map(|()| Some(text)),
            Reply::Stop => Ok(None),
        };
        match shown {
            // A command that has stopped listening has ended, or will at its time limit.
            Ok(Some(text)) => _ = answers.write_all(text.as_bytes()),
            ending => {
                let _ = killpg(*command, Signal::SIGKILL);
                return ending.map(|_| heard);
            }
        }
    }
}

fn replace(scratch: &OwnedFd, files: &Tree) -> io::Result<()> {
    // The file system takes no owner but the sandbox's user. These ids are this thread's alone.
    let owner = nix::sys::stat::fstat(scratch)?;
    let (gid, uid) = (
        setfsgid(Gid::from_raw(owner.st_gid)),
        setfsuid(Uid::from_raw(owner.st_uid)),
    );
    let area = format!("/proc/thread-self/fd/{}/0", scratch.as_raw_fd());
    let remove = |entry: fs::DirEntry| {
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())
        } else {
            fs::remove_file(entry.path())
        }
    };
    let replaced = fs::read_dir(&area)
        .and_then(|mut entries| entries.try_for_each(|entry| remove(entry?)))
        .and_then(|()| unpack(files, Path::new(&area)));
    setfsuid(uid);
    setfsgid(gid);
    replaced
}
