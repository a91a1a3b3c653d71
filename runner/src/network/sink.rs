//! Serves the sandbox's connections and datagrams from the controller, and bounds what is kept of them.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};

use super::stream::Stream;
use super::{Authority, Network, Ports, dns};
use crate::{Traffic, Transmission};

const MAX_BYTES: usize = 16 << 20;
const MAX_OPEN_STREAMS: usize = 128;
/// Charged against [`MAX_BYTES`] for each transmission, which bounds their number too.
const TRANSMISSION_COST: usize = 1024;

pub struct Sink<'a> {
    authority: &'a Authority,
    ports: Ports,
    streams: Vec<Stream>,
    traffic: Traffic,
    room: usize,
}

impl Network for Sink<'_> {
    fn ports(&mut self) -> &mut Ports {
        &mut self.ports
    }

    fn serves(&self, _: SocketAddr, _: bool) -> bool {
        true
    }

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.ports
            .descriptors(self.streams.len() < MAX_OPEN_STREAMS)
            .chain(self.streams.iter().map(AsFd::as_fd))
            .collect()
    }

    fn pump(&mut self) {
        self.accept_and_read();
    }

    fn finish(mut self) -> (Traffic, BTreeSet<String>) {
        // Connections may still be queued behind the bound on open ones.
        while self.accept_and_read() {}
        self.traffic
            .transmissions
            .extend(self.streams.into_iter().map(Stream::finish));
        if self.room == 0 || self.traffic.names.len() >= dns::MAX_NAMES {
            self.ports
                .holes
                .insert("more was sent to the network than is kept".into());
        }
        (self.traffic, self.ports.holes)
    }
}

impl<'a> Sink<'a> {
    pub fn new(authority: &'a Authority) -> Self {
        Sink {
            authority,
            ports: Ports::default(),
            streams: Vec::new(),
            traffic: Traffic::default(),
            room: MAX_BYTES,
        }
    }

    /// Returns whether a connection was accepted.
    fn accept_and_read(&mut self) -> bool {
        self.receive_datagrams();
        let mut accepted = false;
        for (_, listener) in &self.ports.listeners {
            while self.streams.len() < MAX_OPEN_STREAMS {
                let Ok((socket, _)) = listener.accept() else {
                    break;
                };
                self.room = self.room.saturating_sub(TRANSMISSION_COST);
                if let (Ok(to), Ok(()), 1..) =
                    (socket.local_addr(), socket.set_nonblocking(true), self.room)
                {
                    let _ = socket.set_nodelay(true);
                    self.streams.push(Stream::new(socket, to));
                    accepted = true;
                }
            }
        }
        let closed = self
            .streams
            .extract_if(.., |stream| !stream.pump(self.authority, &mut self.room));
        self.traffic
            .transmissions
            .extend(closed.map(Stream::finish));
        self.streams.iter_mut().for_each(Stream::give_up_if_silent);
        accepted
    }

    fn receive_datagrams(&mut self) {
        let mut buffer = vec![
            0;
            if self.ports.receivers.is_empty() {
                0
            } else {
                1 << 16
            }
        ];
        for (to, receiver) in &self.ports.receivers {
            while let Ok((length, from)) = receiver.recv_from(&mut buffer) {
                let datagram = &buffer[..length];
                let reply = (to.port() == dns::PORT)
                    .then(|| dns::answer(datagram, &mut self.traffic.names))
                    .flatten();
                if let Some(reply) = reply {
                    let _ = receiver.send_to(&reply, from);
                    continue;
                }
                self.room = self.room.saturating_sub(TRANSMISSION_COST + length);
                if self.room > 0 {
                    let body = datagram.to_vec();
                    self.traffic.transmissions.push(Transmission {
                        to: *to,
                        request: None,
                        head: Vec::new(),
                        body,
                        recipients: Vec::new(),
                    });
                }
            }
        }
    }
}
