//! Settles a confined run: copies out the new files that it was granted, and lists what it was refused.

mod files;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::Path;

use nix::libc::{EACCES, EBUSY, ENOENT, EROFS};
use serde::Serialize;
use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{Access, Action, Address, Ending, Event, Limit, Outcome, Source};

use super::keeper::Stopped;
use super::network::{Hosts, Refused};
use super::view::View;
use crate::host::all_on_host;
use crate::model::matching::is_within;
use crate::model::place::{self, Places, Root};
use crate::model::{Effect, Kind, file_name, folder_of, names};
use crate::observe::{System, could_serve, housekeeping, packages};
use crate::skill::Skill;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Refusal {
    pub what: String,
    /// The `--allow` that would lift it, if one would.
    pub allow: Option<String>,
}

pub struct Aftermath<'a> {
    pub outcome: &'a Outcome,
    pub skill: &'a Skill,
    pub view: &'a View,
    pub places: &'a Places,
    pub system: &'a System,
    pub hosts: &'a Hosts,
}

fn plain(what: String) -> Refusal {
    Refusal { what, allow: None }
}

impl Aftermath<'_> {
    pub fn settle(&self, stopped: BTreeSet<Stopped>) -> Vec<Refusal> {
        let mut refusals: BTreeSet<_> = stopped.into_iter().map(|it| self.of_stopped(it)).collect();
        let unlisted = |hole| plain(format!("perhaps more than is listed, since {hole}"));
        refusals.extend(self.outcome.holes.iter().map(unlisted));
        for change in &self.outcome.changes {
            refusals.extend(self.copy_out(change));
        }
        for event in &self.outcome.events {
            refusals.extend(self.of_event(event));
            refusals.extend(self.of_missing_program(event));
        }
        for refused in self.hosts.refused.all() {
            refusals.extend(self.of_connection(refused));
        }
        for (folder, mode) in &self.view.setting_folders {
            refusals.extend(self.keep_unshared(folder, mode));
        }
        for path in &self.view.absent {
            refusals.extend(self.set_aside(path));
        }
        refusals.extend(self.servers().filter_map(|port| self.of_server(port)));
        refusals.extend(self.outcome.limits_hit.iter().map(|limit| {
            plain(match limit {
                Limit::Lingering => {
                    "leaving a process running; it was stopped when the command had ended, so `wait` for it".into()
                }
                _ => format!("it reached a limit: {limit:?}").to_lowercase(),
            })
        }));
        refusals.into_iter().collect()
    }

    fn of_stopped(&self, stopped: Stopped) -> Refusal {
        match stopped {
            Stopped::Program(effect) => {
                self.liftable(format!("starting {}", effect.text()), effect)
            }
            Stopped::AtProxy { endpoint, cause } => plain(format!(
                "connecting to {endpoint} through your proxy: {cause}"
            )),
        }
    }

    /// Reading a variable takes no system call, so these are the caller's that the skill or the command mentions.
    pub fn withheld_variables(&self, skill: &Skill, command: &[String]) -> Vec<Refusal> {
        let is_withheld = |name: &String| {
            name.len() > 2
                && !name.contains(char::is_lowercase)
                && !names::is_ambient_variable(name)
                && !self.hosts.grants.has_variable(name)
        };
        let withheld: BTreeSet<_> = std::env::vars_os()
            .filter_map(|(name, _)| name.into_string().ok())
            .filter(is_withheld)
            .collect();
        let files: Vec<_> = skill
            .files
            .keys()
            .filter_map(|path| skill.text(path))
            .collect();
        let texts = files
            .iter()
            .map(AsRef::as_ref)
            .chain(command.iter().map(String::as_str));
        let words = texts.flat_map(|text: &str| {
            text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        });
        let mentioned: BTreeSet<_> = words.filter(|word| withheld.contains(*word)).collect();
        let refusal = |name| {
            self.liftable(
                format!("the variable {name}, which it may need"),
                Effect::new(Kind::EnvRead, name),
            )
        };
        mentioned.into_iter().map(refusal).collect()
    }

    /// A program that a failed command searched for, and that the run lacks.
    fn of_missing_program(&self, event: &Event) -> Option<Refusal> {
        let (Action::File { path, .. } | Action::Exec { path, .. }) = &event.action else {
            return None;
        };
        let name = file_name(path);
        let is_missing = event.errno == Some(ENOENT)
            && self.outcome.ending != Ending::Exited(0)
            && self
                .system
                .search_path
                .iter()
                .any(|folder| folder == folder_of(path))
            && self.system.locate(name).is_none();
        let Some(found) = is_missing.then(|| all_on_host(name).next())? else {
            let is_needed = matches!(event.action, Action::Exec { .. })
                || self.outcome.ending == Ending::Exited(127);
            // With `--deps`, another folder of the search may have had it.
            let is_needed = is_needed && !packages::provide(self.skill, name);
            let what = format!(
                "starting {name}, which is not installed; install it, or put it on the PATH"
            );
            return is_needed.then(|| plain(what));
        };
        Some(self.liftable(
            format!("starting {}", self.places.target(found.to_str()?)),
            Effect::new(Kind::ProcExec, name),
        ))
    }

    /// The ports that the run listened on; 0 for one that the kernel chose.
    fn servers(&self) -> impl Iterator<Item = u16> {
        self.outcome
            .events
            .iter()
            .filter_map(|event| match event.action {
                Action::Listen {
                    address: Address::Inet(own),
                } => Some(own.port()),
                _ => None,
            })
    }

    /// A server that the run did not use itself was meant for someone outside.
    fn of_server(&self, port: u16) -> Option<Refusal> {
        let is_client = |event: &Event| match event.action {
            Action::Connect {
                address: Address::Inet(to),
                ..
            } => to.port() == port,
            _ => false,
        };
        (port != 0 && !self.outcome.events.iter().any(is_client)).then(|| {
            plain(format!(
                "serving port {port} to this machine; only the run itself can connect to it"
            ))
        })
    }

    fn liftable(&self, what: String, effect: Effect) -> Refusal {
        match self.hosts.grants.denial(effect.kind, effect.text()) {
            Some(rule) => plain(format!("{what}; {rule}")),
            None => Refusal {
                what,
                allow: Some(effect.to_string()),
            },
        }
    }

    fn of_event(&self, event: &Event) -> Option<Refusal> {
        let exists = |path: &str| Path::new(path).exists() && self.view.source_of(path).is_none();
        let is_hidden =
            |path: &str| matches!(self.view.source_of(path), Some(Source::Nothing { .. }));
        let (access, path) = match &event.action {
            Action::File { access, path } => (*access, path),
            Action::Refused { call } => return Some(plain(format!("the system call {call}"))),
            Action::Connect {
                address: Address::Unix(path),
                ..
            } if !housekeeping::is_resolver_socket(path) && (exists(path) || is_hidden(path)) => {
                let socket = format!("unix:{}", self.places.target(path));
                return event.errno.map(|_| {
                    self.liftable(
                        format!("connecting to {socket}"),
                        Effect::new(Kind::NetEgress, socket),
                    )
                });
            }
            Action::Exec { path, .. }
                if event.errno == Some(ENOENT) && exists(path) && !self.system.holds(path) =>
            {
                return Some(self.liftable(
                    format!("starting {path}"),
                    Effect::new(Kind::FsRead, self.places.target(path)),
                ));
            }
            _ => return None,
        };
        let target = self.places.target(path);
        if event.errno.is_none() && access == Access::Read {
            return Some(plain(format!(
                "listing all of {target}; only what is granted is there"
            )));
        }
        if is_hidden(path)
            && self.system.holds(path)
            && self.view.host_mount(folder_of(path)).is_none()
        {
            return Some(self.of_stopped(Stopped::Program(Effect::new(
                Kind::ProcExec,
                file_name(path),
            ))));
        }
        let is_refused = match (event.errno?, access.modifies()) {
            (ENOENT, false) => exists(path) && !self.system.holds(path),
            (ENOENT, true) => {
                let is_scratch = |folder: &str| is_within(&target, &format!("~/{folder}"));
                exists(folder_of(path))
                    && !MACHINE.confined.scratch_in_home.any(is_scratch)
                    && !matches!(place::root(&target), Root::Temporary | Root::System)
            }
            (EACCES, false) => is_hidden(path),
            (EACCES | EROFS | EBUSY, true) => {
                !target.contains("__pycache__") && place::root(&target) != Root::System
            }
            _ => false,
        };
        // What a tool looks for by habit matters only if the command failed for the lack of it.
        let process = &self.outcome.processes[event.process];
        let is_habit = || {
            // Git tries to remove each folder above a file of its own that it has removed.
            housekeeping::is_file_habit(process, self.system, access, &target)
                || housekeeping::tool(process, self.system) == Some("git")
                    && Path::new(path).is_dir()
                    && path.split('/').any(|part| part == ".git")
        };
        if !is_refused
            || MACHINE.confined.probed.any(|place| is_within(path, place))
            || housekeeping::is_landmark(path)
                && (access != Access::Read || self.outcome.ending == Ending::Exited(0))
            || self.outcome.ending == Ending::Exited(0) && is_habit()
        {
            return None;
        }
        Some(match (access.modifies(), place::root(&target)) {
            (true, Root::Skill) => plain(format!("writing {target}; a pinned skill is read-only")),
            (true, _) => self.liftable(
                format!("writing {target}"),
                Effect::new(Kind::FsWrite, target),
            ),
            (false, _) => self.liftable(
                format!("reading {target}"),
                Effect::new(Kind::FsRead, target),
            ),
        })
    }

    fn of_connection(&self, refused: Refused) -> Option<Refusal> {
        // A client that waits for the run's own server to start is turned away until it has.
        let is_own = |host: &str, port: u16| {
            (names::is_loopback(host)
                || host
                    .parse()
                    .is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified()))
                && self.servers().any(|own| could_serve(own, port))
        };
        let (what, endpoint) = match refused {
            Refused::Host { host, port } if is_own(&host, port) => return None,
            Refused::Address { host, address } if is_own(&host, address.port()) => return None,
            Refused::Host { host, port } => (
                format!("connecting to {host}:{port}"),
                format!("{host}:{port}"),
            ),
            Refused::Address { host, address } => (
                format!("connecting to {host}, which is the local address {address}"),
                address.to_string(),
            ),
        };
        Some(self.liftable(what, Effect::new(Kind::NetEgress, endpoint)))
    }
}
