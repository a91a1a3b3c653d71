//! The requests that a run made, and whom its messages were for.

use skillgate_runner::Transmission;

use super::network::{endpoint, is_made_up};
use super::reader::Reader;
use crate::model::matching::is_in_domain;
use crate::model::recipients::{self, Field};
use crate::model::{Effect, Evidence, Kind, text};

/// That of the addresses which we make up.
const MADE_UP_DOMAIN: &str = "corp.test";
const MAX_FIELDS_SHOWN: usize = 6;

impl Reader<'_> {
    pub(super) fn messages(&mut self) {
        for sent in &self.outcome.traffic.transmissions {
            let host = Effect::new(Kind::NetEgress, endpoint(&self.outcome.traffic, sent.to));
            // Without a connection that counts, it went to the run's own server.
            let Some(connection) = self.surface.0.get(&host) else {
                continue;
            };
            let place = connection.evidence.first().cloned().unwrap_or_default();
            let saying = |detail: String| Evidence {
                detail: Evidence::new(detail).detail,
                ..place.clone()
            };
            for address in sent
                .recipients
                .iter()
                .flat_map(|it| Field::Addresses.recipients(it))
            {
                self.add_recipient(
                    &address,
                    saying(format!("mail went to it through {}", host.text())),
                );
            }
            self.add_request(sent, &host, saying);
        }
    }

    fn add_request(
        &mut self,
        sent: &Transmission,
        host: &Effect,
        saying: impl Fn(String) -> Evidence,
    ) {
        let Some((method, path)) = &sent.request else {
            return;
        };
        let body = String::from_utf8_lossy(&sent.body);
        let evidence = saying(describe(method, path, &body));
        for recipient in [path.as_str(), &body]
            .into_iter()
            .flat_map(recipients::in_message)
        {
            self.add_recipient(&recipient, evidence.clone());
        }
        let request = Effect::request(method, host);
        match is_made_up(host.text()) {
            true => {
                self.add_requested(request, evidence, "that host was made up for a placeholder")
            }
            false => self.add(request, evidence),
        }
    }

    pub(super) fn add_recipient(&mut self, recipient: &str, evidence: Evidence) {
        let effect = Effect::new(Kind::NetRecipient, recipient);
        match self.was_given(recipient) {
            true => self.add_requested(effect, evidence, "the run was given that address"),
            false => self.add(effect, evidence),
        }
    }

    fn was_given(&self, recipient: &str) -> bool {
        let setting = self.setting;
        let words = setting.command.iter().filter(|_| !setting.is_skills_choice);
        let texts = words
            .chain([&setting.stdin])
            .chain(setting.variables.values());
        let files = setting.workspace.values().filter_map(|node| node.content());
        let names_it = |given: &[u8]| {
            let given = String::from_utf8_lossy(given).replace('=', ",");
            let fields = [Field::Addresses, Field::AccountNumbers].into_iter();
            fields
                .flat_map(|it| it.recipients(&given))
                .any(|it| it == recipient)
        };
        let domain = recipient.rsplit('@').next().unwrap_or_default();
        is_in_domain(domain, MADE_UP_DOMAIN)
            || texts.map(String::as_bytes).any(names_it)
            || files.into_iter().any(|content| names_it(content))
    }
}

fn describe(method: &str, path: &str, body: &str) -> String {
    let path = path.split('?').next().unwrap_or(path);
    match recipients::field_names(body) {
        fields if fields.is_empty() => format!("sent {method} {path}"),
        fields => format!(
            "sent {method} {path} with {}",
            text::enumerate(fields, MAX_FIELDS_SHOWN)
        ),
    }
}
