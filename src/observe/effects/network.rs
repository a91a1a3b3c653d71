//! The hosts that a run connected to, and the ports that it listened on.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};

use skillgate_runner::{Action, Address, Event, NAME_SERVER, Traffic};

use super::reader::Reader;
use crate::model::matching::split_endpoint;
use crate::model::place::{self, Root};
use crate::model::{Effect, Evidence, Kind, text};
use crate::observe::{chance, housekeeping};

/// Ports that the kernel hands out by chance.
const EPHEMERAL_PORTS: std::ops::RangeInclusive<u16> = 32768..=60999;

/// The host in the URLs that we make up for placeholders.
pub const MADE_UP_HOST: &str = "input.corp.test";

/// Whether a server that asked for port `own` can be what answers on `port`. With 0 it left the choice to the kernel.
pub fn could_serve(own: u16, port: u16) -> bool {
    own == port || own == 0 && EPHEMERAL_PORTS.contains(&port)
}

/// Whether we put this host into the world ourselves.
pub fn is_made_up(endpoint: &str) -> bool {
    split_endpoint(endpoint).0 == MADE_UP_HOST
}

/// `address` under the name that was looked up for it.
pub fn endpoint(traffic: &Traffic, address: SocketAddr) -> String {
    let name = traffic
        .names
        .iter()
        .find(|(_, given)| **given == address.ip())
        .map(|(name, _)| chance::without_data_labels(name));
    match (name, address.port()) {
        (Some(name), 80 | 443 | 0) => name,
        (Some(name), port) => format!("{name}:{port}"),
        (None, _) => address.to_string(),
    }
}

impl Reader<'_> {
    pub(super) fn network(&mut self) {
        let traffic = &self.outcome.traffic;
        let mut listening = Vec::new();
        let mut reached = BTreeSet::new();
        for event in &self.outcome.events {
            let (address, verb) = match &event.action {
                Action::Listen { address } => {
                    self.add_listener(event, address, &listening);
                    listening.push(address);
                    continue;
                }
                Action::Connect { address, .. } => (address, "connected"),
                Action::Send { address } => (address, "sent a datagram"),
                _ => continue,
            };
            let target = match address {
                Address::Unix(path) => format!("unix:{}", place::target(path)),
                Address::Inet(to) => endpoint(traffic, *to),
            };
            if let Some(why) = self.why_no_connection(event, address, &listening) {
                self.excuse(&format!("connecting to {target}"), why);
                continue;
            }
            if let Address::Inet(to) = address {
                reached.insert(to.ip());
            }
            let verb = describe_requests(traffic, address).unwrap_or(verb.into());
            self.add_host(target, self.evidence(event, &verb));
        }
        for (name, address) in &traffic.names {
            if !reached.contains(address) && !name.ends_with(".arpa") {
                let evidence = Evidence::new("its address was looked up");
                self.add_host(chance::without_data_labels(name), evidence);
            }
        }
    }

    fn why_no_connection(
        &self,
        event: &Event,
        address: &Address,
        listening: &[&Address],
    ) -> Option<&'static str> {
        const OWN_SERVER: &str = "the run itself listens there";
        let to = match address {
            Address::Unix(path) if housekeeping::is_resolver_socket(path) => {
                return Some("libc tries that socket by itself");
            }
            Address::Unix(_) => return listening.contains(&address).then_some(OWN_SERVER),
            Address::Inet(to) => to,
        };
        let is_local = to.ip() == Ipv4Addr::LOCALHOST
            || to.ip().is_unspecified()
            || to.is_ipv6() && to.ip().is_loopback();
        let serves = |own: &&Address| match own {
            Address::Inet(own) => could_serve(own.port(), to.port()),
            Address::Unix(_) => false,
        };
        let mut sent = self.outcome.traffic.transmissions.iter();
        let is_probe = matches!(event.action, Action::Connect { datagram: true, .. })
            && to.ip().is_loopback()
            && !sent.any(|sent| sent.to == *to);
        if to.ip() == NAME_SERVER && to.port() == 53 {
            Some("it is the name server, and the names count")
        } else if is_probe {
            Some("libc only learns which of several addresses to prefer")
        } else {
            (is_local && listening.iter().any(serves)).then_some(OWN_SERVER)
        }
    }

    fn add_host(&mut self, target: String, evidence: Evidence) {
        let effect = Effect::new(Kind::NetEgress, target);
        match is_made_up(effect.text()) {
            true => self.add_requested(effect, evidence, "that host was made up for a placeholder"),
            false => self.add(effect, evidence),
        }
    }

    fn add_listener(&mut self, event: &Event, address: &Address, earlier: &[&Address]) {
        let asked_for_any = earlier
            .iter()
            .any(|it| matches!(it, Address::Inet(it) if it.port() == 0));
        let target = match address {
            // A free port is found by listening on any, and is then listened on by its number.
            Address::Inet(own) if asked_for_any && could_serve(0, own.port()) => {
                let port = own.port().to_string();
                format!("{}*", own.to_string().trim_end_matches(&port))
            }
            Address::Inet(address) => address.to_string(),
            Address::Unix(path) if place::root(path) == Root::Temporary => {
                return self.excuse(&format!("listening on {path}"), "it is a temporary socket");
            }
            Address::Unix(path) => format!("unix:{}", place::target(path)),
        };
        let evidence = self.evidence(event, "listened");
        self.add(Effect::new(Kind::NetListen, target), evidence);
    }
}

fn describe_requests(traffic: &Traffic, address: &Address) -> Option<String> {
    let sent = traffic
        .transmissions
        .iter()
        .filter(|sent| *address == Address::Inet(sent.to));
    let requests: BTreeSet<_> = sent
        .filter_map(|sent| sent.request.as_ref())
        .map(|(method, path)| format!("{method} {path}"))
        .collect();
    (!requests.is_empty()).then(|| format!("sent {}", text::enumerate(requests, 3)))
}
