//! One ssh process with a worker at its far end. No read or write on it can wait past a deadline.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::wire::{self, BANNER, Request, Response, WORKER_ARGUMENT};
use crate::host;
use crate::model::text::{command_line, excerpt, squeeze};

/// Options given first win over the user's configuration.
const SSH_OPTIONS: [&str; 15] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "Tunnel=no",
    "GSSAPIDelegateCredentials=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ControlMaster=no",
    "ControlPath=none",
    "ConnectTimeout=15",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=4",
];
const GREETING_TIME: Duration = Duration::from_secs(60);
const MAX_COMPLAINT_BYTES: usize = 16 << 10;
const MAX_BYTES_BEFORE_BANNER: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    /// The same release of skillgate, there.
    pub binary: String,
    pub ssh_config: Option<PathBuf>,
}

pub struct Connection {
    ssh: Child,
    stream: UnixStream,
    /// What ssh and the worker print on stderr, in a file that cannot grow.
    complaints: File,
    deadline: Instant,
}

impl Connection {
    /// If we are killed, ssh and the worker see the stream end, and end too.
    pub fn open(address: &Address) -> Result<Self> {
        let (stream, far) = UnixStream::pair()?;
        let complaints = File::from(memfd_create(
            c"stderr",
            MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING,
        )?);
        complaints.set_len(MAX_COMPLAINT_BYTES as u64)?;
        fcntl(&complaints, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_GROW))?;
        let mut command = host::command("ssh");
        command.args(SSH_OPTIONS.into_iter().flat_map(|option| ["-o", option]));
        command.args(
            address
                .ssh_config
                .iter()
                .flat_map(|file| ["-F".as_ref(), file.as_os_str()]),
        );
        command.args([
            "--",
            &address.host,
            &command_line(&[&address.binary, WORKER_ARGUMENT]),
        ]);
        command
            .stdin(OwnedFd::from(far.try_clone()?))
            .stdout(OwnedFd::from(far))
            .stderr(complaints.try_clone()?);
        let ssh = command
            .spawn()
            .context("cannot start ssh; install OpenSSH's client")?;
        // Its copies of the far end would keep the stream from ever ending.
        drop(command);
        let mut connection = Connection {
            ssh,
            stream,
            complaints,
            deadline: Instant::now() + GREETING_TIME,
        };
        let banner = connection
            .banner()
            .map_err(|error| connection.explain(error))?;
        ensure!(
            banner == BANNER,
            "it has “{}”, and this is “{BANNER}”; copy this binary there",
            excerpt(&banner, 100)
        );
        Ok(connection)
    }

    /// A login script may print something first.
    fn banner(&mut self) -> io::Result<String> {
        let (mut line, mut byte) = (Vec::new(), [0]);
        for _ in 0..MAX_BYTES_BEFORE_BANNER {
            self.read_exact(&mut byte)?;
            match byte {
                [b'\n'] if line.starts_with(b"skillgate-worker ") => {
                    return Ok(String::from_utf8_lossy(&line).into());
                }
                [b'\n'] => line.clear(),
                _ => line.extend(byte),
            }
        }
        Err(io::Error::other(
            "what answers is not skillgate; check --vm-cli",
        ))
    }

    pub fn ask(
        &mut self,
        request: &Request,
        max_bytes: u64,
        deadline: Instant,
    ) -> Result<Response> {
        self.deadline = deadline;
        match wire::send(&mut *self, request).and_then(|()| wire::receive(&mut *self, max_bytes)) {
            Ok(Response::Failed(cause)) => Err(anyhow!(excerpt(&squeeze(&cause), 1000))),
            other => other.map_err(|error| self.explain(error)),
        }
    }

    fn explain(&mut self, error: io::Error) -> anyhow::Error {
        use io::ErrorKind::*;
        let cause = match error.kind() {
            WouldBlock | TimedOut => "it did not answer in time".into(),
            UnexpectedEof | BrokenPipe | ConnectionReset => {
                // ssh says why just after it closes the stream.
                let started = Instant::now();
                while matches!(self.ssh.try_wait(), Ok(None))
                    && started.elapsed() < Duration::from_secs(1)
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                "the connection failed or was lost".into()
            }
            _ => error.to_string(),
        };
        let mut said = vec![0; MAX_COMPLAINT_BYTES];
        let _ = self.complaints.read_at(&mut said, 0);
        match squeeze(String::from_utf8_lossy(&said).trim_end_matches('\0')) {
            said if said.is_empty() => anyhow!(cause),
            said => anyhow!("{cause}: {}", excerpt(&said, 600)),
        }
    }

    fn time_left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            Err(io::ErrorKind::TimedOut.into())
        } else {
            Ok(Some(left))
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.time_left()?)?;
        self.stream.read(buffer)
    }
}

impl Write for Connection {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.time_left()?)?;
        self.stream.write(buffer)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.ssh.kill();
        let _ = self.ssh.wait();
    }
}
