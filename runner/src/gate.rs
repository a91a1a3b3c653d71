//! The questions that a live run asks of its caller.

use std::io;
use std::net::SocketAddr;

use crate::Launch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Http,
    Https,
}

#[derive(Clone)]
pub struct Proxy {
    pub host: String,
    pub port: u16,
    /// The value of `Proxy-Authorization`.
    pub authorization: Option<String>,
}

/// Decides what a live run may start and connect to. `host` is a name as it was looked up, or else an address.
pub trait Gate: Send + Sync {
    /// The command is stopped meanwhile, so this must not wait.
    fn admits(&self, host: &str, port: u16) -> bool;

    /// The real addresses to try for an admitted host.
    fn route(&self, host: &str, port: u16) -> Vec<SocketAddr>;

    /// Whether [`Gate::proxy`] is worth asking, which takes a look at the client's first bytes.
    fn has_proxies(&self) -> bool {
        false
    }

    /// The proxy through which an admitted host is reached.
    fn proxy(&self, _scheme: Scheme, _host: &str, _port: u16) -> io::Result<Option<Proxy>> {
        Ok(None)
    }

    fn proxy_failed(&self, _host: &str, _port: u16, _error: io::Error) {}

    fn starts(&self, _launch: &Launch) -> bool {
        true
    }
}
