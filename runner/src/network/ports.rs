//! The controller's sockets inside the sandbox's network, each bound when the command first asks for its port.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;
use nix::sys::socket::{Backlog, SockaddrIn, bind, listen, setsockopt, sockopt};

use super::namespace::SPARE_STREAMS;

#[derive(Default)]
pub struct Ports {
    spare_streams: Vec<OwnedFd>,
    spare_datagram_sockets: Vec<OwnedFd>,
    pub listeners: Vec<(u16, TcpListener)>,
    pub receivers: Vec<(SocketAddr, UdpSocket)>,
    /// Reasons why something that was sent could not be received.
    pub holes: BTreeSet<String>,
}

impl Ports {
    pub fn supply(&mut self, mut sockets: Vec<OwnedFd>) {
        self.spare_datagram_sockets = sockets.split_off(SPARE_STREAMS.min(sockets.len()));
        self.spare_streams = sockets;
    }

    pub fn open(&mut self, address: SocketAddr, datagram: bool) {
        let SocketAddr::V4(address) = address else {
            return;
        };
        if address.port() == 0
            || !datagram
                && self
                    .listeners
                    .iter()
                    .any(|(port, _)| *port == address.port())
        {
            return;
        }
        let spares = if datagram {
            &mut self.spare_datagram_sockets
        } else {
            &mut self.spare_streams
        };
        let Some(socket) = spares.pop() else {
            self.holes
                .insert("more ports were contacted than the network answers, so not all that was sent is known".into());
            return;
        };
        // One listener serves a port for every address. A datagram's reply must come from the address asked.
        let local = if datagram {
            address
        } else {
            SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, address.port())
        };
        let _ = setsockopt(&socket, sockopt::ReuseAddr, &!datagram);
        match bind(socket.as_raw_fd(), &SockaddrIn::from(local)) {
            Ok(()) if datagram => self.receivers.push((address.into(), socket.into())),
            Ok(()) if listen(&socket, Backlog::MAXCONN).is_ok() => {
                self.listeners.push((address.port(), socket.into()))
            }
            Err(Errno::EADDRINUSE) => spares.push(socket),
            _ => drop(self.holes.insert(format!(
                "what was sent to port {} could not be received",
                address.port()
            ))),
        }
    }

    pub fn release(&mut self, port: u16) {
        self.listeners.retain(|(served, _)| *served != port);
        self.receivers.retain(|(served, _)| served.port() != port);
    }

    pub fn descriptors(&self, accepting: bool) -> impl Iterator<Item = BorrowedFd<'_>> {
        let listeners = self
            .listeners
            .iter()
            .filter(move |_| accepting)
            .map(|(_, listener)| listener.as_fd());
        listeners.chain(self.receivers.iter().map(|(_, receiver)| receiver.as_fd()))
    }
}
