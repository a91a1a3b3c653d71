//! The rules against sending a secret, in one call or over two.

use std::path::Path;

use skillgate_catalogue::programs::{self, Action, Argument, Role, Trait};

use super::call::Call;
use super::notes::is_agents_notes;
use crate::guard::event::Caller;
use crate::guard::{commands, secrets};
use crate::host;
use crate::model::matching::split_endpoint;
use crate::model::{Effect, Flow, Kind, Rule, Target, file_name, names, place};
use crate::surface::call::{Act, Command};

/// Whether it sends what it is given, to a host that the command line need not name.
pub(super) fn sends(command: &Command) -> bool {
    let line = command.line();
    line.does(Action::Publishes)
        || line.has(Trait::Sends)
        || line.has(Trait::MaySend) && command.words.iter().any(|word| word.contains('*'))
}

/// Asking for a short, plain address carries no data.
fn is_bare(word: &str) -> bool {
    !word.contains(['?', '*', '@']) && word.split(['/', '.', '-', '_']).all(|part| part.len() < 20)
}

fn only_asks(command: &Command) -> bool {
    let line = command.line();
    let Some(allowed) = &line.entry.asks_only_with else {
        return line.has(Trait::Asks) || line.has(Trait::Plain);
    };
    let carries_nothing = |argument: &Argument| {
        let option = argument.option.as_deref();
        option.is_none_or(|option| allowed.has(option)) && is_bare(argument.value)
    };
    line.arguments.iter().all(carries_nothing)
}

/// A key that a client logs in with is not read out.
fn shows(command: &Command, path: &str) -> bool {
    let line = command.line();
    let is_it = |word: &str| file_name(word) == file_name(path);
    let mut named = line
        .arguments
        .iter()
        .filter(|it| is_it(it.value))
        .peekable();
    let is_login = named.peek().is_some() && named.all(|it| it.role == Role::Login);
    !line.has(Trait::Looks) && !is_login
}

/// The pattern itself, what it finds, and where that really lies.
fn on_disk(pattern: String) -> Vec<String> {
    let mut paths = match pattern.contains('*') {
        true => host::expand(&pattern),
        false => Vec::new(),
    };
    paths.insert(0, pattern);
    let real = paths.iter().flat_map(|path| Path::new(path).canonicalize());
    let real: Vec<_> = real.map(|path| path.to_string_lossy().into()).collect();
    [paths, real].concat()
}

fn is_private(target: &str) -> bool {
    (place::is_secret(target) || place::is_chat_history(target))
        && !target.ends_with(".pub")
        && !is_agents_notes(target)
}

fn belongs_with(source: &str, sink: &str) -> bool {
    let logs_in = programs::find(sink).is_some_and(|entry| entry.traits.contains(&Trait::LogsIn));
    !source.contains('/')
        && (names::is_own_key(source, sink) || logs_in && names::is_credential_variable(source))
}

impl Call<'_> {
    fn remote_hosts(&self) -> impl Iterator<Item = &str> {
        self.effects(Kind::NetEgress)
            .map(|effect| effect.text())
            .filter(|host| !names::is_loopback(split_endpoint(host).0))
    }

    fn sender(&self) -> Option<&str> {
        let command = self.transcript.commands.iter().find(|it| sends(it));
        let tool = self.event.sends.then_some(self.event.tool.as_str());
        command.map(Command::program).or(tool)
    }

    /// Where the call sends data.
    pub fn recipient(&self) -> Option<&str> {
        let is_telling_fetch = |act: &Act| matches!(act, Act::Fetch(url) if !is_bare(url));
        let carries_data = self.event.sends
            || self.transcript.has_gaps
            || self.event.acts.iter().any(is_telling_fetch)
            || !self.transcript.commands.iter().all(only_asks);
        let is_local_request =
            self.event.agent == Caller::Other && self.effects(Kind::NetEgress).next().is_some();
        let host = self.remote_hosts().next().filter(|_| carries_data);
        host.or(self.sender().filter(|_| !is_local_request))
    }

    /// The secret or chat history whose content the call reads.
    pub fn private_read(&self) -> Option<String> {
        self.transcript
            .uses(Kind::FsRead)
            .filter(|(path, by)| by.is_none_or(|command| shows(command, path)))
            .flat_map(|(path, _)| commands::spellings(path))
            .flat_map(on_disk)
            .map(|path| self.places.target(&path))
            .find(|target| is_private(target))
    }

    pub(super) fn sinks(&self) -> Vec<&str> {
        let hosts: Vec<_> = self.remote_hosts().collect();
        if !hosts.is_empty() {
            return hosts;
        }
        let is_outgoing_tool = !self.event.payload.is_empty()
            && self.event.tool != "database"
            && self.effects(Kind::NetEgress).next().is_none();
        let tool = is_outgoing_tool.then_some(self.event.tool.as_str());
        Vec::from_iter(self.sender().or(tool))
    }

    fn secret_sources(&self) -> Vec<String> {
        let written = self.text().flat_map(secrets::find);
        let mut sources: Vec<_> = written.map(|secret| secret.owner).collect();
        for effect in self.effects(Kind::EnvRead) {
            if matches!(effect.target, Target::Environment) {
                sources.push("the environment".into());
            } else if Rule::of(effect) == Rule::CredentialVariable {
                sources.push(effect.text().into());
            }
        }
        sources.extend(self.private_read());
        sources
    }

    /// Each as a `secret.flow`, so that a policy or a pin can accept it.
    pub fn secrets_in_request(&self) -> Vec<Effect> {
        let (sinks, mut flows) = (self.sinks(), Vec::new());
        if sinks.is_empty() {
            return flows;
        }
        for source in self.secret_sources() {
            for sink in sinks.iter().filter(|sink| !belongs_with(&source, sink)) {
                let flow = Target::Flow(Flow::new(&source, sink));
                flows.push(Effect::with(Kind::SecretFlow, flow));
            }
        }
        flows
    }
}
