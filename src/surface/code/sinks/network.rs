//! Records the addresses that a call connects to or listens on.

use skillgate_catalogue::libraries::Role;

use crate::model::names::{is_loopback, is_url};
use crate::model::{Effect, Kind, place};
use crate::surface::code::arguments::Invocation;
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::Value;
use crate::surface::holes::{is_hole, starred};

impl Evaluator<'_, '_> {
    pub fn fetch(&mut self, call: Invocation, urls: &Value) {
        let is_open =
            |options: &Value| matches!(options, Value::Object(options) if options.is_open.get());
        if urls.is_nothing()
            && call
                .each(Role::Url)
                .iter()
                .flat_map(Value::alternatives)
                .any(is_open)
        {
            return self.fetch(call, &Value::unknown("options"));
        }
        for url in urls.texts() {
            if url.contains(['.', ':']) || url.starts_with(is_hole) {
                self.out.url(&url);
            } else {
                self.out.excuse(
                    &starred(&url),
                    "it is a path on a host that was named earlier",
                );
            }
        }
    }

    pub fn fetch_if_url(&mut self, words: &Value) {
        for word in words.texts().iter().filter(|word| is_url(word)) {
            self.out.url(word);
        }
    }

    pub fn fetch_or_read(&mut self, sources: &Value) {
        for source in sources.texts() {
            match source.contains("://") && !source.contains(char::is_whitespace) {
                true => self.out.url(&source),
                false => self.paths(Kind::FsRead, &Value::text(source)),
            }
        }
    }

    pub fn connect(&mut self, hosts: &Value, port: &Value) {
        // Node takes the path of a socket in place of a port.
        if let Some(path) = port.texts().iter().find(|port| port.starts_with('/')) {
            return self.connect_to_socket(path);
        }
        let port = port.literal().filter(|port| port.parse::<u16>().is_ok());
        let port = port.map_or(String::new(), |port| format!(":{port}"));
        for host in hosts.texts() {
            match host.split_once("://") {
                Some(("unix" | "file", path)) => self.connect_to_socket(path),
                Some(("sqlite", path)) => {
                    self.open_database(&Value::text(path.strip_prefix('/').unwrap_or(path)))
                }
                Some(_) => self.out.url(&host),
                None if host.starts_with('/') => self.connect_to_socket(&host),
                None => self.out.host(&format!("{host}{port}")),
            }
        }
    }

    fn connect_to_socket(&mut self, path: &str) {
        let target = format!("unix:{}", place::target(&starred(path)));
        self.out.emit(Effect::new(Kind::NetEgress, target));
    }

    pub fn connect_if_host(&mut self, words: &Value) {
        for word in words.texts() {
            let host = word.split(['/', ':']).next().unwrap_or_default();
            let is_name =
                host.contains('.') && !host.contains(char::is_whitespace) && !host.starts_with('.');
            // A server is told where to listen by the same keywords.
            if is_url(&word) || is_name && !is_loopback(host) && host != "0.0.0.0" {
                self.out.url(&word);
            }
        }
    }

    pub fn listen(&mut self, hosts: &Value, ports: &Value) {
        let host = hosts.texts().pop().unwrap_or_default();
        for port in ports.clone().or(|| Value::unknown("port")).texts() {
            match [&host, &port]
                .into_iter()
                .find(|address| address.starts_with('/'))
            {
                Some(path) => {
                    let target = format!("unix:{}", place::target(&starred(path)));
                    self.out.emit(Effect::new(Kind::NetListen, target))
                }
                None => self.out.listen(&host, &port),
            }
        }
    }
}
