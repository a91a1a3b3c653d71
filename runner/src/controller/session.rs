//! One supervisor, from its start to its outcome.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::signals::Forwarder;
use crate::channel::{Channel, Job, Progress};
use crate::error::{During, Result, Step};
use crate::network::{Network, PATIENCE};
use crate::{Outcome, cgroup};

/// Given this as its only argument, the binary must call [`crate::supervisor_main`] before it starts a thread.
pub const SUPERVISOR_ARGUMENT: &str = "__supervise";
const LOST: &str = "it ended without a result";

/// What the controller learns of a sandbox while it runs.
#[derive(Default)]
pub struct Running {
    pub scratch: OnceLock<OwnedFd>,
    /// Set for good once the command has started, or the run has ended without that.
    pub command: OnceLock<Option<Pid>>,
}

/// Dropping it waits for the supervisor, and removes what a killed one left.
pub struct Session {
    channel: Channel,
    supervisor: Child,
    cgroup: Option<cgroup::Parent>,
    pub sandbox: Running,
}

impl Session {
    /// Also returns the pipes of stdout and stderr, if `output` makes any.
    pub fn start(
        binary: &Path,
        job: Job,
        stdin: Option<OwnedFd>,
        output: fn() -> Stdio,
    ) -> Result<(Self, [Option<OwnedFd>; 2])> {
        let (channel, far) = Channel::pair().during(Step::Supervisor, "a socket pair")?;
        let mut supervisor = Command::new(binary)
            .arg(SUPERVISOR_ARGUMENT)
            .env_clear()
            .stdin(OwnedFd::from(far))
            .stdout(output())
            .stderr(output())
            .spawn()
            .during(Step::Supervisor, binary.display())?;
        let pipes = [
            supervisor.stdout.take().map(Into::into),
            supervisor.stderr.take().map(Into::into),
        ];
        let session = Session {
            channel,
            supervisor,
            cgroup: job.cgroup.clone(),
            sandbox: Running::default(),
        };
        session
            .channel
            .send_with(&job, stdin.as_slice())
            .during(Step::Supervisor, LOST)
            .inspect_err(|_| session.end())?;
        Ok((session, pipes))
    }

    pub fn follow(&self, network: impl Network, signals: Option<&Forwarder>) -> Result<Outcome> {
        let result = self.serve(network, signals).inspect_err(|_| self.end());
        let _ = self.sandbox.command.set(None);
        result
    }

    fn end(&self) {
        let _ = kill(Pid::from_raw(self.supervisor.id() as i32), Signal::SIGTERM);
    }

    fn serve(&self, mut network: impl Network, signals: Option<&Forwarder>) -> Result<Outcome> {
        loop {
            self.wait_for_message(&mut network, signals)?;
            match self.channel.receive().during(Step::Supervisor, LOST)? {
                (Progress::Ready, descriptors) => {
                    let mut descriptors = descriptors.into_iter();
                    let _ = descriptors
                        .next()
                        .map(|scratch| self.sandbox.scratch.set(scratch));
                    network.ports().supply(descriptors.collect());
                }
                (Progress::Started(pid), _) => {
                    _ = self.sandbox.command.set(Some(Pid::from_raw(pid)))
                }
                (Progress::Network(need), _) => {
                    network.meet(need);
                    self.channel.send(&()).during(Step::Supervisor, LOST)?;
                }
                (Progress::Launching(launch), _) => {
                    let may_start = network.gate().is_none_or(|gate| gate.starts(&launch));
                    self.channel
                        .send(&may_start)
                        .during(Step::Supervisor, LOST)?;
                }
                (Progress::Finished(outcome), _) => {
                    let mut outcome = *outcome?;
                    let (traffic, holes) = network.finish();
                    outcome.holes.extend(holes);
                    return Ok(Outcome { traffic, ..outcome });
                }
            }
        }
    }

    fn wait_for_message(
        &self,
        network: &mut impl Network,
        signals: Option<&Forwarder>,
    ) -> Result<()> {
        // Signals stay pending until there is a command to give them to.
        let forwarding = signals.zip(self.sandbox.command.get().copied().flatten());
        let timeout = PollTimeout::try_from(PATIENCE / 4).during(Step::Network, "serving")?;
        loop {
            let mut watched: Vec<_> = std::iter::once(self.channel.as_fd())
                .chain(forwarding.map(|(signals, _)| signals.as_fd()))
                .chain(network.descriptors())
                .map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN))
                .collect();
            match poll(&mut watched, timeout) {
                Ok(_) | Err(Errno::EINTR) => {}
                failure => return failure.map(drop).during(Step::Network, "serving"),
            }
            if watched[0].any() != Some(false) {
                return Ok(());
            }
            forwarding
                .into_iter()
                .for_each(|(signals, command)| signals.forward(command));
            network.pump();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let clean_exit = self.supervisor.wait().is_ok_and(|status| status.success());
        if let Some(parent) = self.cgroup.as_ref().filter(|_| !clean_exit) {
            parent.remove_abandoned(Some(self.supervisor.id()));
        }
    }
}
