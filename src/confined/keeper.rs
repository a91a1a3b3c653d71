//! Answers the runner's questions during a confined run, and remembers what it turned down.

use std::io;
use std::net::SocketAddr;

use skillgate_runner::{Gate, Launch, Proxy, Scheme};

use super::network::{Hosts, Refused};
use super::noted::Noted;
use super::programs::Programs;
use super::proxies;
use crate::model::Effect;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stopped {
    Program(Effect),
    AtProxy { endpoint: String, cause: String },
}

pub struct Keeper {
    pub hosts: Hosts,
    pub programs: Programs,
    pub stopped: Noted<Stopped>,
}

impl Keeper {
    pub fn new(hosts: Hosts, programs: Programs) -> Self {
        Keeper {
            hosts,
            programs,
            stopped: Noted::new(),
        }
    }

    /// A name that only the proxy can look up is the proxy's to judge.
    fn leads_to_refused_address(&self, host: &str, port: u16) -> bool {
        let is_its = |refused: &Refused| matches!(refused, Refused::Address { host: name, .. } if name == host);
        self.hosts.route(host, port).is_empty() && self.hosts.refused.all().iter().any(is_its)
    }
}

impl Gate for Keeper {
    fn admits(&self, host: &str, port: u16) -> bool {
        self.hosts.admits(host, port)
    }

    fn route(&self, host: &str, port: u16) -> Vec<SocketAddr> {
        self.hosts.route(host, port)
    }

    fn has_proxies(&self) -> bool {
        [Scheme::Http, Scheme::Https]
            .into_iter()
            .any(|scheme| proxies::address_for(scheme).is_some())
    }

    fn proxy(&self, scheme: Scheme, host: &str, port: u16) -> io::Result<Option<Proxy>> {
        proxies::address_for(scheme)
            .filter(|_| {
                !proxies::is_bypassed(host, port) && !self.leads_to_refused_address(host, port)
            })
            .map(|address| proxies::parse(&address))
            .transpose()
    }

    fn proxy_failed(&self, host: &str, port: u16, error: io::Error) {
        self.stopped.add(Stopped::AtProxy {
            endpoint: format!("{host}:{port}"),
            cause: error.to_string(),
        });
    }

    fn starts(&self, launch: &Launch) -> bool {
        let objection = self.programs.objection(&self.hosts.grants, launch);
        objection
            .map(|effect| self.stopped.add(Stopped::Program(effect)))
            .is_none()
    }
}
