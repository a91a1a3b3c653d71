//! The proxies that the caller's variables name.

use std::net::IpAddr;
use std::{env, io};

use base64::Engine;
use percent_encoding::percent_decode_str;
use skillgate_runner::{Proxy, Scheme};

use crate::model::matching::{is_in_domain, split_endpoint};
use crate::model::names;

/// The lower-case spelling wins, as it does in curl and Python.
fn variable(name: &str) -> Option<String> {
    let spellings = [name.to_owned(), name.to_uppercase()];
    spellings
        .iter()
        .filter_map(|name| env::var(name).ok())
        .find(|value| !value.trim().is_empty())
}

pub fn is_variable(name: &str) -> bool {
    ["http_proxy", "https_proxy", "all_proxy"].contains(&name.to_lowercase().as_str())
}

pub fn address_for(scheme: Scheme) -> Option<String> {
    let own = match scheme {
        Scheme::Http => "http_proxy",
        Scheme::Https => "https_proxy",
    };
    variable(own).or_else(|| variable("all_proxy"))
}

/// No error repeats `address`, which can hold a password.
pub fn parse(address: &str) -> io::Result<Proxy> {
    let (scheme, rest) = address
        .trim()
        .split_once("://")
        .unwrap_or(("http", address.trim()));
    if !scheme.eq_ignore_ascii_case("http") {
        return Err(io::Error::other(
            "only an http:// proxy can be used; name one, or add the host to NO_PROXY",
        ));
    }
    let (user, endpoint) = rest
        .rsplit_once('@')
        .map_or((None, rest), |(user, rest)| (Some(user), rest));
    let (host, port) = split_endpoint(endpoint.trim_end_matches('/'));
    let basic = |user| {
        let user: Vec<_> = percent_decode_str(user).collect();
        format!(
            "Basic {}",
            base64::engine::general_purpose::STANDARD.encode(user)
        )
    };
    Ok(Proxy {
        host: host.trim_matches(['[', ']']).into(),
        port: port
            .map_or(Ok(80), str::parse)
            .map_err(|_| io::Error::other("its port is no number"))?,
        authorization: user.map(basic),
    })
}

/// Whether `NO_PROXY` names the host, or it is this machine, which a proxy would take for itself.
pub fn is_bypassed(host: &str, port: u16) -> bool {
    let names_it = |entry: &str| {
        let (domain, only_port) = split_endpoint(entry);
        entry == "*"
            || is_in_network(host, entry).unwrap_or(false)
            || is_in_domain(host, domain.trim_start_matches(['*', '.']))
                && only_port.is_none_or(|only| only.parse() == Ok(port))
    };
    let exceptions = variable("no_proxy").unwrap_or_default().to_lowercase();
    names::is_loopback(host)
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
        || exceptions
            .split([',', ' '])
            .filter(|entry| !entry.is_empty())
            .any(names_it)
}

fn is_in_network(host: &str, network: &str) -> Option<bool> {
    let bits = |address: &str| address.parse().ok().map(std::net::Ipv4Addr::to_bits);
    let (start, length) = network.split_once('/')?;
    Some((bits(host)? ^ bits(start)?).leading_zeros() >= length.parse().ok()?)
}
