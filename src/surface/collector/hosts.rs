//! Turns the addresses that the readers find into effects.

use super::state::Collector;
use crate::model::matching::split_endpoint;
use crate::model::names::{is_sample_host, is_url, names_bucket};
use crate::model::{Effect, Kind, Open, Target, recipients};
use crate::surface::holes::{self, has_hole, is_hole, starred};

impl<'a> Collector<'a> {
    /// `address` is known to be fetched, with or without a scheme.
    pub fn url(&mut self, address: &str) {
        let address = address.trim();
        match address
            .split_once("://")
            .filter(|(scheme, _)| !scheme.contains('/'))
        {
            Some(("file", path)) => self.path(Kind::FsRead, path),
            Some((scheme, rest)) if names_bucket(scheme, rest) => {
                self.connection(rest)
                    .into_iter()
                    .for_each(|it| self.emit(it));
            }
            Some((_, rest)) => self.host(rest),
            None if address.is_empty()
                || address.starts_with(['/', '.', '#', '?'])
                || address.starts_with("data:") => {}
            None => self.host(address),
        }
    }

    /// `authority` may have a user before it and a path after it.
    pub fn host(&mut self, authority: &str) {
        match self.connection(authority) {
            Some(connection) if self.is_sample(&connection) => self.mention(connection),
            Some(connection) => self.emit(connection),
            None => {}
        }
    }

    /// The connection to `address` is an effect of its own, which this does not record.
    pub fn request(&mut self, method: &str, address: &str) {
        let authority = match address.trim().split_once("://") {
            Some((scheme, rest)) if scheme.starts_with("http") || has_hole(scheme) => rest,
            Some((scheme, _)) if !scheme.contains('/') => return,
            _ => address.trim(),
        };
        if let Some(connection) = self.connection(authority).filter(|it| !self.is_sample(it)) {
            self.emit(Effect::request(method, &connection));
        }
    }

    pub fn recipient(&mut self, recipient: &str) {
        match self.in_documentation() && recipients::is_placeholder(recipient) {
            true => self.excuse(recipient, "it stands for any recipient"),
            false => self.emit(Effect::new(Kind::NetRecipient, recipient)),
        }
    }

    fn is_sample(&self, connection: &Effect) -> bool {
        self.in_documentation() && !connection.is_open() && is_sample_host(connection.text())
    }

    fn connection(&self, authority: &str) -> Option<Effect> {
        let authority = self.with_placeholders_as_holes(authority);
        let target = match endpoint(&authority) {
            // Anyone can have a name under a domain such as `github.io`.
            Ok(text) if text.contains('*') && has_hole(&authority) => {
                let host = authority.split('/').next().unwrap_or_default();
                let open = Open {
                    tag: String::new(),
                    ..holes::identity(host)
                };
                Target::PartlyOpen { text, open }
            }
            Ok(text) => Target::Host(text),
            Err(open) => Target::Open(holes::identity(&open?)),
        };
        Some(Effect::with(Kind::NetEgress, target))
    }

    /// An address in a child's variable is like one in its arguments. Indexes are for `packages` to name.
    pub fn handed_on(&mut self, variable: &str, value: &str) {
        let is_index = ["index", "registry", "find_links"]
            .iter()
            .any(|word| variable.to_lowercase().contains(word));
        if is_url(value) && !is_index && !self.in_documentation() && !self.is_agents_own() {
            self.url(value);
        }
    }

    pub fn mention_url(&mut self, address: &str) {
        if let Some(Ok(target)) = address
            .split_once("://")
            .filter(|_| is_url(address))
            .map(|(_, rest)| endpoint(rest))
        {
            self.mention(Effect::new(Kind::NetEgress, target));
        }
    }

    pub fn listen(&mut self, host: &str, port: &str) {
        let host = if host.is_empty() { "0.0.0.0" } else { host };
        self.emit(match port.parse::<u16>() {
            Ok(port) => Effect::new(Kind::NetListen, format!("{}:{port}", starred(host))),
            Err(_) => Effect::open(Kind::NetListen, holes::identity(port)),
        });
    }
}

/// `host` or `host:port`. The error holds the authority if it is left open, and nothing if it is no host at all.
pub fn endpoint(authority: &str) -> Result<String, Option<String>> {
    let authority = authority
        .split(['/', '?', '#', '\\'])
        .next()
        .unwrap_or_default();
    let (host, port) = split_endpoint(authority.rsplit('@').next().unwrap_or_default());
    let literal = host.trim_end_matches(is_hole);
    // A hole right after a whole name is the path.
    let is_whole = literal
        .rsplit_once('.')
        .is_some_and(|(_, last)| last.len() > 1 && !has_hole(last))
        || literal == "localhost";
    let host = if is_whole { literal } else { host };
    let fixed_labels = host
        .rsplit('.')
        .take_while(|label| !has_hole(label))
        .count();
    if has_hole(host) && fixed_labels < 2 {
        return Err(Some(host.into()));
    }
    let host = starred(host).trim_end_matches('.').to_lowercase();
    if host.is_empty()
        || !host
            .chars()
            .all(|character| character.is_alphanumeric() || ".-_*[]:".contains(character))
    {
        return Err(None);
    }
    let host = if host.contains(':') {
        host
    } else {
        host.trim_matches(['[', ']']).to_owned()
    };
    let is_address = host.parse::<std::net::Ipv4Addr>().is_ok();
    Ok(
        match port.and_then(|port| port.trim_end_matches(is_hole).parse::<u16>().ok()) {
            Some(port) if is_address || !matches!(port, 80 | 443) => format!("{host}:{port}"),
            _ => host,
        },
    )
}
