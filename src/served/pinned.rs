//! Holds a command and its code to a server's pin.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::code::Code;
use crate::guard::redaction::redact;
use crate::lock::file::LockPath;
use crate::lock::servers::ServerPin;

const PROJECT: &str = "{project}";

/// A command as a lockfile holds it, which is shared among people whose projects lie elsewhere and whose keys differ.
pub fn spelled(lock: &LockPath, command: &[String]) -> Vec<String> {
    let project = lock.folder().to_string_lossy();
    let spell = |word: &String| {
        let inside = word.strip_prefix(&*project);
        if let Some(rest) = inside.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            return format!("{PROJECT}{rest}");
        }
        // What is hidden is not compared, so it must not be able to hold code.
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_.:/@=+%?,".contains(letter);
        match word.chars().all(is_plain) {
            true => redact(word),
            false => word.clone(),
        }
    };
    command.iter().map(spell).collect()
}

/// A lockfile's command as it is typed on this machine.
pub fn as_typed(lock: &LockPath, command: &[String]) -> Vec<String> {
    let typed = |word: &String| match word.strip_prefix(PROJECT) {
        Some(rest) => format!("{}{rest}", lock.folder().display()),
        None => word.clone(),
    };
    command.iter().map(typed).collect()
}

/// What the pinned command would run now.
pub fn code_of(lock: &LockPath, pin: &ServerPin) -> Result<Code> {
    let (folder, mounts) = (lock.resolve(&pin.folder), pin.mounts.iter());
    let mounts = Vec::from_iter(mounts.map(|mount| lock.resolve(mount)));
    let code = Code::named_by(&as_typed(lock, &pin.command), &folder, lock, &mounts)?;
    ensure!(
        code.fetching.is_none() || !pin.dependencies.is_empty(),
        "its package is not installed; install the project's packages"
    );
    Ok(code)
}

/// The files and packages in which `code` is not what was pinned.
pub fn code_differences(pin: &ServerPin, code: &Code) -> Vec<String> {
    let names = BTreeSet::from_iter(pin.code.keys().chain(code.digests.keys()));
    let differs = |name: &&String| pin.code.get(*name) != code.digests.get(*name);
    names.into_iter().filter(differs).cloned().collect()
}
