//! Finds out what a skill's update does that the old version did not. The command line and the file formats are the
//! public interface; this library promises no stable API.

#![forbid(unsafe_code)]

mod account;
mod advisories;
pub mod answers;
mod changes;
pub mod cli;
mod confined;
pub mod decisions;
pub mod dependencies;
mod diff;
mod doctor;
mod emit;
pub mod exercise;
mod gate;
pub mod guard;
mod host;
mod https;
mod input;
pub mod lock;
mod lookup;
pub mod mcp;
pub mod model;
pub mod observe;
pub mod overview;
pub mod parallel;
pub mod policy;
pub mod report;
pub mod review;
pub mod served;
pub mod signed;
pub mod skill;
pub mod source;
mod storage;
pub mod surface;
mod wording;
pub mod worker;
