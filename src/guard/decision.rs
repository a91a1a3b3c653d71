//! What the hook answers to a call.

use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    #[default]
    Allow,
    /// It broke a rule, and was let through
    Observe,
    Ask,
    Block,
}

impl Decision {
    pub fn name(self) -> &'static str {
        ["allow", "observe", "ask", "block"][self as usize]
    }
}
