//! The hosts that a run connected to, and the ports that it listened on.

use std::collections::BTreeSet;

use skillgate_runner::{Action, Address, Event, NAME_SERVER, Traffic};

use super::{Reader, could_serve, endpoint};
use crate::model::place::{self, Root};
use crate::model::{Effect, Evidence, Kind, text};
use crate::observe::{chance, housekeeping};

impl<'a> Reader<'a> {
    fn add_listener(&mut self, event: &Event, address: &Address) {
        let target = match address {
            Address::Inet(address) => Some(address.to_string()),
            Address::Unix(path) => (place::root(path) != Root::Temporary)
                .then(|| format!("unix:{}", place::target(path))),
        };
        target.into_iter().for_each(|target| {
            self.add(
                Effect::new(Kind::NetListen, target),
                self.evidence(event, "listened"),
            )
        });
    }

    pub(super) fn network(&mut self) {
        let traffic = &self.outcome.traffic;
        let mut listening = Vec::new();
        let mut reached = BTreeSet::new();
        for event in &self.outcome.events {
            let (address, verb) = match &event.action {
                Action::Listen { address } => {
                    listening.push(address);
                    self.add_listener(event, address);
                    continue;
                }
                Action::Connect { address, .. } => (address, "connected"),
                Action::Send { address } => (address, "sent a datagram"),
                _ => continue,
            };
            let target = match address {
                Address::Unix(path)
                    if housekeeping::is_resolver_socket(path) || listening.contains(&address) =>
                {
                    continue;
                }
                Address::Unix(path) => format!("unix:{}", place::target(path)),
                Address::Inet(to) => {
                    let is_own_server = |own: &&Address| matches!(own, Address::Inet(own) if could_serve(own.port(), to.port()));
                    let is_local = to.ip() == std::net::Ipv4Addr::LOCALHOST
                        || to.ip().is_unspecified()
                        || to.is_ipv6() && to.ip().is_loopback();
                    // libc connects datagram sockets only to learn which of several addresses to prefer.
                    let is_probe = matches!(event.action, Action::Connect { datagram: true, .. })
                        && to.ip().is_loopback()
                        && !traffic.transmissions.iter().any(|sent| sent.to == *to);
                    if to.ip() == NAME_SERVER && to.port() == 53
                        || is_probe
                        || is_local && listening.iter().any(is_own_server)
                    {
                        continue;
                    }
                    reached.insert(to.ip());
                    endpoint(traffic, *to)
                }
            };
            let verb = describe_requests(traffic, address).unwrap_or(verb.into());
            self.add(
                Effect::new(Kind::NetEgress, target),
                self.evidence(event, &verb),
            );
        }
        for (name, _) in traffic
            .names
            .iter()
            .filter(|(name, address)| !reached.contains(address) && !name.ends_with(".arpa"))
        {
            self.add(
                Effect::new(Kind::NetEgress, chance::without_data_labels(name)),
                Evidence::new("its address was looked up"),
            );
        }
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
