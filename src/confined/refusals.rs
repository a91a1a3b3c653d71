//! Settles a confined run: copies out the new files that it was granted, and lists what it was refused.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use nix::libc::{EACCES, EBUSY, ENOENT, EROFS};
use serde::Serialize;
use skillgate_runner::{Action, Address, Change, Ending, Event, Node, Outcome, Source, Tree};

use super::network::{Hosts, Refused, is_local};
use super::view::View;
use crate::model::place::{self, Places, Root};
use crate::model::{Effect, Kind, file_name, folder_of};
use crate::observe::{EPHEMERAL_PORTS, System, housekeeping};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Refusal {
    pub what: String,
    /// The `--allow` that would lift it, if one would.
    pub allow: Option<String>,
}

pub struct Account<'a> {
    pub outcome: &'a Outcome,
    pub view: &'a View,
    pub places: &'a Places,
    pub system: &'a System,
    pub hosts: &'a Hosts,
}

fn plain(what: String) -> Refusal {
    Refusal { what, allow: None }
}

impl Account<'_> {
    pub fn settle(&self) -> Vec<Refusal> {
        let mut refusals: BTreeSet<_> =
            self.outcome.changes.iter().filter_map(|change| self.copy_out(change)).collect();
        refusals.extend(self.outcome.events.iter().filter_map(|event| self.of_event(event)));
        refusals.extend(self.hosts.refused().into_iter().filter_map(|refused| self.of_connection(refused)));
        refusals.extend(self.view.absent.iter().filter_map(|path| self.of_new_setting(path)));
        refusals.extend(
            self.outcome.limits_hit.iter().map(|limit| plain(format!("it reached a limit: {limit:?}").to_lowercase())),
        );
        refusals.into_iter().collect()
    }

    fn liftable(&self, what: String, effect: Effect) -> Refusal {
        match self.hosts.grants.denial(effect.kind, &effect.target) {
            Some(rule) => plain(format!("{what}; the policy denies {rule}")),
            None => Refusal { what, allow: Some(effect.to_string()) },
        }
    }

    /// Never overwrites, and never makes a link.
    fn copy_out(&self, change: &Change) -> Option<Refusal> {
        let node = change.now.as_ref().filter(|_| fs::symlink_metadata(&change.path).is_err())?;
        let (target, grants) = (self.places.target(&change.path), &self.hosts.grants);
        let is_given = grants.has_path(Kind::FsWrite, &target)
            && (!place::is_sensitive(&target) || grants.names_sensitive(Kind::FsWrite, &target, place::is_sensitive));
        match node {
            Node::Folder if !is_given => None,
            Node::Link { .. } => Some(plain(format!("the new link {target} was discarded"))),
            _ if !is_given => Some(
                self.liftable(format!("what it wrote to {target} was discarded"), Effect::new(Kind::FsWrite, &target)),
            ),
            _ => {
                let (folder, file) =
                    (Path::new(folder_of(&change.path)), Tree::from([(file_name(&change.path).into(), node.clone())]));
                let error = fs::create_dir_all(folder).and_then(|()| skillgate_runner::unpack(&file, folder)).err()?;
                Some(plain(format!("{target} could not be written: {error}")))
            }
        }
    }

    fn of_event(&self, event: &Event) -> Option<Refusal> {
        let exists = |path: &str| Path::new(path).exists() && self.view.source_of(path).is_none();
        let is_hidden = |path: &str| matches!(self.view.source_of(path), Some(Source::Nothing { .. }));
        let (access, path) = match &event.action {
            Action::File { access, path } => (*access, path),
            Action::Refused { call } => return Some(plain(format!("the system call {call}"))),
            Action::Connect { address: Address::Unix(path), .. }
                if !housekeeping::is_resolver_socket(path) && (exists(path) || is_hidden(path)) =>
            {
                let socket = format!("unix:{}", self.places.target(path));
                return event
                    .errno
                    .map(|_| self.liftable(format!("connecting to {socket}"), Effect::new(Kind::NetEgress, socket)));
            }
            Action::Exec { path, .. } if event.errno == Some(ENOENT) && exists(path) && !self.system.holds(path) => {
                return Some(
                    self.liftable(format!("starting {path}"), Effect::new(Kind::FsRead, self.places.target(path))),
                );
            }
            _ => return None,
        };
        let target = if path.starts_with("/skill/") { place::target(path) } else { self.places.target(path) };
        let is_refused = match (event.errno?, access.modifies()) {
            (ENOENT, false) => {
                exists(path)
                    && !self.system.holds(path)
                    && (place::root(&target) != Root::System || place::is_secret(&target))
            }
            (ENOENT, true) => {
                exists(folder_of(path)) && !matches!(place::root(&target), Root::Temporary | Root::System)
            }
            (EACCES, false) => is_hidden(path),
            (EACCES | EROFS | EBUSY, true) => !target.contains("__pycache__") && place::root(&target) != Root::System,
            _ => false,
        };
        // What a tool looks for by habit matters only if the command failed for the lack of it.
        let is_habit =
            || housekeeping::is_file_habit(&self.outcome.processes[event.process], self.system, access, &target);
        if !is_refused || housekeeping::is_landmark(path) || self.outcome.ending == Ending::Exited(0) && is_habit() {
            return None;
        }
        Some(match (access.modifies(), place::root(&target)) {
            (true, Root::Skill) => plain(format!("writing {target}; a pinned skill is read-only")),
            (true, _) => self.liftable(format!("writing {target}"), Effect::new(Kind::FsWrite, target)),
            (false, _) => self.liftable(format!("reading {target}"), Effect::new(Kind::FsRead, target)),
        })
    }

    fn of_connection(&self, refused: Refused) -> Option<Refusal> {
        let has_server =
            |event: &Event| matches!(event.action, Action::Listen { address: Address::Inet(own) } if own.port() == 0);
        let (what, endpoint) = match refused {
            Refused::Host { host, port } => {
                let is_near = host.parse().is_ok_and(is_local);
                if is_near && EPHEMERAL_PORTS.contains(&port) && self.outcome.events.iter().any(has_server) {
                    return None;
                }
                (format!("connecting to {host}:{port}"), format!("{host}:{port}"))
            }
            Refused::Address { host, address } => {
                (format!("connecting to {host}, which is the local address {address}"), address.to_string())
            }
        };
        Some(self.liftable(what, Effect::new(Kind::NetEgress, endpoint)))
    }

    /// The tracer refuses to create these, but threads can race it. One that appears after an attempt is set aside.
    fn of_new_setting(&self, path: &str) -> Option<Refusal> {
        fs::symlink_metadata(path).ok()?;
        let tried = |event: &Event| matches!(&event.action, Action::File { access, path: tried } if access.modifies() && tried.starts_with(path));
        let aside = format!("{path}.refused-{}", std::process::id());
        Some(plain(match self.outcome.events.iter().any(tried) && fs::rename(path, &aside).is_ok() {
            true => format!("{path} appeared during the run, and was moved to {aside}"),
            false => format!("{path} appeared during the run; check that you made it"),
        }))
    }
}
