//! `skillgate rollback`.

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::approval::describe_limits;
use super::arguments::PolicyFlag;
use super::console_io::{Progress, answer};
use super::exit_codes::DRIFT;
use super::lock_flag::LockFlag;
use super::pins::change::{PinChange, Place};
use super::pins::content::{ensure_source_allowed, pinned_content};
use super::pins::drift::describe_drift;
use super::pins::names::ensure_pinned;
use super::withdrawn::{heed, ledger_as_kept};
use crate::exercise::subject::Subject;
use crate::lock::{Pin, undone};
use crate::model::text::{printable, printable_path};
use crate::signed::{digests_of, last_standing};
use crate::skill::Skill;

#[derive(Args)]
#[command(after_help = "\
The earlier version gets its reach and approvals back, and `update` passes over the one that was undone.

Example:
  skillgate rollback invoices")]
pub struct Rollback {
    /// The name of the pin
    name: String,
    /// Also if the skill has edits that were never accepted; a copy of them is kept
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
}

impl Rollback {
    pub fn run(self, json: bool) -> Result<u8> {
        let (lock, name) = (self.lock.open()?, &self.name);
        let lockfile = lock.read()?;
        ensure_pinned(&lock, &lockfile, std::slice::from_ref(name))?;
        let pin = &lockfile.skills[name];
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        let stands = |pin: &Pin| ledger.admit_pin(name, pin).is_ok();
        // The way out of a withdrawn version may lead past others, such as the one beneath the user's changes.
        let way_out = (!stands(pin)).then(|| last_standing(pin, stands)).flatten();
        let way_out = way_out.and_then(|found| pin.earlier_that(|it| it.sha256 == found.sha256));
        let earlier = way_out.or_else(|| pin.earlier()).with_context(|| {
            format!("{name} has no earlier version; `skillgate update --to REF` takes any that its source has")
        })?;
        let sources = self.policy.sources()?;
        let cannot = || format!("cannot roll {name} back to {:.12}", earlier.pin.sha256);
        ensure_source_allowed(&lock, &earlier.pin, &sources).with_context(cannot)?;
        heed(ledger.admit_offer(name, &digests_of(&earlier.pin))).with_context(cannot)?;
        let place = Place::of(&lock, pin)?;
        let installed = place.as_ref().and_then(|it| it.content.as_ref());
        let replaced = installed.filter(|it| it.digest != earlier.pin.sha256);
        let edited = replaced.filter(|it| it.digest != pin.sha256 && !pin.was_once(&it.digest));
        if let Some(edited) = edited.filter(|_| !self.force) {
            return self.refuse(pin, edited, json);
        }

        let progress = Progress::new();
        progress.show(&format!("fetching the earlier version of {name}"));
        let content = pinned_content(&lock, name, &earlier.pin, &sources).with_context(cannot)?;
        let read = || Subject::read(None, &content).new_reading.surface;
        let restored = pin.rolled_back_to(earlier, &content, read);
        let saved = replaced.filter(|it| !pin.can_fetch_again(&it.digest));
        let saved = saved.map(undone::save).transpose();
        let saved = saved.with_context(|| format!("{name} was left as it is"))?;
        let change = PinChange {
            name,
            before: pin,
            after: restored,
            content: &content,
        };
        change.write(&lock, place.as_ref())?;
        progress.clear();

        let mut text = format!(
            "ROLLED BACK  {} is pinned at {:.12} again; `update` passes over {:.12}\n",
            printable(name),
            content.digest,
            pin.sha256
        );
        if let Some(saved) = &saved {
            text += &format!(
                "  The files that were there are in {}\n",
                printable_path(saved)
            );
        }
        text += &describe_limits(&lock, name, &change.after);
        let document = json!({
            "status": "ROLLED_BACK",
            "name": name,
            "sha256": content.digest,
            "undone": pin.sha256,
            "saved": saved.map(|it| it.to_string_lossy().into_owned()),
        });
        answer(json, &document, &text).map(|()| 0)
    }

    fn refuse(&self, pin: &Pin, edited: &Skill, json: bool) -> Result<u8> {
        let (differences, listing) = describe_drift(pin, edited);
        let text = format!(
            "DRIFT  {} has edits that were never accepted, and was left as it is\n{listing}\
             Give --force to roll back all the same.\n",
            printable(&self.name)
        );
        let document = json!({"status": "DRIFT", "name": self.name, "differences": differences});
        answer(json, &document, &text).map(|()| DRIFT)
    }
}
