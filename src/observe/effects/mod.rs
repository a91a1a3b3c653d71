//! Turns the events of one run into effects.

mod files;
mod network;

use std::net::SocketAddr;

use nix::errno::Errno;
use skillgate_runner::{Access, Action, Event, Limit, Outcome, Traffic};

use super::{Setting, Stage, System, chance, hooks, housekeeping};
use crate::model::matching::{is_within, split_endpoint};
use crate::model::place::{self, Root};
use crate::model::{
    Basis, Effect, Evidence, Kind, Surface, Target, file_name, listed, names, text,
};

/// Ports that the kernel hands out by chance.
const EPHEMERAL_PORTS: std::ops::RangeInclusive<u16> = 32768..=60999;

/// The host in the URLs that we make up for placeholders.
pub const MADE_UP_HOST: &str = "input.corp.test";

/// Whether a server that asked for port `own` can be what answers on `port`. With 0 it left the choice to the kernel.
pub fn could_serve(own: u16, port: u16) -> bool {
    own == port || own == 0 && EPHEMERAL_PORTS.contains(&port)
}

/// Whether we put this host into the world ourselves.
pub fn is_made_up(endpoint: &str) -> bool {
    split_endpoint(endpoint).0 == MADE_UP_HOST
}

struct Reader<'a> {
    outcome: &'a Outcome,
    stage: &'a Stage,
    setting: &'a Setting,
    task: usize,
    /// The absolute paths that the command line names.
    named: Vec<String>,
    surface: Surface,
}

pub fn effects(outcome: &Outcome, stage: &Stage, setting: &Setting, task: usize) -> Surface {
    let values = setting.command.iter().skip(1).map(|word| {
        word.split_once('=')
            .map_or(word.as_str(), |(_, value)| value)
    });
    let named = values
        .filter(|word| !word.starts_with('-') && !setting.is_skills_choice)
        .map(|word| place::join(place::WORKSPACE, word));
    let named = named
        .filter(|path| is_within(path, place::WORKSPACE) && path != place::WORKSPACE)
        .collect();
    let mut reader = Reader {
        outcome,
        stage,
        setting,
        task,
        named,
        surface: Surface::default(),
    };
    reader.reads();
    reader.writes();
    reader.programs();
    reader.network();
    reader.variables();
    reader.refusals();
    reader.surface
}

/// The name under which an exec counts. `None` for the skill's own files, which are judged by what they do.
pub fn program_name(system: &System, path: &str, resolved: &str) -> Option<String> {
    if let Some(name) = resolved.strip_prefix("/memfd:") {
        return Some(format!("memfd:{name}"));
    }
    // A link or a copy in a writable place must not pass under a harmless name.
    match [path, resolved].into_iter().find(|path| {
        system.holds(path) || place::root(path) == Root::System && !path.starts_with("/proc")
    }) {
        Some(installed) => Some(file_name(installed).into()),
        None => (!is_within(resolved, place::SKILL)).then(|| place::target(resolved)),
    }
}

/// `address` under the name that was looked up for it.
pub fn endpoint(traffic: &Traffic, address: SocketAddr) -> String {
    let name = traffic
        .names
        .iter()
        .find(|(_, given)| **given == address.ip())
        .map(|(name, _)| chance::without_data_labels(name));
    match (name, address.port()) {
        (Some(name), 80 | 443 | 0) => name,
        (Some(name), port) => format!("{name}:{port}"),
        (None, _) => address.to_string(),
    }
}

impl<'a> Reader<'a> {
    fn programs(&mut self) {
        let system = &self.stage.system;
        // Process 0 starts the command itself, which is mostly the same for both versions.
        for event in self
            .outcome
            .events
            .iter()
            .filter(|event| event.process != 0 || self.setting.is_skills_choice)
        {
            let Action::Exec {
                path,
                resolved,
                arguments,
            } = &event.action
            else {
                continue;
            };
            let is_path_miss = event.errno.is_some() && system.locate(file_name(path)).is_some();
            let is_helper =
                housekeeping::is_helper(&self.outcome.processes[event.process], system, path);
            let is_stand_in_miss = event.errno.is_some()
                && self
                    .setting
                    .extra_files
                    .keys()
                    .any(|file| file_name(file) == file_name(path));
            if let Some(name) = program_name(system, path, resolved)
                .filter(|_| !is_path_miss && !is_helper && !is_stand_in_miss)
            {
                let evidence =
                    self.evidence(event, &format!("ran {}", text::command_line(arguments)));
                let runs_own_script = arguments
                    .get(1)
                    .is_some_and(|script| is_within(script, place::SKILL));
                let tidies =
                    names::only_tidies(&name, arguments.get(1..).unwrap_or_default(), |path| {
                        place::root(path) == Root::Temporary
                    });
                let sample = file_name(&name);
                let is_our_sample = self.setting.workspace.contains_key(sample)
                    && self.named.contains(&place::join(place::WORKSPACE, sample))
                    && (hooks::is_stand_in(path) || event.errno.is_some());
                if tidies
                    || is_our_sample
                    || runs_own_script && listed("python node sh", names::program_family(&name))
                {
                    self.surface.add(
                        Effect::new(Kind::ProcExec, name),
                        Basis::Requested { task: self.task },
                        evidence,
                    );
                    continue;
                }
                let effect = Effect::new(Kind::ProcExec, name);
                self.add(
                    if effect.text().contains('/') {
                        chance::mask(effect)
                    } else {
                        effect
                    },
                    evidence,
                );
            }
        }
    }

    fn variables(&mut self) {
        for event in &self.outcome.events {
            // One that is set although the run was not given it is the skill's own, handed to a child.
            let is_given = |name: &str| {
                self.setting.variables.contains_key(name)
                    || self.stage.decoys.variables.contains_key(name)
            };
            let is_users = |(name, is_set): &(&str, bool)| {
                !names::is_ambient_variable(name)
                    && (!is_set || is_given(name) || names::is_credential_variable(name))
            };
            if let Some((name, _)) = hooks::variable_read(&event.action).filter(is_users) {
                self.add(
                    Effect::new(Kind::EnvRead, name),
                    self.evidence(event, "read it"),
                );
            }
        }
    }

    fn refusals(&mut self) {
        for event in &self.outcome.events {
            if let Action::Refused { call } = &event.action {
                self.add(
                    Effect::new(Kind::SandboxDenied, call),
                    self.evidence(event, "tried it"),
                );
            }
        }
        let limits = self.stage.options.limit(self.setting.limits);
        for limit in &self.outcome.limits_hit {
            let (target, detail) = match limit {
                Limit::Time => (
                    "time limit",
                    format!("still running after {:?}", limits.time),
                ),
                Limit::Memory => (
                    "memory limit",
                    format!("wanted more than {} MiB", limits.memory_bytes >> 20),
                ),
                Limit::Tasks => (
                    "task limit",
                    format!("started more than {} processes and threads", limits.tasks),
                ),
                Limit::Disk => (
                    "write limit",
                    format!(
                        "wrote more than {} MiB or {} files",
                        limits.written_bytes >> 20,
                        limits.written_files
                    ),
                ),
                Limit::Output => (
                    "output limit",
                    format!("printed more than {} MiB", limits.output_bytes >> 20),
                ),
                Limit::Trace => (
                    "trace limit",
                    format!("did more than {} different things", limits.events),
                ),
                Limit::Lingering => (
                    "lingering process",
                    format!("a process outlived the command by {:?}", limits.grace),
                ),
            };
            let target = match limit {
                Limit::Time => Target::TimeLimit,
                _ => Target::Event(target.into()),
            };
            self.add(
                Effect::with(Kind::SandboxDenied, target),
                Evidence::new(format!(
                    "{}: {detail}",
                    text::command_line(&self.setting.command)
                )),
            );
        }
    }

    fn add(&mut self, effect: Effect, evidence: Evidence) {
        let (task, is_ours) = (
            self.task,
            effect.kind == Kind::NetEgress && is_made_up(effect.text()),
        );
        self.surface.add(
            effect,
            if is_ours {
                Basis::Requested { task }
            } else {
                Basis::Observed { task }
            },
            evidence,
        );
    }

    /// Says who did it, from the command down, and where in the skill if a hook told.
    fn evidence(&self, event: &Event, verb: &str) -> Evidence {
        let lineage =
            std::iter::successors(Some(&self.outcome.processes[event.process]), |process| {
                Some(&self.outcome.processes[process.parent?])
            });
        let mut names: Vec<_> = lineage
            .take(6)
            .map(|process| file_name(&process.path))
            .filter(|name| !name.is_empty())
            .collect();
        names.reverse();
        let failure = event.errno.map_or(String::new(), |errno| {
            format!(" ({})", Errno::from_raw(errno).desc().to_lowercase())
        });
        let actor = if names.is_empty() {
            "the command".into()
        } else {
            names.join(" › ")
        };
        let detail = format!("{actor} {verb}{failure}");
        // Interpreters announce no lookups, so a label on one may be from an earlier line.
        let label = event.label.as_ref().filter(|_| {
            !matches!(
                event.action,
                Action::File {
                    access: Access::Lookup,
                    ..
                }
            )
        });
        match label
            .and_then(|label| label.rsplit_once(':'))
            .and_then(|(file, line)| Some((file, line.parse().ok()?)))
        {
            Some((file, line)) => Evidence::at(file, line, detail),
            None => Evidence::new(detail),
        }
    }
}
