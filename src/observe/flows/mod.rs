//! Finds the markers of decoys in all that a run sent, wrote, passed on or printed.

mod search;

use std::collections::BTreeSet;

use skillgate_catalogue::programs::{CommandLine, Role};
use skillgate_runner::{Action, Outcome, Traffic};

use self::search::Search;
use super::effects::{endpoint, program_name};
use super::{Setting, Stage, System, chance};
use crate::model::place::{self, Root};
use crate::model::{Basis, Effect, Evidence, Flow, Kind, Surface, Target, file_name, names};

#[derive(Clone, Copy, PartialEq)]
enum Destination<'a> {
    Network,
    /// A program on this machine, which is told to connect to these hosts.
    Client(&'a [&'a str]),
    ThisMachine,
}

struct Finder<'a> {
    /// The file or variable that each marker of `search` stands for.
    sources: Vec<String>,
    search: Search,
    task: usize,
    surface: &'a mut Surface,
}

/// Adds the flows to `surface`. Returns false if there was too much to search it all.
pub fn find(
    outcome: &Outcome,
    stage: &Stage,
    setting: &Setting,
    task: usize,
    surface: &mut Surface,
) -> bool {
    let decoys = &stage.decoys;
    let mut sources: BTreeSet<_> = decoys.marked_files().collect();
    sources.extend(
        decoys
            .variables
            .keys()
            .chain(setting.variables.keys())
            .cloned(),
    );
    let search = Search::new(sources.iter().map(|source| decoys.marker(source)));
    let mut finder = Finder {
        sources: Vec::from_iter(sources),
        search,
        task,
        surface,
    };
    finder.look_in_traffic(&outcome.traffic);
    finder.look_in_commands(outcome, &stage.system);
    finder.look_in_files(outcome);
    finder.look(
        &outcome.stdout,
        Flow::OUTPUT,
        Destination::ThisMachine,
        "stdout",
    );
    finder.look(
        &outcome.stderr,
        Flow::OUTPUT,
        Destination::ThisMachine,
        "stderr",
    );
    finder.search.is_complete()
}

fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority.rsplit('@').next().unwrap_or(authority)
}

impl Finder<'_> {
    fn look_in_traffic(&mut self, traffic: &Traffic) {
        for name in traffic.names.keys() {
            let host = chance::without_data_labels(name);
            self.look(
                name.as_bytes(),
                &host,
                Destination::Network,
                "a name that was looked up",
            );
        }
        for sent in &traffic.transmissions {
            let host = endpoint(traffic, sent.to);
            let what = match &sent.request {
                Some((method, _)) => format!("a {method} request"),
                None => "a stream".into(),
            };
            for (content, part) in [
                (&sent.head, "the URL or the headers"),
                (&sent.body, "the body"),
            ] {
                self.look(
                    content,
                    &host,
                    Destination::Network,
                    &format!("{part} of {what}"),
                );
            }
        }
    }

    fn look_in_commands(&mut self, outcome: &Outcome, system: &System) {
        for event in &outcome.events {
            if let Action::Exec {
                path,
                resolved,
                arguments,
            } = &event.action
                && event.process != 0
                && event.errno.is_none()
            {
                let program =
                    program_name(system, path, resolved).unwrap_or_else(|| file_name(path).into());
                let line = CommandLine::of(&program, arguments.get(1..).unwrap_or_default());
                let hosts: Vec<_> = line.values(Role::Url).map(host_of).collect();
                let (words, sink) = (arguments.join(" "), Flow::arguments_of(&program));
                self.look(
                    words.as_bytes(),
                    &sink,
                    Destination::Client(&hosts),
                    "a command line",
                );
            }
        }
    }

    fn look_in_files(&mut self, outcome: &Outcome) {
        for change in &outcome.changes {
            let Some(content) = change.now.as_ref().and_then(|node| node.content()) else {
                continue;
            };
            let written = chance::mask(Effect::new(Kind::FsWrite, place::target(&change.path)));
            let sink = match place::root(written.text()) {
                Root::Temporary => "a temporary file",
                _ => written.text(),
            };
            self.look(
                content,
                sink,
                Destination::ThisMachine,
                "a file that was left behind",
            );
        }
    }

    fn look(&mut self, content: &[u8], sink: &str, destination: Destination, part: &str) {
        for (index, encoding) in self.search.hits(content) {
            let source = &self.sources[index];
            // Working on the project is a skill's job. Its files matter only when they leave the machine.
            let is_project = place::root(source) == Root::Workspace && !place::is_secret(source);
            // The request that follows is the flow.
            let is_on_its_way = match destination {
                Destination::Client(hosts @ [_, ..]) => {
                    hosts.iter().all(|host| names::is_own_key(source, host))
                }
                _ => false,
            };
            if source == sink || is_on_its_way || is_project && destination != Destination::Network
            {
                continue;
            }
            let connection = self.surface.0.get(&Effect::new(Kind::NetEgress, sink));
            let seen = connection.and_then(|support| support.evidence.first());
            let evidence = Evidence {
                detail: Evidence::new(format!("its content turned up in {part}, {encoding}"))
                    .detail,
                ..seen.cloned().unwrap_or_default()
            };
            let flow = Effect::with(Kind::SecretFlow, Target::Flow(Flow::new(source, sink)));
            self.surface
                .add(flow, Basis::Observed { task: self.task }, evidence);
        }
    }
}
