//! The roles that connect, listen and send.

use skillgate_catalogue::programs::{Action, Argument, Role};

use super::run::Run;
use crate::model::names::{is_bare_host, is_url};
use crate::model::{Effect, Kind, Open, ValueSource, place};
use crate::surface::holes::{OPEN, has_hole, is_hole};

impl Run<'_, '_> {
    pub(super) fn address(&mut self, argument: &Argument) {
        let value = argument.value;
        match (argument.role, remote_host(value)) {
            (Role::Url, _) if argument.option.is_none() && !self.is_address(value) => {
                self.out.possible_path(value);
            }
            (Role::Data, _) => self.data(value),
            (Role::Listen, _) => {
                let (host, port) = value.rsplit_once(':').unwrap_or(("", value));
                let interface = self.line.first(Role::Interface);
                self.out.listen(interface.map_or(host, |it| it.value), port);
            }
            (Role::Socket, _) => {
                let socket = place::target(&self.out.absolute(value));
                self.out
                    .emit(Effect::new(Kind::NetEgress, format!("unix:{socket}")));
            }
            (Role::Url, _)
                if argument
                    .option
                    .as_deref()
                    .is_none_or(|it| it.ends_with("url")) =>
            {
                self.request(value);
                match is_url(value) {
                    true => self.out.url(value),
                    false => self.hosts(value),
                }
            }
            _ if is_url(value) => self.out.url(value),
            (Role::Url | Role::Host, _) => self.hosts(value),
            (Role::RemoteSource | Role::RemoteDestination, Some(host)) => self.out.host(host),
            (Role::RemoteSource, None) => self.out.path(Kind::FsRead, value),
            (Role::RemoteDestination, None) => self.out.path(Kind::FsWrite, value),
            (_, Some(host)) if host.contains('@') || is_bare_host(host) => self.out.host(host),
            (Role::Origin, _) if value.starts_with(is_hole) => self.out.url(value),
            _ => self.value(Role::Unknown, "-", value),
        }
    }

    /// The value of an option that the catalogue lacks looks like an operand. A dot tells an address from that.
    fn is_address(&self, word: &str) -> bool {
        let could_be_one = word.contains(['.', ':', OPEN]) || has_hole(word) || word == "localhost";
        let is_only_one = !self.line.operands().any(is_url) && !word.contains(' ');
        self.line.first(Role::Socket).is_none()
            && (word.contains("://") || is_bare_host(word) || could_be_one && is_only_one)
    }

    fn hosts(&mut self, value: &str) {
        let port = self.line.first(Role::Port).map(|port| port.value);
        let is_list = !value.contains('/');
        for host in value.split(|letter| letter == ',' && is_list) {
            match port.filter(|_| is_list) {
                Some(port) => self.out.host(&format!("{host}:{port}")),
                None => self.out.url(host),
            }
        }
    }

    /// `@file`, `name=@file`, `name=<file`, or `name@file`, which an address for mail looks like too.
    fn data(&mut self, value: &str) {
        let field = value.split_once("=@").or(value.split_once("=<"));
        if let Some(file) = value.strip_prefix('@').or(field.map(|(_, file)| file)) {
            self.out
                .path(Kind::FsRead, file.split(';').next().unwrap_or(file));
        } else if let Some((name, file)) = value.split_once('@')
            && name.chars().all(char::is_alphanumeric)
        {
            self.out.possible_path(file);
        }
    }

    /// Having a program must not cover publishing with it. An agent's own calls have rules of their own for that.
    pub(super) fn publishing(&mut self) {
        let names_host = self.line.arguments.iter().any(|it| is_url(it.value));
        if let Some((Action::Publishes, name)) = self.line.action()
            && !names_host
            && !self.out.is_agents_own()
        {
            let open = Open {
                source: ValueSource::Settings(name.to_string()),
                ..Open::named(&name)
            };
            self.out.emit(Effect::open(Kind::NetEgress, open));
        }
    }
}

/// That of `host:path`.
fn remote_host(word: &str) -> Option<&str> {
    let (host, _) = word.split_once(':')?;
    (!host.contains('/')).then_some(host)
}
