//! Which hosts a confined run reaches, and at which addresses.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use super::Grants;
use super::noted::Noted;

/// Networks that are not the internet, as address and prefix length.
const LOCAL_NETWORKS: [([u8; 4], u32); 10] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([224, 0, 0, 0], 3),
];

/// Loopback, private, link-local and other addresses that lead to this machine or its neighbours.
fn is_local(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_local(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address {
        IpAddr::V4(address) => LOCAL_NETWORKS.iter().any(|(network, length)| {
            (address.to_bits() ^ u32::from_be_bytes(*network)) >> (32 - length) == 0
        }),
        IpAddr::V6(address) => match address.segments() {
            // An IPv4 address in disguise: mapped, behind NAT64, or 6to4.
            [0, 0, 0, 0, 0, 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => embedded(high, low),
            // Only 2000::/3 is given out on the internet.
            [first, ..] => first >> 13 != 1,
        },
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refused {
    Host {
        host: String,
        port: u16,
    },
    /// The host is granted, and it led here.
    Address {
        host: String,
        address: SocketAddr,
    },
}

pub struct Hosts {
    pub grants: Grants,
    pub refused: Noted<Refused>,
}

impl Hosts {
    pub fn new(grants: Grants) -> Self {
        Hosts {
            grants,
            refused: Noted::new(),
        }
    }

    /// Those of `found`, which `host` resolved to, that may be connected to.
    fn usable(&self, host: &str, found: Vec<SocketAddr>) -> Vec<SocketAddr> {
        let is_usable = |address: &SocketAddr| {
            !is_local(address.ip()) || self.grants.names_address(&address.to_string())
        };
        let (usable, local): (Vec<_>, Vec<_>) = found.into_iter().partition(is_usable);
        if let (None, Some(address)) = (usable.first(), local.first()) {
            self.refused.add(Refused::Address {
                host: host.into(),
                address: *address,
            });
        }
        usable
    }

    pub fn admits(&self, host: &str, port: u16) -> bool {
        let is_granted = self.grants.has_host(host, port);
        if !is_granted {
            self.refused.add(Refused::Host {
                host: host.into(),
                port,
            });
        }
        // An address needs no lookup, so it can be refused before the connection is taken.
        is_granted
            && host
                .parse::<Ipv4Addr>()
                .ok()
                .is_none_or(|address| !self.usable(host, vec![(address, port).into()]).is_empty())
    }

    pub fn route(&self, host: &str, port: u16) -> Vec<SocketAddr> {
        self.usable(
            host,
            (host, port)
                .to_socket_addrs()
                .map(Iterator::collect)
                .unwrap_or_default(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_addresses_are_told_from_public_ones_in_any_disguise() {
        let local = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.168.1.1 \
            255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::1";
        let public = "172.15.255.255 172.32.0.1 100.128.0.1 203.0.113.7 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::cb00:7107";
        for (addresses, expected) in [(local, true), (public, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_local(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_name_leads_to_a_local_address_only_if_the_caller_names_that_address() {
        let usable = |surface: &str, allow: &str, host: &str| {
            let added = allow
                .split_whitespace()
                .map(|text| text.parse().unwrap())
                .collect();
            let hosts = Hosts::new(Grants::new(
                "a",
                &[surface.into()],
                added,
                Default::default(),
            ));
            !hosts
                .usable(host, vec!["10.0.0.7:443".parse().unwrap()])
                .is_empty()
        };
        assert!(!usable("net.egress:a.test", "", "a.test"));
        assert!(!usable(
            "net.egress:a.test",
            "net.egress:* net.egress:10.*.*.* net.egress:10.0.0.7:80",
            "a.test"
        ));
        assert!(!usable(
            "net.egress:10.0.0.7",
            "net.egress:a.test",
            "a.test"
        ));
        assert!(usable("net.egress:a.test", "net.egress:10.0.0.7", "a.test"));
        assert!(!usable("net.egress:10.0.0.7:443", "", "10.0.0.7"));
    }
}
