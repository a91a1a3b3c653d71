//! A network with no way out: it answers every name and connection inside the sandbox's own namespace.

mod authority;
mod dns;
mod http;
mod namespace;
mod sink;
mod stream;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use serde::{Deserialize, Serialize};

pub(crate) use self::authority::Authority;
pub(crate) use self::namespace::{SPARE_STREAMS, prepare as prepare_namespace};
pub(crate) use self::sink::Sink;

/// The address to put in the sandbox's `resolv.conf`.
pub const NAME_SERVER: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 53);

/// What the sandbox sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    /// Each name that was looked up, as it was spelled, with the address that it was given.
    pub names: BTreeMap<String, IpAddr>,
    pub transmissions: Vec<Transmission>,
}

/// One HTTP request, one stream of anything else, or one datagram.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transmission {
    pub to: SocketAddr,
    /// The method and target of an HTTP request.
    pub request: Option<(String, String)>,
    /// What came before the body: the name given to TLS, the request line and the headers.
    pub head: Vec<u8>,
    /// With TLS and chunking undone.
    pub body: Vec<u8>,
}
