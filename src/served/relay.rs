//! Carries lines between our own stdio, a proxy and its server, until one side is done.

use std::io;
use std::os::fd::AsFd;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use nix::poll::PollFlags;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;

use super::link::{GRACE, Inlet, Link, Outlet, wait};
use super::proxy::{Output, Proxy};
use crate::mcp::{Fault, MAX_MESSAGE_BYTES};
use crate::parallel;

struct Relay<'a> {
    proxy: Proxy<'a>,
    server: Link,
    input: Inlet,
    output: Outlet,
    signals: SignalFd,
    tell: &'a (dyn Fn(&str) + Sync),
}

/// Returns the server's exit code. `tell` is given what the user should know. The caller must have no other thread.
pub fn relay<'a>(proxy: Proxy<'a>, server: Link, tell: &'a (dyn Fn(&str) + Sync)) -> Result<u8> {
    let endings = SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]);
    endings.thread_block()?;
    let mut relay = Relay {
        proxy,
        server,
        input: Inlet::new(io::stdin().as_fd().try_clone_to_owned().ok()),
        output: Outlet::new(io::stdout().as_fd().try_clone_to_owned().ok()),
        signals: SignalFd::new(&endings).context("cannot catch signals")?,
        tell,
    };
    // Calls are judged by readers that recurse.
    let result = std::thread::scope(|scope| {
        let worker = parallel::large_stack().spawn_scoped(scope, || relay.run())?;
        let crashed = |_| Err(anyhow!("the proxy crashed; please report this"));
        worker.join().unwrap_or_else(crashed)
    });
    let cause = result.as_ref().err().map(ToString::to_string);
    relay
        .proxy
        .abandon(&cause.unwrap_or("the server was stopped".into()));
    relay.flush()?;
    let code = relay.server.stop();
    result.map(|()| code)
}

impl Relay<'_> {
    fn run(&mut self) -> Result<()> {
        let blame = |fault: Fault| anyhow!("the server {fault}");
        let mut last_moment = None;
        loop {
            self.proxy.expire(Instant::now())?;
            self.deliver();
            if self.server.output.has_ended() && !self.input.has_ended() {
                bail!("the server exited with {}", self.server.stop());
            }
            if self.input.has_ended() && self.proxy.held_bytes() == 0 {
                if self.server.input.backlog() == 0 {
                    self.server.input.close();
                }
                if self.proxy.deadline().is_none() {
                    last_moment.get_or_insert(Instant::now() + GRACE);
                }
            }
            let is_late = last_moment.is_some_and(|it| it <= Instant::now());
            if self.server.output.has_ended() || self.output.is_closed() || is_late {
                return Ok(());
            }
            // A side that does not read slows the other down, as it would without us.
            let may_hear_client =
                self.server.input.backlog() + self.proxy.held_bytes() < MAX_MESSAGE_BYTES;
            let client_has_room = self.output.backlog() < MAX_MESSAGE_BYTES;
            let watched = [
                Some((self.signals.as_fd(), PollFlags::POLLIN)),
                self.server.input.watch(),
                self.output.watch(),
                self.server.output.watch().filter(|_| client_has_room),
                self.input
                    .watch()
                    .filter(|_| may_hear_client && client_has_room),
            ];
            let [is_signalled, to_server, to_client, from_server, from_client] =
                wait(watched, self.proxy.deadline().or(last_moment))?;
            if is_signalled {
                return Ok(());
            }
            if to_server {
                self.server.input.write();
            }
            if to_client {
                self.output.write();
            }
            if from_server {
                for line in self.server.output.read().map_err(blame)? {
                    self.proxy.hear_server(&line).map_err(blame)?;
                }
            }
            if from_client {
                let lines = self.input.read().map_err(|it| anyhow!("the client {it}"))?;
                lines
                    .into_iter()
                    .for_each(|line| self.proxy.hear_client(line));
            }
        }
    }

    fn deliver(&mut self) {
        let Output {
            to_client,
            to_server,
            remarks,
        } = std::mem::take(&mut self.proxy.output);
        self.output.send(&to_client);
        self.server.input.send(&to_server);
        remarks.iter().for_each(|remark| (self.tell)(remark));
    }

    /// Gives the client what is left, for as long as it reads.
    fn flush(&mut self) -> Result<()> {
        self.deliver();
        while self.output.backlog() > 0
            && wait([self.output.watch()], Some(Instant::now() + GRACE))?[0]
        {
            self.output.write();
        }
        Ok(())
    }
}
