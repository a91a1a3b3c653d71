//! What a sandbox sent to its network.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};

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
    /// Those on the envelopes of mail.
    pub recipients: Vec<String>,
}
