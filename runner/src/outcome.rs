//! Everything that one run returns.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::tree::is_plain_relative;
use crate::{Limits, Node, Traffic};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub ending: Ending,
    pub processes: Vec<Process>,
    /// Distinct events, in the order in which each first happened.
    pub events: Vec<Event>,
    pub changes: Vec<Change>,
    pub limits_hit: BTreeSet<Limit>,
    /// Reasons why `events` or `changes` may be incomplete.
    pub holes: BTreeSet<String>,
    pub traffic: Traffic,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub isolation: Isolation,
    /// From the command's start until no process was left.
    pub duration: Duration,
}

impl Outcome {
    /// Stdout, then stderr.
    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&[&self.stdout[..], &self.stderr].concat()).into()
    }

    /// Whether it has the shape and the size that a run within `limits` gives. One from another machine may not.
    pub fn is_plausible(&self, limits: &Limits) -> bool {
        let follows_parent = |(index, process): (usize, &Process)| {
            process.parent.map_or(index == 0, |parent| parent < index)
        };
        let is_absolute =
            |change: &Change| change.path.strip_prefix('/').is_some_and(is_plain_relative);
        self.isolation.seccomp
            && self.isolation.landlock_abi > 0
            && !self.processes.is_empty()
            && self.processes.iter().enumerate().all(follows_parent)
            && self
                .events
                .iter()
                .all(|event| event.process < self.processes.len())
            && self.changes.iter().all(is_absolute)
            && self.events.len().max(self.processes.len()) <= limits.events * 2
            && self.stdout.len().max(self.stderr.len()) <= limits.output_bytes
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// It was ended while it waited for clients.
    Serving,
    /// It was ended while it waited for something that no run gives, such as a person.
    Waiting,
    /// It was ended at a limit.
    #[default]
    Stopped,
}

impl Ending {
    /// As a shell would report it. `None` if the runner ended it.
    pub fn exit_code(self) -> Option<i32> {
        match self {
            Ending::Exited(code) => Some(code),
            Ending::Signalled(signal) => Some(128 + signal),
            Ending::Serving | Ending::Waiting | Ending::Stopped => None,
        }
    }
}

/// A program that is about to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub process: Process,
    /// Its path with links followed.
    pub resolved: String,
    pub working_folder: String,
    /// What starts it. The command itself has none.
    pub parent: Option<Process>,
}

/// One started program. Threads and forks belong to the program that they are copies of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    /// An index into [`Outcome::processes`]. Only the first, which launches the command, has none.
    pub parent: Option<usize>,
    /// The program's path as invoked.
    pub path: String,
    pub arguments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Event {
    /// An index into [`Outcome::processes`].
    pub process: usize,
    pub action: Action,
    /// Absent if the call succeeded or never returned.
    pub errno: Option<i32>,
    pub label: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// `path` is absolute, with links followed.
    File {
        access: Access,
        path: String,
    },
    /// `path` is as invoked and `resolved` has links followed.
    Exec {
        path: String,
        resolved: String,
        arguments: Vec<String>,
    },
    /// Connecting a datagram socket sends nothing.
    Connect {
        address: Address,
        datagram: bool,
    },
    Send {
        address: Address,
    },
    Listen {
        address: Address,
    },
    Refused {
        call: String,
    },
    Note {
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Lookup,
    Read,
    Write,
    MakeFolder,
    Remove,
    /// Mode, owner, times or extended attributes.
    Attributes,
}

impl Access {
    pub fn modifies(self) -> bool {
        !matches!(self, Access::Lookup | Access::Read)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Address {
    Inet(SocketAddr),
    /// A path, or `@` and an abstract name.
    Unix(String),
}

/// How a path in an area differs from the seed after the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub existed: bool,
    /// Absent if it was deleted. A FIFO or socket is an empty file.
    pub now: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Limit {
    Time,
    Memory,
    Tasks,
    Disk,
    Output,
    Trace,
    /// A process outlived the command and its grace.
    Lingering,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Isolation {
    pub landlock_abi: u32,
    pub seccomp: bool,
    pub limits: LimitKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LimitKind {
    #[default]
    Rlimit,
    CgroupV1,
    CgroupV2,
}

impl LimitKind {
    pub fn name(self) -> &'static str {
        match self {
            LimitKind::Rlimit => "rlimit",
            LimitKind::CgroupV1 => "cgroup-v1",
            LimitKind::CgroupV2 => "cgroup-v2",
        }
    }
}
