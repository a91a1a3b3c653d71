//! Holds a skill that matches its pin to the withdrawals. Unless one names it, that costs a listing of each folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::pins::{Checked, Pins, Verified};
use crate::lookup;
use crate::policy::{self, Policy};
use crate::signed::Ledger;

/// By lockfile. Each is opened when a skill first needs it.
#[derive(Default)]
pub struct Withdrawals(BTreeMap<PathBuf, Ledger>);

impl Withdrawals {
    /// The project's withdrawals reach a skill that is pinned elsewhere too. `policy` is the project's.
    pub fn check(&mut self, skill: Verified, pins: &Pins, policy: &Policy) -> Result<Checked> {
        let nearest = pins.files().next().unwrap_or(&skill.lockfile);
        let elsewhere = Some(skill.lockfile.as_path()).filter(|file| *file != nearest);
        for file in [nearest].into_iter().chain(elsewhere) {
            if !self.0.contains_key(file) {
                let ledger = match file == nearest {
                    true => Ledger::open(&file.with_file_name(""), &policy.review),
                    false => ledger_beside(file)?,
                };
                self.0.insert(file.into(), ledger);
            }
            if let Err(barred) = self.0[file].admit_pinned(&skill.pin, &skill.digests) {
                return Ok(Err(format!("REVOKED: {barred}")));
            }
        }
        Ok(Ok(skill))
    }
}

/// Under the policy that applies where `lockfile` lies.
pub fn ledger_beside(lockfile: &Path) -> Result<Ledger> {
    let (folder, name) = (lockfile.with_file_name(""), policy::file::FILE_NAME);
    let file = lookup::setting_above(&folder, name).or_else(|| lookup::user_setting(name));
    let policy = policy::file::load(file.as_deref())?;
    Ok(Ledger::open(&folder, &policy.review))
}
