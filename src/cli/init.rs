//! `skillgate init`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::console_io::answer;
use crate::model::text::printable_path;
use crate::policy::file::{DEFAULT_TEMPLATE, FILE_NAME, STRICT_TEMPLATE};
use crate::storage;

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate init --strict")]
pub struct Init {
    /// What to start from
    #[arg(long, value_enum, default_value = "default")]
    template: Template,
    /// The same as --template strict
    #[arg(long, conflicts_with = "template")]
    strict: bool,
    /// Where to write it
    #[arg(long, value_name = "FILE", default_value = FILE_NAME)]
    policy: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Template {
    /// No rules, and a guard that only logs
    Default,
    /// Denies keys, privileges and unreadable code, and a guard that blocks
    Strict,
}

impl Init {
    pub fn run(self, json: bool) -> Result<u8> {
        let is_strict = self.strict || self.template == Template::Strict;
        storage::create(
            &self.policy,
            if is_strict {
                STRICT_TEMPLATE
            } else {
                DEFAULT_TEMPLATE
            },
        )?;
        let text = format!("Wrote {}\n", printable_path(&self.policy));
        answer(json, &json!({"policy": self.policy}), &text).map(|()| 0)
    }
}
