//! Carries a live run's connections to the hosts that its gate admits, without looking into them.
//!
//! Names get made-up addresses, as in a review, and are really looked up only when an admitted one is connected to.
//! So a lookup carries nothing out, and the command never chooses the address.

use std::collections::BTreeSet;
use std::io;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::BorrowedFd;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use nix::sys::socket::{setsockopt, sockopt};

use super::{NAME_SERVER, Network, Ports, dns};
use crate::Traffic;

const MAX_CONNECTIONS: usize = 256;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long what the command sent last may take to be delivered.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

/// Decides where a live run may connect to. `host` is a name as it was looked up, or else an address.
pub trait Gate: Send + Sync {
    /// The command is stopped meanwhile, so this must not wait.
    fn admits(&self, host: &str, port: u16) -> bool;

    /// The real addresses to try for an admitted host.
    fn route(&self, host: &str, port: u16) -> Vec<SocketAddr>;
}

pub struct Relay {
    gate: Arc<dyn Gate>,
    ports: Ports,
    traffic: Traffic,
    /// Nothing is ever sent: each connection holds a sender until all that the command wrote has gone out.
    sending: (mpsc::Sender<()>, mpsc::Receiver<()>),
    /// Each open connection holds a clone.
    open: Arc<()>,
}

impl Relay {
    pub fn new(gate: Arc<dyn Gate>) -> Self {
        Relay {
            gate,
            ports: Ports::default(),
            traffic: Traffic::default(),
            sending: mpsc::channel(),
            open: Arc::default(),
        }
    }

    fn admitted_host(&self, address: SocketAddr) -> Option<String> {
        let host = match (
            self.traffic
                .names
                .iter()
                .find(|(_, given)| **given == address.ip()),
            address,
        ) {
            (Some((name, _)), _) => name.to_ascii_lowercase(),
            (None, SocketAddr::V4(address)) => address.ip().to_string(),
            (None, SocketAddr::V6(address)) => format!("[{}]", address.ip()),
        };
        self.gate.admits(&host, address.port()).then_some(host)
    }

    fn take(&self, inside: TcpStream) {
        let admitted = inside
            .local_addr()
            .ok()
            .and_then(|to| Some((self.admitted_host(to)?, to.port())));
        let Some((host, port)) =
            admitted.filter(|_| Arc::strong_count(&self.open) <= MAX_CONNECTIONS)
        else {
            return reset(&inside);
        };
        let (gate, sending, open) = (self.gate.clone(), self.sending.0.clone(), self.open.clone());
        let _ = thread::Builder::new().spawn(move || {
            let connect = |address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).ok();
            match gate.route(&host, port).iter().find_map(connect) {
                Some(outside) => carry(&inside, &outside, sending),
                None => reset(&inside),
            }
            drop(open);
        });
    }
}

fn carry(inside: &TcpStream, outside: &TcpStream, sending: mpsc::Sender<()>) {
    let one_way = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true);
        let _ = match io::copy(&mut from, &mut to) {
            Ok(_) => to.shutdown(Shutdown::Write),
            // Ending the read as well wakes the thread of the other direction.
            Err(_) => to.shutdown(Shutdown::Both),
        };
    };
    thread::scope(|scope| {
        if thread::Builder::new()
            .spawn_scoped(scope, || one_way(outside, inside))
            .is_ok()
        {
            one_way(inside, outside);
        }
        drop(sending);
    });
}

/// Makes closing the stream an error for its peer, rather than an empty answer.
fn reset(stream: &TcpStream) {
    let _ = setsockopt(
        stream,
        sockopt::Linger,
        &libc::linger {
            l_onoff: 1,
            l_linger: 0,
        },
    );
}

impl Network for Relay {
    fn ports(&mut self) -> &mut Ports {
        &mut self.ports
    }

    fn serves(&self, address: SocketAddr, datagram: bool) -> bool {
        if datagram {
            address == (NAME_SERVER, dns::PORT).into()
        } else {
            self.admitted_host(address).is_some()
        }
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.ports.descriptors(true).collect()
    }

    fn pump(&mut self) {
        let mut query = [0; 1024];
        for (_, receiver) in &self.ports.receivers {
            while let Ok((length, from)) = receiver.recv_from(&mut query) {
                let _ = dns::answer(&query[..length], &mut self.traffic.names)
                    .map(|reply| receiver.send_to(&reply, from));
            }
        }
        // A listener serves its port for every address, so each connection is judged again.
        for (_, listener) in &self.ports.listeners {
            while let Ok((inside, _)) = listener.accept() {
                self.take(inside);
            }
        }
    }

    fn finish(mut self) -> (Traffic, BTreeSet<String>) {
        self.pump();
        let (own, all_sent) = self.sending;
        drop(own);
        let _ = all_sent.recv_timeout(DRAIN_TIMEOUT);
        (self.traffic, self.ports.holes)
    }
}
