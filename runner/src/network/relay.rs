//! Carries a live run's connections to the hosts that its gate admits, without looking into them.
//!
//! Names get made-up addresses, as in a review, and are really looked up only when an admitted one is connected to.
//! So a lookup carries nothing out, and the command never chooses the address.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::BorrowedFd;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use nix::sys::socket::{setsockopt, sockopt};

use super::{NAME_SERVER, Network, Ports, dns, proxy};
use crate::{Gate, Traffic};

const MAX_CONNECTIONS: usize = 256;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long what the command sent last may take to be delivered.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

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
            match connect(&*gate, &inside, &host, port) {
                Some((outside, allowance)) => carry(&inside, &outside, allowance, sending),
                None => reset(&inside),
            }
            drop(open);
        });
    }
}

/// Returns the way out, and how many of the command's bytes may take it.
fn connect(gate: &dyn Gate, inside: &TcpStream, host: &str, port: u16) -> Option<(TcpStream, u64)> {
    let through_proxy = |scheme| {
        let proxy = gate.proxy(scheme, host, port).transpose()?;
        Some(proxy.and_then(|proxy| proxy.open(inside, scheme, host, port)))
    };
    let scheme = gate.has_proxies().then(|| proxy::scheme_of(inside, port));
    if let Some(opened) = scheme.flatten().and_then(through_proxy) {
        return opened
            .map_err(|error| gate.proxy_failed(host, port, error))
            .ok();
    }
    let directly = |address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).ok();
    Some((gate.route(host, port).iter().find_map(directly)?, u64::MAX))
}

fn carry(inside: &TcpStream, outside: &TcpStream, allowance: u64, sending: mpsc::Sender<()>) {
    let one_way = |from: &TcpStream, mut to: &TcpStream, allowance: u64| {
        let _ = to.set_nodelay(true);
        let _ = match io::copy(&mut from.take(allowance), &mut to) {
            // A proxy takes an early end for a client that has left.
            Ok(copied) if copied == allowance => Ok(()),
            Ok(_) => to.shutdown(Shutdown::Write),
            // Ending the read as well wakes the thread of the other direction.
            Err(_) => to.shutdown(Shutdown::Both),
        };
    };
    thread::scope(|scope| {
        if thread::Builder::new()
            .spawn_scoped(scope, || one_way(outside, inside, u64::MAX))
            .is_ok()
        {
            one_way(inside, outside, allowance);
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

    fn gate(&self) -> Option<&dyn Gate> {
        Some(&*self.gate)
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
