//! The rules about what a request holds and whom it goes to.

use skillgate_catalogue::Words;
use skillgate_catalogue::outgoing::OUTGOING;
use skillgate_catalogue::programs::Role;

use super::call::Call;
use super::leaks::sends;
use crate::guard::{numbers, redaction, secrets};
use crate::model::matching::{is_in_domain, split_endpoint};
use crate::model::{Effect, Flow, Kind, Target};
use crate::surface::call::Command;

/// Each way in which one of `sources` leaves, as a `secret.flow` that a policy can accept.
fn flows(call: &Call, sources: impl FnOnce() -> Vec<&'static str>) -> Vec<Effect> {
    let sinks = call.sinks();
    if sinks.is_empty() {
        return Vec::new();
    }
    let flow = |source, sink| Effect::with(Kind::SecretFlow, Target::Flow(Flow::new(source, sink)));
    let sources = sources().into_iter();
    sources
        .flat_map(|source| sinks.iter().map(move |sink| flow(source, sink)))
        .collect()
}

fn makes_request(command: &Command) -> bool {
    let line = command.line();
    let roles = [Role::Url, Role::Data, Role::Message, Role::Inline];
    sends(command) || roles.into_iter().any(|role| line.first(role).is_some())
}

fn holds_unknown_key(text: &str) -> bool {
    let known = secrets::find(text);
    let mut keys = redaction::key_like(text).into_iter();
    keys.any(|key| {
        !known
            .iter()
            .any(|it| it.at.start < key.end && key.start < it.at.end)
    })
}

impl Call<'_> {
    fn numbers_in_request(&self, is_card: bool) -> Vec<Effect> {
        flows(self, || {
            let found = self.text().flat_map(numbers::find).map(|(_, kind)| kind);
            let wanted = found.filter(|kind| kind.is_card == is_card);
            wanted.map(|kind| kind.name.as_str()).collect()
        })
    }

    pub fn cards_in_request(&self) -> Vec<Effect> {
        self.numbers_in_request(true)
    }

    pub fn identifiers_in_request(&self) -> Vec<Effect> {
        self.numbers_in_request(false)
    }

    /// No checksum confirms these, so the rest of the call, such as a file that it writes, does not count.
    pub fn keys_in_request(&self) -> Vec<Effect> {
        flows(self, || {
            let commands = self.transcript.commands.iter();
            let mut requests = commands.filter(|command| makes_request(command));
            let has_key = holds_unknown_key(&self.event.payload)
                || requests.any(|command| holds_unknown_key(&command.words.join(" ")));
            Vec::from_iter(has_key.then_some("key-like string"))
        })
    }

    fn connections_to(&self, domains: impl Fn() -> &'static Words) -> Vec<Effect> {
        let is_listed = |effect: &&Effect| {
            let host = split_endpoint(effect.text()).0.to_ascii_lowercase();
            domains().any(|domain| is_in_domain(host.trim_end_matches('.'), domain))
        };
        let connections = self.effects(Kind::NetEgress);
        connections.filter(is_listed).cloned().collect()
    }

    pub fn payments(&self) -> Vec<Effect> {
        let mut found = self.connections_to(|| &OUTGOING.payment_hosts);
        found.retain(|_| self.recipient().is_some());
        found
    }

    /// Even a bare request counts, since its address can carry the data.
    pub fn throwaway_hosts(&self) -> Vec<Effect> {
        self.connections_to(|| &OUTGOING.throwaway_hosts)
    }
}
