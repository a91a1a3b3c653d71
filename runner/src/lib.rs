//! Runs a [`Plan`] in a traced sandbox and returns typed events. It knows nothing of skills or secrets.
//!
//! A run is four processes: the caller's [`Runner`], a re-executed supervisor that traces from outside the
//! namespaces, the sandbox's init, and the command.

#![deny(unsafe_code)]

mod arch;
mod cgroup;
mod channel;
mod confine;
mod controller;
mod error;
mod gate;
mod mounts;
mod network;
mod outcome;
mod plan;
mod process;
mod snapshot;
#[allow(unsafe_code)]
mod sys;
mod trace;
mod traffic;
mod tree;

pub use controller::{CgroupUse, Partner, Reply, Runner, SUPERVISOR_ARGUMENT, usable_cpus};
pub use error::{Error, Step};
pub use gate::{Gate, Proxy, Scheme};
pub use network::NAME_SERVER;
pub use outcome::{
    Access, Action, Address, Change, Ending, Event, Isolation, Launch, Limit, LimitKind, Outcome,
    Process,
};
pub use plan::{
    Area, Bind, LABEL_PREFIX, Limits, Live, Mount, NOTE_PREFIX, PAUSE_PREFIX, Plan, Source,
    Writable,
};
pub use process::supervisor::main as supervisor_main;
pub use sys::end_with_caller;
pub use traffic::{Traffic, Transmission};
pub use tree::{Node, Tree, unpack};

/// The parsers of the network sink, for the fuzzer.
#[cfg(fuzzing)]
pub use network::{dns::answer as answer_dns, http::parse as parse_http};
