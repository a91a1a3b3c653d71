//! The exit codes that are no verdict's own.

pub const ERROR: u8 = 1;
/// A skill is not its pinned version, or was not let in.
pub const DRIFT: u8 = 2;
/// What `run -- COMMAND` exits with when the fault is not the command's, as `env` and `docker run` do.
pub const NOT_RUN: u8 = 125;
