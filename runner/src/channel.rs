//! Typed messages, and the descriptors that go with them, between the runner's processes.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Outcome, Plan, cgroup, sys};

/// From the controller to the supervisor. It comes with the command's stdin, unless the plan's text is all of that.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub plan: Plan,
    pub filter: Vec<u8>,
    pub cgroup: Option<cgroup::Parent>,
    /// The controller rewrites the first area while the command runs, so its changes are not the command's.
    pub shares_first_area: bool,
}

/// From the supervisor to the controller.
#[derive(Serialize, Deserialize)]
pub enum Progress {
    /// Comes with the areas' file system, and with unbound sockets of the sandbox's network.
    Ready,
    /// The command has started, under this id of the controller's PID namespace.
    Started(i32),
    /// The command is stopped until the controller answers.
    Network(NetworkNeed),
    /// The same; the answer says whether the program may start.
    Launching(Box<crate::Launch>),
    Finished(Result<Box<Outcome>, Error>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum NetworkNeed {
    Serve {
        address: SocketAddr,
        datagram: bool,
    },
    /// The command wants this port for a server of its own.
    Release {
        port: u16,
    },
}

pub struct Channel(UnixStream);

impl Channel {
    pub fn pair() -> io::Result<(Channel, Channel)> {
        UnixStream::pair().map(|(near, far)| (Channel(near), Channel(far)))
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_with(message, &[])
    }

    pub fn send_with(&self, message: &impl Serialize, descriptors: &[OwnedFd]) -> io::Result<()> {
        let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
        let length = (body.len() as u64).to_le_bytes();
        if descriptors.is_empty() {
            (&self.0).write_all(&length)?;
        } else {
            let raw: Vec<_> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
            let rights = [ControlMessage::ScmRights(&raw)];
            sendmsg::<()>(
                self.0.as_raw_fd(),
                &[IoSlice::new(&length)],
                &rights,
                MsgFlags::MSG_NOSIGNAL,
                None,
            )?;
        }
        (&self.0).write_all(&body)
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = [0; 8];
        let (received, descriptors) =
            sys::receive_descriptors(self.as_fd(), &mut [IoSliceMut::new(&mut length)])?;
        (&self.0).read_exact(&mut length[received..])?;
        let mut body = Vec::new();
        (&self.0)
            .take(u64::from_le_bytes(length))
            .read_to_end(&mut body)?;
        Ok((
            postcard::from_bytes(&body).map_err(io::Error::other)?,
            descriptors,
        ))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl From<OwnedFd> for Channel {
    fn from(descriptor: OwnedFd) -> Self {
        Channel(descriptor.into())
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0.into()
    }
}
