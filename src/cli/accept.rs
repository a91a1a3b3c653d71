//! `skillgate accept`.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::approval::{ApprovalFlags, typed_without_approvals};
use super::arguments::ReviewFlags;
use super::console_io::answer;
use super::lock_flag::LockFlag;
use super::pins::content::pinned_content;
use super::pins::drift::refuse_drift;
use super::pins::moving::Move;
use super::pins::names::existing_pin;
use super::pins::plugins::open_for_pin;
use super::signing::warn_of_problems;
use crate::signed::Ledger;
use crate::source;

#[derive(Args)]
#[command(after_help = "\
It compares the new version with the pinned one. The pin moves if that passes, or if you answer all that holds it.

Example:
  skillgate accept --new .claude/skills/invoices")]
pub struct Accept {
    /// The pinned version [default: the copy that was kept of it]
    #[arg(long, value_name = "SRC")]
    old: Option<String>,
    /// The version to accept
    #[arg(long, value_name = "SRC")]
    new: String,
    /// The pin's name [default: that of the new version's folder]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    approvals: ApprovalFlags,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Accept {
    pub fn run(self, json: bool) -> Result<u8> {
        let (lock, flags) = (self.lock.open()?, &self.review.source);
        let sources = self.review.policy.sources()?;
        source::ensure_allowed_in_place(&self.new, &sources)?;
        let (chosen, new) = open_for_pin(flags, &lock, self.name.as_deref(), &self.new)?;
        let (name, pin) = existing_pin(&lock, chosen.as_deref(), &new)?;
        ensure!(
            pin.plugin.is_some() == new.provenance.plugin.is_some(),
            "{name} is the pin of a whole plugin; give --new the plugin's folder, or use `skillgate update`"
        );
        let old = match &self.old {
            Some(folder) if pin.plugin.is_some() => pin.freeze(folder.as_ref())?,
            Some(source) => source::open(source, &self.review.source.baseline_trust())?
                .freeze_only()?
                .in_form_of(&pin.sha256),
            None => pinned_content(&lock, &name, &pin, &sources)
                .context("give the pinned version with --old")?,
        };
        if old.digest != pin.sha256 {
            return refuse_drift(&name, &pin, &old, json);
        }
        let policy = self.review.policy.load(&[])?;
        warn_of_problems(&Ledger::open(lock.folder(), &policy.review).unreachable);
        let typed = typed_without_approvals();
        let attempt = Move {
            lock: &lock,
            name: &name,
            pin: &pin,
            old,
            new,
            upstream: None,
            place: None,
            is_alone: true,
            again: typed.iter().map(String::as_str).collect(),
        };
        let (fate, document) = attempt.attempt(&self.review, Some(&self.approvals), json)?;
        answer(json, &document, "").map(|()| fate.exit_code())
    }
}
