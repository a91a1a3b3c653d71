//! How a command line uses its program and its hosts: its action, its grants, its request and its recipients.

use skillgate_catalogue::programs::{Argument, Role};

use super::run::Run;
use crate::model::names::is_url;
use crate::model::{Kind, command_uses, recipients};

impl Run<'_, '_> {
    pub(super) fn uses(&mut self) {
        for effect in command_uses::of(self.line) {
            // A pin that has the agent's program has always let the agent start it in any way.
            if effect.kind != Kind::AgentGrant || !self.out.is_agents_own() {
                self.out.emit(effect);
            }
        }
        for recipient in command_uses::recipients(self.line) {
            self.out.recipient(&recipient);
        }
        for file in self
            .line
            .values(Role::Data)
            .filter_map(|it| it.strip_prefix('@'))
        {
            if let Some(content) = self.content_of(file) {
                self.message(&content.text);
            }
        }
    }

    pub(super) fn request(&mut self, address: &str) {
        if let Some(method) = self.line.method() {
            self.out.request(method, address);
        }
    }

    pub(super) fn message(&mut self, text: &str) {
        for recipient in recipients::in_message(text) {
            self.out.recipient(&recipient);
        }
    }

    /// An agent starts it later, so it is no part of the agent's own call.
    pub(super) fn server(&mut self, argument: &Argument) {
        if self.out.is_agents_own() {
            return;
        }
        let words = match serde_json::from_str(argument.value) {
            Ok(settings) => words_of_server(&settings),
            Err(_) => argument.words(),
        };
        match words.first().filter(|first| is_url(first)) {
            Some(address) => self.out.url(address),
            None => drop(Run::start(self.out, &without_dashes(&words), None)),
        }
    }
}

/// Its address, or else its command.
fn words_of_server(settings: &serde_json::Value) -> Vec<String> {
    let arguments = settings["args"].as_array().into_iter().flatten();
    let words = [&settings["url"], &settings["command"]].into_iter();
    let words = words.chain(arguments).filter_map(|word| word.as_str());
    words.map(Into::into).collect()
}

/// In `npx -- -y a`, the dashes only keep the option from the agent's own parser.
fn without_dashes(words: &[String]) -> Vec<String> {
    words.iter().filter(|word| *word != "--").cloned().collect()
}
