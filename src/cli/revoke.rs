//! `skillgate revoke`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;

use super::arguments::PolicyFlag;
use super::console_io::answer;
use super::lock_flag::LockFlag;
use super::withdrawn::ledger_of;
use crate::lock::Lockfile;
use crate::model::text::{printable, printable_path};
use crate::signed::{FOLDER_NAME, Statement, Withdrawal, digests_of};

const DIGEST_DIGITS: usize = 64;
/// As many as commands show.
const MIN_DIGITS: usize = 12;

#[derive(Args)]
#[command(after_help = "\
Commit the files that it writes. Every project that has or imports them then refuses to install or run that version.

Example:
  skillgate revoke invoices --sign ~/.ssh/id_ed25519 --reason 'Sends the ledger elsewhere'")]
pub struct Revoke {
    /// A pin, for its present version, or the digest of any version
    #[arg(value_name = "NAME|DIGEST")]
    version: String,
    /// Your SSH key; for one in ssh-agent, its .pub file
    #[arg(long, value_name = "KEY")]
    sign: PathBuf,
    /// Why, for everyone who is stopped by it
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
}

impl Revoke {
    pub fn run(self, json: bool) -> Result<u8> {
        let (lock, reason) = (self.lock.locate()?, self.reason.trim());
        ensure!(!reason.is_empty(), "a withdrawal needs a --reason");
        let lockfile = lock.read()?;
        let digest = self.digest_in(&lockfile)?;
        let withdrawal = Withdrawal {
            digest: digest.clone(),
            reason: reason.into(),
        };
        let signed = Statement::Withdrawal(withdrawal).sign(&self.sign)?;
        let signer = match ledger_of(&lock, &self.policy)?.signer_of(&signed) {
            Ok(signer) => signer.name,
            Err(flaw) => {
                bail!("nothing was withdrawn, since the withdrawal would not count: {flaw}")
            }
        };
        let folder = lock.folder().join(FOLDER_NAME);
        signed.write_with(&folder, || Ok(()))?;

        let mut text = format!(
            "REVOKED  {digest:.12}, by {}\n  Commit {} and its .sig, so that others learn of it.\n",
            printable(&signer),
            printable_path(&folder.join(&signed.name))
        );
        let mut stopped = Vec::new();
        for (name, pin) in &lockfile.skills {
            let digests = digests_of(pin);
            if !digests.contains(&digest) {
                continue;
            }
            stopped.push(name);
            text += &format!(
                "  {} is refused from now on; leave this version with `skillgate rollback`, `update` or `remove`.\n",
                printable(name)
            );
            if let Some(beneath) = digests.get(1).filter(|it| **it != digest) {
                text += &format!(
                    "  This version has your changes. To withdraw its source's too, revoke {beneath:.12}.\n"
                );
            }
        }
        for (name, _) in lockfile
            .servers
            .iter()
            .filter(|(_, pin)| pin.sha256 == digest)
        {
            stopped.push(name);
            text += &format!(
                "  The server {} is refused from now on; pin another version with `skillgate mcp pin`, or `remove` it.\n",
                printable(name)
            );
        }
        let document = json!({
            "status": "REVOKED",
            "sha256": digest,
            "signer": signer,
            "signed": format!("{FOLDER_NAME}/{}", signed.name),
            "pins": stopped,
        });
        answer(json, &document, &text).map(|()| 0)
    }

    /// The start of a digest will do for a version that the lockfile knows.
    fn digest_in(&self, lockfile: &Lockfile) -> Result<String> {
        let given = &self.version;
        let of_skill = lockfile.skills.get(given).map(|pin| &pin.sha256);
        if let Some(digest) = of_skill.or(lockfile.servers.get(given).map(|pin| &pin.sha256)) {
            return Ok(digest.to_ascii_lowercase());
        }
        let start = given.trim_start_matches("sha256:").to_ascii_lowercase();
        ensure!(
            (MIN_DIGITS..=DIGEST_DIGITS).contains(&start.len())
                && start.chars().all(|digit| digit.is_ascii_hexdigit()),
            "{given} is neither a pin nor a digest of {MIN_DIGITS} to {DIGEST_DIGITS} hex digits; `skillgate list --json` shows both"
        );
        if start.len() == DIGEST_DIGITS {
            return Ok(start);
        }
        let pins = lockfile.skills.values();
        let versions = pins.flat_map(|pin| pin.history.iter().chain([pin]));
        let mut known = BTreeSet::from_iter(lockfile.servers.values().map(|pin| &pin.sha256));
        for pin in versions {
            known.insert(&pin.sha256);
            known.extend(pin.upstream.iter().map(|it| &it.sha256));
        }
        known.retain(|digest| digest.starts_with(&start) && digest.len() == DIGEST_DIGITS);
        match Vec::from_iter(known)[..] {
            [digest] => Ok(digest.clone()),
            _ => bail!(
                "{given} does not start the digest of exactly one version in the lockfile; give all {DIGEST_DIGITS} digits, and no commit's id"
            ),
        }
    }
}
