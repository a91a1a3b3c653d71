//! Answers the sandbox's network from inside its own namespace: a sink with no way out, or a relay for live runs.

mod authority;
pub(crate) mod dns;
pub(crate) mod http;
mod namespace;
mod ports;
mod proxy;
mod relay;
mod sink;
mod smtp;
mod stream;

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::BorrowedFd;

pub(crate) use self::authority::Authority;
pub(crate) use self::namespace::prepare as prepare_namespace;
use self::ports::Ports;
pub(crate) use self::relay::Relay;
pub(crate) use self::sink::Sink;
pub(crate) use self::stream::PATIENCE;
use crate::Traffic;
use crate::channel::NetworkNeed;

pub(crate) trait Network {
    fn ports(&mut self) -> &mut Ports;

    /// Only a live run has one.
    fn gate(&self) -> Option<&dyn crate::Gate> {
        None
    }

    fn serves(&self, address: SocketAddr, datagram: bool) -> bool;

    /// When one of these is readable, there is something to pump.
    fn descriptors(&self) -> Vec<BorrowedFd<'_>>;

    fn pump(&mut self);

    /// Returns the traffic, and the reasons why it may be incomplete.
    fn finish(self) -> (Traffic, BTreeSet<String>);

    fn meet(&mut self, need: NetworkNeed) {
        match need {
            NetworkNeed::Serve { address, datagram } if self.serves(address, datagram) => {
                self.ports().open(address, datagram)
            }
            NetworkNeed::Serve { .. } => {}
            NetworkNeed::Release { port } => {
                self.pump();
                self.ports().release(port);
            }
        }
    }
}

/// The address to put in the sandbox's `resolv.conf`.
pub const NAME_SERVER: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 53);
