//! The plugins on this machine: where they lie, which marketplace speaks for each, and how one is read whole.

mod caches;
mod coverage;
mod found;
mod marketplaces;
mod reading;
mod recognition;
mod roots;
mod survey;

pub use self::coverage::{Coverage, Part};
pub use self::found::{Installed, manifest_name};
pub use self::recognition::{in_project, is_agents_place, loaded_in, of_user};
pub use self::roots::is_cache;
pub use self::survey::Survey;
