//! What a controller and the worker in its guest say to each other: a line of text, then framed messages.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skillgate_runner::{Outcome, Plan, Reply};

use crate::observe::system::{Programs, System};

/// Given this as its only argument, the binary serves a controller on stdio.
pub const WORKER_ARGUMENT: &str = "__worker";
/// The worker's first line. Messages have no names in them, so both ends must be of one release.
pub const BANNER: &str = concat!(
    "skillgate-worker ",
    env!("CARGO_PKG_VERSION"),
    " protocol 2"
);

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Comes first, and is answered with [`Response::Ready`].
    Prepare {
        require_cgroup: bool,
        mounts: Vec<PathBuf>,
        programs: Programs,
        runs_doctor: bool,
    },
    Run {
        plan: Box<Plan>,
        converses: bool,
    },
    Reply(Reply),
}

#[derive(Serialize, Deserialize)]
pub enum Response {
    Ready {
        system: System,
        cpus: Vec<usize>,
    },
    /// A line of a command that converses. It is answered with [`Request::Reply`].
    Heard(Vec<u8>),
    Finished(Box<Outcome>),
    Failed(String),
}

pub fn send(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    output.write_all(&(body.len() as u64).to_le_bytes())?;
    output.write_all(&body).and_then(|()| output.flush())
}

pub fn receive<T: DeserializeOwned>(mut input: impl Read, max_bytes: u64) -> io::Result<T> {
    let (mut length, mut body) = ([0; 8], Vec::new());
    input.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > max_bytes {
        return Err(io::Error::other(format!(
            "it announced {length} bytes, where at most {max_bytes} are expected"
        )));
    }
    if (input.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&body)
        .map_err(|error| io::Error::other(format!("its message is malformed: {error}")))
}
