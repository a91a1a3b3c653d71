//! `skillgate verify`.

mod entry;
mod inspection;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

pub use self::entry::Entry;
use self::entry::Verdict;
pub use self::inspection::Inspection;
use super::arguments::{AdvisoriesFlag, PolicyFlag, SourceFlags};
use super::console_io::{answer, warn};
use super::lock_flag::LockFlag;
use super::mcp::status::of_servers;
use super::pins::advice::warn_of;
use super::pins::names::PinsByPath;
use super::pins::{packages, plugins};
use super::withdrawn::ledger_as_kept;
use crate::lock::file::LockPath;
use crate::lock::{Lockfile, notices};
use crate::parallel;

#[derive(Args)]
#[command(after_help = "\
It exits 2 if a skill has changed, is missing, has no pin or was revoked.

Example:
  skillgate verify")]
pub struct Verify {
    /// One skill [default: every pin, and every skill of the project]
    #[arg(long, value_name = "SRC")]
    skill: Option<String>,
    /// The pin's name [default: that of the skill's folder]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    advisories: AdvisoriesFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl Verify {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let lockfile = lock.read()?;
        let mut entries = self.inspect(&lock, &lockfile)?;
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        for entry in &mut entries {
            entry.hold_to(&ledger, lockfile.skills.get(&entry.name));
        }
        self.look_up_packages(&lock, &lockfile, &mut entries)?;
        let (notices, servers) = match self.skill {
            Some(_) => Default::default(),
            None => (
                notices::find(&lock, &lockfile),
                of_servers(&lock, &lockfile, &ledger, self.name.as_deref()),
            ),
        };
        notices.iter().for_each(warn_of);
        self.warn_of_revoked_seals(&lockfile);
        ensure!(
            !entries.is_empty() || !servers.is_empty(),
            "there is no such pin or skill to verify for {}; make pins with `skillgate pin`",
            lock.file.display()
        );

        let status = Verdict::of_all(&entries, servers.iter().map(|it| it.status));
        let document =
            json!({"status": status, "skills": entries, "servers": servers, "notices": notices});
        let mut text = String::from_iter(entries.iter().map(Entry::text));
        text.extend(servers.iter().map(|it| it.text(8, &self.lock.words())));
        answer(json, &document, &text).map(|()| status.exit_code())
    }

    fn inspect(&self, lock: &LockPath, lockfile: &Lockfile) -> Result<Vec<Entry>> {
        let inspection = Inspection {
            lock,
            lockfile,
            summarises: false,
        };
        let Some(source) = &self.skill else {
            let mut all = inspection.of_all(self.lock.user)?;
            all.retain(|entry| self.name.as_ref().is_none_or(|name| entry.name == *name));
            return Ok(all);
        };
        let (chosen, skill) =
            plugins::open_for_pin(&self.source, lock, self.name.as_deref(), source)?;
        let name = PinsByPath::of(lockfile).name_for(lock, chosen.as_deref(), &skill)?;
        plugins::warn_if_part(lock, &skill);
        let pinned = lockfile.skills.get(&name).map_or("", |pin| &pin.sha256);
        Ok(vec![inspection.of_one(name, &skill.in_form_of(pinned))])
    }

    fn look_up_packages(
        &self,
        lock: &LockPath,
        lockfile: &Lockfile,
        entries: &mut [Entry],
    ) -> Result<()> {
        let Some(feed) = self.advisories.feed() else {
            return Ok(());
        };
        let policy = self.policy.load(&[])?;
        let look_up = |Entry { name, .. }: &Entry| {
            let pin = lockfile.skills.get(name)?;
            Some(packages::advisories(&feed, &policy, lock, name, pin))
        };
        let outcomes = parallel::map(entries, skillgate_runner::usable_cpus().len(), look_up);
        for (entry, outcome) in entries.iter_mut().zip(outcomes) {
            entry.advise(outcome.unwrap_or_default());
        }
        Ok(())
    }

    /// The content was reviewed whoever sealed it, so its pin stands.
    fn warn_of_revoked_seals(&self, lockfile: &Lockfile) {
        let pins = lockfile.skills.iter();
        let sealed =
            Vec::from_iter(pins.filter_map(|(name, pin)| Some((name, pin.signer.as_ref()?))));
        if sealed.is_empty() {
            return;
        }
        let store = match self.source.trust().load_store() {
            Ok(store) => store,
            Err(error) => return warn(&format!("cannot tell which keys are revoked: {error:#}")),
        };
        for (name, signer) in sealed.iter().filter(|(_, it)| store.has_revoked(it)) {
            warn(&format!(
                "{name} was sealed by a key that is now revoked ({signer}); review it again with `skillgate assess`"
            ));
        }
    }
}
