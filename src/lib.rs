//! Finds out what a skill's update does that the old version did not. The command line and the file formats are the
//! public interface; this library promises no stable API.

#![forbid(unsafe_code)]

pub mod cli;
pub mod confined;
pub mod diff;
pub mod doctor;
pub mod emit;
pub mod exercise;
pub mod guard;
pub mod host;
pub mod input;
pub mod lock;
pub mod lookup;
pub mod model;
pub mod observe;
pub mod parallel;
pub mod policy;
pub mod report;
pub mod review;
pub mod skill;
pub mod source;
pub mod storage;
pub mod surface;
pub mod worker;
