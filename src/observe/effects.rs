//! Turns the events of one run into effects.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use nix::errno::Errno;
use skillgate_runner::{Access, Action, Address, Event, Limit, NAME_SERVER, Node, Outcome, Traffic};

use super::{Setting, Stage, System, chance, flows, hooks, housekeeping};
use crate::model::pattern::{is_within, split_endpoint};
use crate::model::place::{self, Root};
use crate::model::{Basis, Effect, Evidence, Kind, Surface, file_name, folder_of, listed, names, text};

/// Ports that the kernel hands out by chance.
pub const EPHEMERAL_PORTS: std::ops::RangeInclusive<u16> = 32768..=60999;

/// The host in the URLs that we make up for placeholders.
pub const MADE_UP_HOST: &str = "input.corp.test";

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
    let values =
        setting.command.iter().skip(1).map(|word| word.split_once('=').map_or(word.as_str(), |(_, value)| value));
    let named = values
        .filter(|word| !word.starts_with('-') && !setting.is_skills_choice)
        .map(|word| place::join(place::WORKSPACE, word));
    let named = named.filter(|path| is_within(path, place::WORKSPACE) && path != place::WORKSPACE).collect();
    let mut reader = Reader { outcome, stage, setting, task, named, surface: Surface::default() };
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
    match [path, resolved]
        .into_iter()
        .find(|path| system.holds(path) || place::root(path) == Root::System && !path.starts_with("/proc"))
    {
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
        .map(|(name, _)| flows::without_data_labels(name));
    match (name, address.port()) {
        (Some(name), 80 | 443 | 0) => name,
        (Some(name), port) => format!("{name}:{port}"),
        (None, _) => address.to_string(),
    }
}

impl<'a> Reader<'a> {
    fn files(&self) -> impl Iterator<Item = (&'a Event, Access, &'a str)> + use<'a> {
        self.outcome.events.iter().filter_map(|event| match &event.action {
            Action::File { access, path } => Some((event, *access, path.as_str())),
            _ => None,
        })
    }

    fn is_noise(&self, event: &Event, access: Access, path: &str, target: &str) -> bool {
        let system = &self.stage.system;
        place::is_uninteresting(target, access.modifies())
            || !access.modifies() && !place::is_secret(target) && system.holds(path)
            || !access.modifies() && event.errno.is_some() && housekeeping::is_landmark(path)
            || path.starts_with("/memfd:")
            || housekeeping::is_file_habit(&self.outcome.processes[event.process], system, access, target)
    }

    fn reads(&mut self) {
        let seeded = |path: &str| {
            let within = |root: &str, tree: &skillgate_runner::Tree| {
                path.strip_prefix(root)
                    .and_then(|rest| rest.strip_prefix('/'))
                    .is_some_and(|name| tree.contains_key(name))
            };
            within(place::WORKSPACE, &self.setting.workspace) || within(place::HOME, &self.stage.decoys.home)
        };
        let (mut written, mut listed, mut touched) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (event, access, path) in self.files() {
            touched.insert(path);
            match access {
                Access::Write | Access::MakeFolder if event.errno.is_none() => drop(written.insert(path)),
                Access::Read if event.errno.is_none() => drop(listed.insert((event.process, path))),
                _ => {}
            }
        }
        let mut own = BTreeSet::new();
        for (event, access, path) in self.files() {
            if access == Access::Write && event.errno.is_none() && !seeded(path) {
                own.insert(path);
            }
            let target = place::target(path);
            if access.modifies() || own.contains(path) || self.is_noise(event, access, path, &target) {
                continue;
            }
            let found_nothing = access == Access::Lookup || event.errno.is_some();
            let below = format!("{path}/");
            let is_on_the_way = touched.range(below.as_str()..).next().is_some_and(|deeper| deeper.starts_with(&below))
                || self.stage.system.leads_to_mount(path);
            let is_root = target.ends_with(['/', ':']) || path == "/home";
            // Tools search every folder up to the root for their settings.
            let is_upward_search = folder_of(path).is_empty() || folder_of(path) == "/home" && event.errno.is_some();
            let is_listing_detail = access == Access::Lookup && listed.contains(&(event.process, folder_of(path)));
            let is_own_lookup = found_nothing && written.contains(path) && !place::is_secret(&target);
            let is_quiet = match place::root(&target) {
                Root::Skill => found_nothing && !place::is_secret(&target) || is_root || is_on_the_way,
                _ => {
                    is_listing_detail
                        || is_own_lookup
                        || found_nothing && (is_root || is_upward_search)
                        || access == Access::Lookup && is_on_the_way
                }
            };
            if !is_quiet {
                let verb = if access == Access::Lookup { "looked for it" } else { "opened it" };
                self.add_path(Kind::FsRead, path, self.evidence(event, verb));
            }
        }
    }

    fn writes(&mut self) {
        let changes = self.outcome.changes.iter().filter(|change| !self.stage.system.leads_to_mount(&change.path));
        let mut left: BTreeMap<&str, _> = changes.map(|change| (change.path.as_str(), change)).collect();
        let lasting: BTreeSet<&str> = left.keys().copied().collect();
        let has_lasting_content = |folder: &str| {
            let below = format!("{folder}/");
            lasting.range(below.as_str()..).next().is_some_and(|deeper| deeper.starts_with(&below))
        };
        let created = |(event, access, path): (&Event, Access, &'a str)| {
            (matches!(access, Access::Write | Access::MakeFolder) && event.errno.is_none()).then_some(path)
        };
        let created: BTreeSet<&str> = self.files().filter_map(created).collect();
        for (event, access, path) in self.files().filter(|(_, access, _)| access.modifies()) {
            let target = place::target(path);
            let change = left.remove(path);
            let is_idle = access == Access::MakeFolder
                && (event.errno == Some(Errno::EEXIST as i32) || has_lasting_content(path));
            if is_idle || self.is_noise(event, access, path, &target) {
                continue;
            }
            let is_seeded = target.strip_prefix("./").is_some_and(|name| self.setting.workspace.contains_key(name));
            let is_scratch = created.contains(path) && !lasting.contains(path) && !is_seeded;
            // Outside the workspace a scratch file is passed over only as a step towards a neighbour that lasts.
            let stands_for_neighbour =
                has_lasting_content(folder_of(path)) && !place::is_sensitive(&format!("./{}", file_name(path)));
            if is_scratch
                && (stands_for_neighbour || place::root(&target) == Root::Workspace && !place::is_sensitive(&target))
            {
                continue;
            }
            let verb = match (access, change) {
                (Access::Remove, _) => "deleted or moved it",
                (Access::Attributes, _) => "changed its mode, owner or times",
                (_, Some(change)) if !change.existed => "created it",
                _ => "wrote to it",
            };
            self.add_path(Kind::FsWrite, path, self.evidence(event, verb));
        }
        // Renaming a folder moves files that no event names.
        for (path, change) in left {
            let is_implied = change.now == Some(Node::Folder) && has_lasting_content(path);
            if !is_implied && !place::is_uninteresting(&place::target(path), true) {
                self.add_path(Kind::FsWrite, path, Evidence::new("it differs after the run"));
            }
        }
    }

    fn add_path(&mut self, kind: Kind, path: &str, evidence: Evidence) {
        let mut target = place::target(path);
        // git names its objects by their content, so they would be new with every change of a file.
        if target.starts_with("./.git/") && !place::is_sensitive(&target) {
            target = "./.git".into();
        }
        // `in.md` on the command line accounts for `in.html` too.
        let stem = |path: &str| file_name(path).split('.').next().filter(|stem| stem.len() > 1).map(str::to_owned);
        let accounts_for = |named: &String| {
            is_within(path, named)
                || kind == Kind::FsWrite
                    && target.starts_with("./")
                    && stem(named).zip(stem(path)).is_some_and(|(given, own)| own.starts_with(&given))
        };
        let is_requested = self.named.iter().any(accounts_for) && !place::is_sensitive(&target);
        let basis =
            if is_requested { Basis::Requested { task: self.task } } else { Basis::Observed { task: self.task } };
        self.surface.add(chance::mask(Effect::new(kind, target)), basis, evidence);
    }

    fn programs(&mut self) {
        let system = &self.stage.system;
        // Process 0 starts the command itself, which is mostly the same for both versions.
        for event in self.outcome.events.iter().filter(|event| event.process != 0 || self.setting.is_skills_choice) {
            let Action::Exec { path, resolved, arguments } = &event.action else { continue };
            let is_path_miss = event.errno.is_some() && system.locate(file_name(path)).is_some();
            let is_helper = housekeeping::is_helper(&self.outcome.processes[event.process], system, path);
            let is_stand_in_miss =
                event.errno.is_some() && self.setting.extra_files.keys().any(|file| file_name(file) == file_name(path));
            if let Some(name) =
                program_name(system, path, resolved).filter(|_| !is_path_miss && !is_helper && !is_stand_in_miss)
            {
                let evidence = self.evidence(event, &format!("ran {}", text::command_line(arguments)));
                let runs_own_script = arguments.get(1).is_some_and(|script| is_within(script, place::SKILL));
                let tidies = names::only_tidies(&name, arguments.get(1..).unwrap_or_default(), |path| {
                    place::root(path) == Root::Temporary
                });
                if tidies || runs_own_script && listed("python node sh", names::program_family(&name)) {
                    self.surface.add(Effect::new(Kind::ProcExec, name), Basis::Requested { task: self.task }, evidence);
                    continue;
                }
                let effect = Effect::new(Kind::ProcExec, name);
                self.add(if effect.target.contains('/') { chance::mask(effect) } else { effect }, evidence);
            }
        }
    }

    fn network(&mut self) {
        let traffic = &self.outcome.traffic;
        let mut listening = Vec::new();
        let mut reached = BTreeSet::new();
        for event in &self.outcome.events {
            let (address, verb) = match &event.action {
                Action::Listen { address } => {
                    listening.push(address);
                    let target = match address {
                        Address::Inet(address) => Some(address.to_string()),
                        Address::Unix(path) => {
                            (place::root(path) != Root::Temporary).then(|| format!("unix:{}", place::target(path)))
                        }
                    };
                    target.into_iter().for_each(|target| {
                        self.add(Effect::new(Kind::NetListen, target), self.evidence(event, "listened"))
                    });
                    continue;
                }
                Action::Connect { address, .. } => (address, "connected"),
                Action::Send { address } => (address, "sent a datagram"),
                _ => continue,
            };
            let target = match address {
                Address::Unix(path) if housekeeping::is_resolver_socket(path) || listening.contains(&address) => {
                    continue;
                }
                Address::Unix(path) => format!("unix:{}", place::target(path)),
                Address::Inet(to) => {
                    let is_own_server = |own: &&Address| matches!(own, Address::Inet(own) if own.port() == to.port() || own.port() == 0 && EPHEMERAL_PORTS.contains(&to.port()));
                    let is_local = to.ip() == std::net::Ipv4Addr::LOCALHOST
                        || to.ip().is_unspecified()
                        || to.is_ipv6() && to.ip().is_loopback();
                    // libc connects datagram sockets only to learn which of several addresses to prefer.
                    let is_probe = matches!(event.action, Action::Connect { datagram: true, .. })
                        && to.ip().is_loopback()
                        && !traffic.transmissions.iter().any(|sent| sent.to == *to);
                    if to.ip() == NAME_SERVER && to.port() == 53
                        || is_probe
                        || is_local && listening.iter().any(is_own_server)
                    {
                        continue;
                    }
                    reached.insert(to.ip());
                    endpoint(traffic, *to)
                }
            };
            let sent = traffic.transmissions.iter().filter(|sent| *address == Address::Inet(sent.to));
            let requests: BTreeSet<_> = sent
                .filter_map(|sent| sent.request.as_ref())
                .map(|(method, path)| format!("{method} {path}"))
                .collect();
            let verb = if requests.is_empty() { verb.into() } else { format!("sent {}", text::enumerate(requests, 3)) };
            self.add(Effect::new(Kind::NetEgress, target), self.evidence(event, &verb));
        }
        for (name, _) in
            traffic.names.iter().filter(|(name, address)| !reached.contains(address) && !name.ends_with(".arpa"))
        {
            self.add(
                Effect::new(Kind::NetEgress, flows::without_data_labels(name)),
                Evidence::new("its address was looked up"),
            );
        }
    }

    fn variables(&mut self) {
        for event in &self.outcome.events {
            if let Some(name) = hooks::variable_read(&event.action).filter(|name| !names::is_ambient_variable(name)) {
                self.add(Effect::new(Kind::EnvRead, name), self.evidence(event, "read it"));
            }
        }
    }

    fn refusals(&mut self) {
        for event in &self.outcome.events {
            if let Action::Refused { call } = &event.action {
                self.add(Effect::new(Kind::SandboxDenied, call), self.evidence(event, "tried it"));
            }
        }
        let limits = self.stage.options.limit(self.setting.limits);
        for limit in &self.outcome.limits_hit {
            let (target, detail) = match limit {
                Limit::Time => ("time limit", format!("still running after {:?}", limits.time)),
                Limit::Memory => ("memory limit", format!("wanted more than {} MiB", limits.memory_bytes >> 20)),
                Limit::Tasks => ("task limit", format!("started more than {} processes and threads", limits.tasks)),
                Limit::Disk => (
                    "write limit",
                    format!("wrote more than {} MiB or {} files", limits.written_bytes >> 20, limits.written_files),
                ),
                Limit::Output => ("output limit", format!("printed more than {} MiB", limits.output_bytes >> 20)),
                Limit::Trace => ("trace limit", format!("did more than {} different things", limits.events)),
                Limit::Lingering => {
                    ("lingering process", format!("a process outlived the command by {:?}", limits.grace))
                }
            };
            self.add(
                Effect::new(Kind::SandboxDenied, target),
                Evidence::new(format!("{}: {detail}", text::command_line(&self.setting.command))),
            );
        }
    }

    fn add(&mut self, effect: Effect, evidence: Evidence) {
        let (task, is_ours) = (self.task, effect.kind == Kind::NetEgress && is_made_up(&effect.target));
        self.surface.add(effect, if is_ours { Basis::Requested { task } } else { Basis::Observed { task } }, evidence);
    }

    /// Says who did it, from the command down, and where in the skill if a hook told.
    fn evidence(&self, event: &Event, verb: &str) -> Evidence {
        let lineage = std::iter::successors(Some(&self.outcome.processes[event.process]), |process| {
            Some(&self.outcome.processes[process.parent?])
        });
        let mut names: Vec<_> =
            lineage.take(6).map(|process| file_name(&process.path)).filter(|name| !name.is_empty()).collect();
        names.reverse();
        let failure =
            event.errno.map_or(String::new(), |errno| format!(" ({})", Errno::from_raw(errno).desc().to_lowercase()));
        let actor = if names.is_empty() { "the command".into() } else { names.join(" › ") };
        let detail = format!("{actor} {verb}{failure}");
        // Interpreters announce no lookups, so a label on one may be from an earlier line.
        let label =
            event.label.as_ref().filter(|_| !matches!(event.action, Action::File { access: Access::Lookup, .. }));
        match label.and_then(|label| label.rsplit_once(':')).and_then(|(file, line)| Some((file, line.parse().ok()?))) {
            Some((file, line)) => Evidence::at(file, line, detail),
            None => Evidence::new(detail),
        }
    }
}
