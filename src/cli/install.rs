//! `skillgate install`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::arguments::{PolicyFlag, SourceFlags};
use super::console_io::answer;
use super::lock_flag::LockFlag;
use super::pins::drift::refuse_drift;
use super::pins::names::existing_pin;
use super::withdrawn::{heed, ledger_as_kept};
use crate::lock::placement;
use crate::model::text::{printable, printable_path};
use crate::storage;

#[derive(Args)]
#[command(
    after_help = "Example:\n  skillgate install --skill examples/v1 --name invoices --store store"
)]
pub struct Install {
    /// The skill, which must match its pin
    #[arg(long, value_name = "SRC")]
    skill: String,
    /// The pin's name [default: that of the skill's folder]
    #[arg(long)]
    name: Option<String>,
    /// The folder that receives the copy
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl Install {
    pub fn run(self, json: bool) -> Result<u8> {
        let (skill, lock) = (self.source.open_one(&self.skill)?, self.lock.open()?);
        let (name, pin) = existing_pin(&lock, self.name.as_deref(), &skill)?;
        if skill.digest != pin.sha256 {
            return refuse_drift(&name, &pin, &skill, json);
        }
        heed(ledger_as_kept(&lock, &self.policy)?.admit_pin(&name, &pin))?;
        let target = self.store.join(&skill.digest);
        let _only_writer = storage::lock_folder(&self.store)
            .with_context(|| format!("cannot use the store {}", self.store.display()))?;
        if !target.exists() {
            placement::place(&skill, &target, || Ok(()))?;
        }
        ensure!(
            placement::holds(&target, &skill.digest),
            "{} was changed after it was stored; remove it and install again",
            target.display()
        );
        let text = format!(
            "INSTALLED  {} at {}\n",
            printable(&name),
            printable_path(&target)
        );
        answer(
            json,
            &json!({"status": "INSTALLED", "name": name, "sha256": skill.digest, "path": target}),
            &text,
        )
        .map(|()| 0)
    }
}
