//! What an agent would allow or start by itself because of a skill's manifests and headers.

mod components;
mod effects;
mod files;
mod keys;
mod launches;
mod restrictions;
mod roles;
mod walk;

pub use self::components::{Components, Inline};
pub use self::effects::{load_time_command, read_bin_entry};
pub use self::files::{read, read_header};
pub use self::launches::servers_in;
