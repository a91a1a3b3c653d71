//! MCP servers in use: the code that a command names, and the proxy between an agent and a pinned server.

mod code;
pub mod configuration;
mod fetched;
mod imports;
mod link;
mod listing;
mod pinned;
mod proxy;
mod relay;

pub use self::code::Code;
pub use self::link::Link;
pub use self::listing::list;
pub use self::pinned::{as_typed, code_differences, code_of, spelled};
pub use self::proxy::{Call, Proxy};
pub use self::relay::relay;
