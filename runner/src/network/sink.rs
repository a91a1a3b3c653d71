//! Serves the sandbox's connections and datagrams from the controller, and bounds what is kept of them.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{Backlog, SockaddrIn, bind, listen, setsockopt, sockopt};

use super::stream::{PATIENCE, Stream};
use super::{Authority, Traffic, Transmission, dns};
use crate::channel::NetworkNeed;

const MAX_BYTES: usize = 16 << 20;
const MAX_OPEN_STREAMS: usize = 128;
/// Charged against [`MAX_BYTES`] for each transmission, which bounds their number too.
const TRANSMISSION_COST: usize = 1024;
const DNS_PORT: u16 = 53;

pub struct Sink<'a> {
    authority: &'a Authority,
    spare_streams: Vec<OwnedFd>,
    spare_datagram_sockets: Vec<OwnedFd>,
    listeners: Vec<(u16, TcpListener)>,
    receivers: Vec<(SocketAddr, UdpSocket)>,
    streams: Vec<Stream>,
    traffic: Traffic,
    room: usize,
    holes: BTreeSet<String>,
}

impl<'a> Sink<'a> {
    pub fn new(authority: &'a Authority) -> Self {
        Sink {
            authority,
            spare_streams: Vec::new(),
            spare_datagram_sockets: Vec::new(),
            listeners: Vec::new(),
            receivers: Vec::new(),
            streams: Vec::new(),
            traffic: Traffic::default(),
            room: MAX_BYTES,
            holes: BTreeSet::new(),
        }
    }

    pub fn supply(&mut self, mut sockets: Vec<OwnedFd>, streams: usize) {
        self.spare_datagram_sockets = sockets.split_off(streams.min(sockets.len()));
        self.spare_streams = sockets;
    }

    pub fn meet(&mut self, need: NetworkNeed) {
        match need {
            NetworkNeed::Serve { address: SocketAddr::V4(address), datagram } if address.port() != 0 => {
                self.open(address, datagram);
            }
            NetworkNeed::Serve { .. } => {}
            NetworkNeed::Release { port } => {
                self.pump();
                self.listeners.retain(|(served, _)| *served != port);
                self.receivers.retain(|(served, _)| served.port() != port);
            }
        }
    }

    fn open(&mut self, address: SocketAddrV4, datagram: bool) {
        if !datagram && self.listeners.iter().any(|(port, _)| *port == address.port()) {
            return;
        }
        let spares = if datagram { &mut self.spare_datagram_sockets } else { &mut self.spare_streams };
        let Some(socket) = spares.pop() else {
            self.holes
                .insert("more ports were contacted than the network answers, so not all that was sent is known".into());
            return;
        };
        // One listener serves a port for every address. A datagram's reply must come from the address asked.
        let local = if datagram { address } else { SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, address.port()) };
        let _ = setsockopt(&socket, sockopt::ReuseAddr, &!datagram);
        match bind(socket.as_raw_fd(), &SockaddrIn::from(local)) {
            Ok(()) if datagram => self.receivers.push((address.into(), socket.into())),
            Ok(()) if listen(&socket, Backlog::MAXCONN).is_ok() => self.listeners.push((address.port(), socket.into())),
            Err(Errno::EADDRINUSE) => spares.push(socket),
            _ => drop(self.holes.insert(format!("what was sent to port {} could not be received", address.port()))),
        }
    }

    pub fn serve_until_readable(&mut self, channel: BorrowedFd) -> io::Result<()> {
        loop {
            let accepting = if self.streams.len() < MAX_OPEN_STREAMS { &self.listeners[..] } else { &[] };
            let mut watched: Vec<_> = std::iter::once(channel)
                .chain(accepting.iter().map(|(_, listener)| listener.as_fd()))
                .chain(self.receivers.iter().map(|(_, receiver)| receiver.as_fd()))
                .chain(self.streams.iter().map(AsFd::as_fd))
                .map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN))
                .collect();
            match poll(&mut watched, PollTimeout::try_from(PATIENCE / 4).map_err(io::Error::other)?) {
                Ok(_) | Err(Errno::EINTR) => {}
                Err(errno) => return Err(errno.into()),
            }
            if watched[0].any() != Some(false) {
                return Ok(());
            }
            self.pump();
        }
    }

    /// Returns the traffic, and the reasons why it may be incomplete.
    pub fn finish(mut self) -> (Traffic, BTreeSet<String>) {
        // Connections may still be queued behind the bound on open ones.
        while self.pump() {}
        self.traffic.transmissions.extend(self.streams.into_iter().map(Stream::finish));
        if self.room == 0 || self.traffic.names.len() >= dns::MAX_NAMES {
            self.holes.insert("more was sent to the network than is kept".into());
        }
        (self.traffic, self.holes)
    }

    /// Returns whether a connection was accepted.
    fn pump(&mut self) -> bool {
        self.receive_datagrams();
        let mut accepted = false;
        for (_, listener) in &self.listeners {
            while self.streams.len() < MAX_OPEN_STREAMS {
                let Ok((socket, _)) = listener.accept() else { break };
                self.room = self.room.saturating_sub(TRANSMISSION_COST);
                if let (Ok(to), Ok(()), 1..) = (socket.local_addr(), socket.set_nonblocking(true), self.room) {
                    let _ = socket.set_nodelay(true);
                    self.streams.push(Stream::new(socket, to));
                    accepted = true;
                }
            }
        }
        let closed = self.streams.extract_if(.., |stream| !stream.pump(self.authority, &mut self.room));
        self.traffic.transmissions.extend(closed.map(Stream::finish));
        self.streams.iter_mut().for_each(Stream::give_up_if_silent);
        accepted
    }

    fn receive_datagrams(&mut self) {
        let mut buffer = vec![0; if self.receivers.is_empty() { 0 } else { 1 << 16 }];
        for (to, receiver) in &self.receivers {
            while let Ok((length, from)) = receiver.recv_from(&mut buffer) {
                let datagram = &buffer[..length];
                let reply = (to.port() == DNS_PORT).then(|| dns::answer(datagram, &mut self.traffic.names)).flatten();
                if let Some(reply) = reply {
                    let _ = receiver.send_to(&reply, from);
                    continue;
                }
                self.room = self.room.saturating_sub(TRANSMISSION_COST + length);
                if self.room > 0 {
                    let body = datagram.to_vec();
                    self.traffic.transmissions.push(Transmission { to: *to, request: None, head: Vec::new(), body });
                }
            }
        }
    }
}
