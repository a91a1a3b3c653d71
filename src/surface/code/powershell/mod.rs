//! What PowerShell has that Python and JavaScript lack: commands, scopes that follow the calls, and .NET.

mod binding;
mod cmdlets;
mod commands;
mod members;
mod operators;
mod paths;
mod scopes;
mod scripts;

pub use self::operators::interpolated;
pub use self::scripts::in_reading_order;
