//! What skillgate knows about libraries, programs, paths and manifests. The facts are the TOML files beside this
//! crate's source, and each module here gives the shape of one file or folder.

#![forbid(unsafe_code)]

#[macro_use]
mod shelf;
mod words;

pub mod agents;
pub mod binaries;
pub mod cmdlets;
pub mod conventions;
pub mod data;
pub mod development;
pub mod formats;
pub mod inputs;
pub mod languages;
pub mod layout;
pub mod libraries;
pub mod machine;
pub mod manifests;
pub mod markdown;
pub mod outgoing;
pub mod permissions;
pub mod places;
pub mod programs;
pub mod prose;
pub mod redaction;
pub mod sentences;
pub mod services;
pub mod tools;
pub mod uses;
pub mod variables;

pub use self::shelf::{Page, Shelf};
pub use self::words::Words;
