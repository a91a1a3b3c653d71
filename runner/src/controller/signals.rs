//! Passes the caller's signals on to a live command, which has a session of its own.

use std::os::fd::{AsFd, BorrowedFd};

use nix::sys::signal::{SigSet, Signal, kill, killpg, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

const FORWARDED: [Signal; 8] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGWINCH,
    Signal::SIGTSTP,
];

pub struct Forwarder(SignalFd);

impl Forwarder {
    /// A signal that the caller ignores, as under `nohup`, stays ignored.
    pub fn new() -> nix::Result<Self> {
        let ignored = procfs::process::Process::myself()
            .and_then(|own| own.stat())
            .map_or(0, |stat| stat.sigignore);
        let caught: SigSet = FORWARDED
            .into_iter()
            .filter(|signal| ignored >> (*signal as u32 - 1) & 1 == 0)
            .collect();
        caught.thread_block()?;
        SignalFd::with_flags(&caught, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK).map(Forwarder)
    }

    pub fn forward(&self, command: Pid) {
        while let Ok(Some(received)) = self.0.read_signal() {
            let _ = match Signal::try_from(received.ssi_signo as i32) {
                // A process group with no parent in its session ignores SIGTSTP.
                Ok(Signal::SIGTSTP) => killpg(command, Signal::SIGSTOP)
                    .and_then(|()| raise(Signal::SIGSTOP))
                    .and_then(|()| killpg(command, Signal::SIGCONT)),
                // A terminal signals the whole job.
                Ok(signal) if received.ssi_code == libc::SI_KERNEL => killpg(command, signal),
                signal => signal.and_then(|signal| kill(command, signal)),
            };
        }
    }
}

impl AsFd for Forwarder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
