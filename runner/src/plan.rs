//! Everything that one run is given.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Node, Tree};

/// Looking up a path with this prefix records the rest of it as a note. It lets code in the sandbox report to the
/// tracer without a descriptor, and what was reported cannot be taken back.
pub const NOTE_PREFIX: &str = "/.note/";
/// Like [`NOTE_PREFIX`], but the text labels the later events of the process and of its children.
pub const LABEL_PREFIX: &str = "/.label/";
/// Looking up a path with this prefix takes as many seconds as the rest of it says, or less once no other task is at work.
pub const PAUSE_PREFIX: &str = "/.pause/";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub working_folder: String,
    pub stdin: String,
    /// The read-only root folder.
    pub root: Tree,
    /// Folders that share one bounded file system, and whose changes are reported.
    pub areas: Vec<Area>,
    pub binds: Vec<Bind>,
    pub limits: Limits,
    /// Keeps the tracer and the command on this CPU, which makes each traced call several times cheaper.
    pub cpu: Option<usize>,
    /// Ends the run once it has done nothing, or only polled, for this long.
    pub idle_timeout: Option<Duration>,
    /// Present for real work, as opposed to a review.
    pub live: Option<Live>,
}

impl Plan {
    /// The size of the files that the areas start with.
    pub fn seeded_bytes(&self) -> u64 {
        let contents = self
            .areas
            .iter()
            .flat_map(|area| area.seed.values())
            .filter_map(Node::content);
        contents.map(|content| content.len() as u64).sum()
    }
}

/// A run with the caller's uid, stdio and signals, in real folders. Only calls that fail are kept as events.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Live {
    pub mounts: Vec<Mount>,
    /// Whether a path, with all below it, may be changed; the longest that fits decides. The tracer applies these,
    /// which a racing thread can fool, so they are for what a mount cannot cover: names that do not exist yet.
    pub write_rules: BTreeMap<String, bool>,
    /// The only paths, with all below them, whose changes are reported.
    pub kept: Vec<String>,
    /// Names that only a rule for that very path lets a file have, wherever `write_rules` apply.
    pub reserved_names: Vec<String>,
    /// Folders of writable mounts that cannot be renamed or removed.
    pub anchors: BTreeSet<String>,
    /// Paths whose use is kept as an event even if it succeeds.
    pub watched: BTreeSet<String>,
}

impl Live {
    pub(crate) fn forbids_change(&self, path: &str) -> bool {
        let is_reserved = self
            .reserved_names
            .iter()
            .any(|name| Path::new(path).ends_with(name));
        Path::new(path)
            .ancestors()
            .find_map(|above| self.write_rules.get_key_value(above.to_str()?))
            .is_some_and(|(ruled, allowed)| !allowed || is_reserved && ruled != path)
    }

    pub(crate) fn leads_to_writable(&self, folder: &str) -> bool {
        self.write_rules
            .iter()
            .any(|(path, allowed)| *allowed && Path::new(path).starts_with(folder))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub at: String,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Host {
        path: String,
        writable: bool,
    },
    /// The area with this index once more, read-only.
    Area(usize),
    /// Something empty that nobody may open.
    Nothing {
        is_folder: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Area {
    pub path: String,
    pub seed: Tree,
    pub writable: Writable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Writable {
    All,
    /// Only these files and folders of the seed.
    Only(Vec<String>),
}

/// A path of the host, shown read-only.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bind {
    pub host: String,
    pub inside: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    /// How long processes may outlive the command.
    pub grace: Duration,
    pub memory_bytes: u64,
    pub tasks: u64,
    /// Percent of one CPU. Only a cgroup enforces it.
    pub cpu_percent: u64,
    pub written_bytes: u64,
    pub written_files: u64,
    /// For stdout, and again for stderr.
    pub output_bytes: usize,
    /// Distinct events; repeats are free.
    pub events: usize,
}

impl Limits {
    /// Bounds that no real work comes near.
    pub fn generous() -> Self {
        Limits {
            time: Duration::from_secs(1 << 30),
            memory_bytes: 1 << 46,
            tasks: 1 << 20,
            cpu_percent: 100_000,
            written_bytes: 1 << 46,
            written_files: 1 << 30,
            ..Limits::default()
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            time: Duration::from_secs(10),
            grace: Duration::from_secs(1),
            memory_bytes: 1 << 30,
            tasks: 256,
            cpu_percent: 100,
            written_bytes: 64 << 20,
            written_files: 30_000,
            output_bytes: 4 << 20,
            events: 100_000,
        }
    }
}
