//! End-to-end tests: the real binary on the real kernel.
//!
//! Every skill here is harmless even if the sandbox fails: it has a scratch home folder, made-up secrets, loopback
//! addresses and names under `.test`.

#![allow(clippy::unwrap_used)]

#[macro_use]
mod support;

mod account;
mod adapters;
mod advisories;
mod agents;
mod allowed_sources;
mod answers;
mod bad_input;
mod branches;
mod browser;
mod cache;
mod circles;
mod citations;
mod compare;
mod confined;
mod confined_work;
mod confining;
mod decisions;
mod dependencies;
mod directed;
mod faults;
mod gate;
mod guard;
mod guest;
mod help;
mod history;
mod honesty;
mod hook;
mod install_policy;
mod keeping;
mod kills;
mod layers;
mod limits;
mod marketplaces;
mod mcp;
mod model;
mod ordinary;
mod outgoing;
mod oversize;
mod packages;
mod page;
mod pins;
mod plugins;
mod policy;
mod prose;
mod reach;
mod reading;
mod registry;
mod reports;
mod revocation;
mod rollback;
mod runtimes;
mod sandbox;
mod saved;
mod scenarios;
mod servers;
mod signed;
mod sources;
mod status;
mod surroundings;
mod templates;
mod tracer;
mod updates;
mod upstream;
mod uses;
mod waiting;
mod waiting_calls;
