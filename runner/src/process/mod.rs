//! The three processes of a run: the supervisor starts init, and init starts the command.

mod command;
mod init;
pub mod supervisor;
