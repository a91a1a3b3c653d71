//! The vocabulary that traces, static reading, policy and pins share. It imports only the catalogue.

pub mod account;
mod allowances;
mod barred;
pub mod command_uses;
mod coverage;
mod decision;
pub mod declaration;
pub mod dependency;
mod digest;
mod effect;
pub mod encoding;
mod files;
mod finding;
pub mod inventory;
mod kind;
pub mod matching;
pub mod names;
mod notable;
mod open_target;
mod pattern;
pub mod place;
mod reason;
pub mod recipients;
pub mod restriction;
mod rule;
pub mod run;
mod surface;
mod target;
pub mod text;
pub mod upstream;
mod uses;
mod verdict;
pub mod version;

pub use self::allowances::Allowances;
pub use self::barred::{Bar, Barred};
pub use self::coverage::{Coverage, CoverageState};
pub use self::decision::Decision;
pub use self::digest::{sha256, short_hash};
pub use self::effect::Effect;
pub use self::files::{extension, file_name, folder_of};
pub use self::finding::Finding;
pub use self::kind::Kind;
pub use self::notable::Notable;
pub use self::open_target::{OpenTarget, ValueSource};
pub use self::pattern::Pattern;
pub use self::reason::Reason;
pub use self::rule::Rule;
pub use self::surface::{Basis, Evidence, Support, Surface};
pub use self::target::{Described, Ecosystem, Flow, Opacity, Open, Package, Target, ToolGrowth};
pub use self::uses::{Request, UNKNOWN, Usage};
pub use self::verdict::{Severity, Status};

/// Property tests give the same result on every run.
#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
