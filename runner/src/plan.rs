//! Everything that one run is given.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Tree;

/// Looking up a path with this prefix records the rest of it as a note. It lets code in the sandbox report to the
/// tracer without a descriptor, and what was reported cannot be taken back.
pub const NOTE_PREFIX: &str = "/.note/";
/// Like [`NOTE_PREFIX`], but the text labels the later events of the process and of its children.
pub const LABEL_PREFIX: &str = "/.label/";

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
    /// Ends the run once it has listened on a port and then done nothing for this long.
    pub idle_server_timeout: Option<Duration>,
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
