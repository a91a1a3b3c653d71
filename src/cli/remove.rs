//! `skillgate remove`.

use anyhow::{Context, Result};
use clap::Args;

use super::console_io::Progress;
use super::lock_flag::LockFlag;
use super::pins::names::named_pins;
use super::pins::results::{PinResult, Status, report};
use crate::lock::condition::{Condition, is_kept_by_agent};
use crate::lock::file::{LockPath, Locked};
use crate::lock::{Pin, links, placement};

#[derive(Args)]
#[command(after_help = "\
Of an MCP server, only the pin is removed.

Example:
  skillgate remove invoices")]
pub struct Remove {
    /// The pins to remove
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Also delete folders with edits that were not accepted
    #[arg(long)]
    force: bool,
    /// Remove only the pin
    #[arg(long, conflicts_with = "force")]
    keep_files: bool,
    #[command(flatten)]
    lock: LockFlag,
}

impl Remove {
    pub fn run(self, json: bool) -> Result<u8> {
        let (lock, progress) = (self.lock.open()?, Progress::new());
        let mut results = Vec::new();
        let lockfile = lock.read()?;
        let is_server = |name: &String| {
            lockfile.servers.contains_key(name) && !lockfile.skills.contains_key(name)
        };
        let (servers, skills): (Vec<_>, Vec<_>) = self.names.iter().cloned().partition(is_server);
        let mut skills = named_pins(&lock, &skills)?;
        skills.retain(|name, _| self.names.contains(name));
        for name in servers {
            let mut guard = lock.lock()?;
            if let Some(server) = guard.lockfile.servers.remove(&name) {
                guard.save()?;
                let pin = Pin {
                    sha256: server.sha256,
                    ..Pin::default()
                };
                let note = "the server's files stay, and `skillgate mcp run` no longer starts it";
                results.push(PinResult::new(&name, &pin, Status::Removed).noting(note));
            }
        }
        for (name, pin) in skills {
            progress.show(&format!("removing {name}"));
            let removed = self.remove(&lock, &name);
            results.push(removed.unwrap_or_else(|error| PinResult::failed(&name, &pin, &error)));
        }
        progress.clear();
        report(results, Status::Removed, json)
    }

    fn remove(&self, lock: &LockPath, name: &str) -> Result<PinResult> {
        let mut guard = lock.lock()?;
        let pin = guard
            .lockfile
            .skills
            .remove(name)
            .context("its pin was removed meanwhile")?;
        let mut result = PinResult::new(name, &pin, Status::Removed);
        let Some(path) = &pin.path else {
            return guard.save().map(|()| result);
        };
        if let Some(reason) = self.reason_to_keep(lock, &guard, path) {
            return guard
                .save()
                .map(|()| result.noting(&format!("{path} stays{reason}")));
        }
        let folder = lock
            .writable(path)
            .context("only its pin can be removed, with --keep-files")?;
        match Condition::of(&pin, &folder) {
            Ok(Condition::Edited(edited)) if !self.force => {
                return Ok(PinResult::edited(lock, name, &pin, &edited));
            }
            found => result.save(&pin, found, self.force)?,
        }
        placement::remove(&folder, || {
            guard.save()?;
            links::remove_all_to(lock, &folder);
            Ok(())
        })?;
        Ok(result)
    }

    /// Why the folder is to outlast its pin, as the end of a sentence.
    fn reason_to_keep(&self, lock: &LockPath, guard: &Locked, path: &str) -> Option<String> {
        let real = |path: &str| lock.resolve(path).canonicalize().ok();
        let folder = real(path);
        let overlaps = |pin: &Pin| {
            let pair = pin.path.as_deref().and_then(real).zip(folder.as_ref());
            pair.is_some_and(|(other, folder)| {
                other.starts_with(folder) || folder.starts_with(other)
            })
        };
        if self.keep_files {
            Some(", as you asked".into())
        } else if is_kept_by_agent(&lock.resolve(path)) {
            Some("; uninstall it in the agent, whose cache this is".into())
        } else {
            let (other, _) = guard
                .lockfile
                .skills
                .iter()
                .find(|(_, pin)| overlaps(pin))?;
            Some(format!(", since the pin of {other} has files there too"))
        }
    }
}
