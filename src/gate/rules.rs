//! The policy, the signers and the withdrawals of the base, which a change cannot alter for itself.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::outline::{Gate, Notice, Objection};
use crate::input;
use crate::model::encoding::decode;
use crate::policy::{self, Policy};
use crate::signed::{FOLDER_NAME, Statement};
use crate::source::base::{Base, Commit};
use crate::storage::temporary::TemporaryFolder;

pub struct Rules {
    /// A copy, unless the user named one.
    pub policy_file: PathBuf,
    /// Its paths lead to the base's keys, and to the imports as they are now.
    pub policy: Policy,
    /// Where the working tree has the files of keys.
    key_files: Vec<PathBuf>,
    _copies: TemporaryFolder,
}

impl Rules {
    /// Those that hold in the folder `here`. A `chosen` policy is taken as it lies, and so are its keys.
    pub fn of(base: &Base, here: &Path, chosen: Option<&Path>) -> Result<Self> {
        let (copies, commit) = (TemporaryFolder::new()?, &base.target);
        let copy = |name: &str, content: Option<Vec<u8>>| -> Result<PathBuf> {
            let file = copies.path().join(name);
            let written = content.map(|it| fs::write(&file, it)).transpose();
            written.context("cannot copy the base's rules; free some space, or set TMPDIR")?;
            Ok(file)
        };
        let mut key_files = Vec::new();
        let (policy_file, policy) = match chosen {
            Some(file) => (file.into(), policy::file::load(Some(file))?),
            None => {
                let (file, text) = nearest_policy(commit, here)?;
                let unusable = || format!("cannot use the base's policy, {}", commit.name(&file));
                let mut policy = policy::file::parse(&file, &text).with_context(unusable)?;
                let review = &mut policy.review;
                let named = [
                    ("signers", &mut review.signers),
                    ("revoked", &mut review.revoked_keys),
                ];
                for (name, path) in named {
                    let file = path.as_ref().map(|it| review.folder.join(it));
                    if let Some(file) = file.filter(|it| commit.could_hold(it)) {
                        *path = Some(copy(name, commit.bytes(&file)?)?);
                        key_files.push(commit.real_path(&file)?);
                        key_files.push(file);
                    }
                }
                (copy(policy::file::FILE_NAME, Some(text.into()))?, policy)
            }
        };
        Ok(Rules {
            policy_file,
            policy,
            key_files,
            _copies: copies,
        })
    }

    pub(super) fn exempts(&self, skill: &str) -> bool {
        self.policy.guard.exempt.iter().any(|it| it == skill)
    }

    /// Lists each change of the rules, and objects where a withdrawal would be lost.
    pub(super) fn check_changes(
        &self,
        base: &Base,
        changed: &BTreeSet<PathBuf>,
        gate: &mut Gate,
    ) -> Result<()> {
        let (start, review) = (&base.start, &self.policy.review);
        let shelves = review
            .import
            .iter()
            .map(|it| start.real_path(&review.folder.join(it)));
        let shelves = shelves.collect::<Result<Vec<_>>>()?;
        let mut rule_files = self.key_files.clone();
        rule_files.push(start.real_path(&review.folder.join(policy::file::FILE_NAME))?);
        for file in changed {
            let shown = file
                .strip_prefix(&start.top)
                .unwrap_or(file)
                .to_string_lossy();
            let is_shelf =
                |it: &Path| it.ends_with(FOLDER_NAME) || shelves.iter().any(|own| own == it);
            if file.ends_with(policy::file::FILE_NAME) || rule_files.contains(file) {
                let before = start.bytes(file).ok().flatten().unwrap_or_default();
                let before = decode(&before).unwrap_or_default();
                // What a link leads to may be a secret of this machine.
                let now = match fs::read_link(file) {
                    Ok(target) => format!("-> {}", target.display()),
                    Err(_) => input::read_text(file).unwrap_or_default(),
                };
                let (added, removed) = (lines_only_in(&now, &before), lines_only_in(&before, &now));
                gate.note(&shown, Notice::RulesChanged { added, removed });
            } else if file.parent().is_some_and(is_shelf) && is_withdrawal(start, file) {
                gate.object(&shown, Objection::WithdrawalDeleted);
            }
        }
        Ok(())
    }
}

/// With none in the commit there are no rules. Those of the machine that runs the gate are nobody's decision.
fn nearest_policy(commit: &Commit, here: &Path) -> Result<(PathBuf, String)> {
    for folder in here.ancestors().filter(|it| it.starts_with(&commit.top)) {
        let file = folder.join(policy::file::FILE_NAME);
        if let Some(text) = commit.text(&file)? {
            return Ok((file, text));
        }
    }
    Ok((here.join(policy::file::FILE_NAME), String::new()))
}

/// Whether `file` is a withdrawal in `commit`, or the signature of one.
fn is_withdrawal(commit: &Commit, file: &Path) -> bool {
    let statement = match file.extension().is_some_and(|it| it == "sig") {
        true => file.with_extension(""),
        false => file.into(),
    };
    let text = commit.text(&statement).ok().flatten().unwrap_or_default();
    matches!(Statement::parse(&text), Ok(Statement::Withdrawal(_)))
}

fn lines_only_in(text: &str, other: &str) -> Vec<String> {
    let known = BTreeSet::from_iter(other.lines().map(str::trim));
    let lines = text.lines().map(str::trim);
    let own = lines.filter(|line| !line.is_empty() && !known.contains(line));
    own.map(String::from).collect()
}
