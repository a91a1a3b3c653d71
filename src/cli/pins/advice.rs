//! Words what is wrong around a pin, and the command that mends it.

use crate::cli::console_io::warn;
use crate::lock::file::LockPath;
use crate::lock::notices::{Notice, Problem};
use crate::model::text::{command_line, printable};

/// A command of ours on this lockfile, to be typed in the working folder.
pub fn command(lock: &LockPath, words: &[&str]) -> String {
    let file = lock.file.to_string_lossy();
    let flag: &[&str] = if lock.is_nearest() {
        &[]
    } else {
        &["--lock", &file]
    };
    printable(&command_line(&[&["skillgate"], words, flag].concat()))
}

pub fn warn_of(notice: &Notice) {
    warn(&describe_notice(notice));
}

pub fn describe_notice(notice: &Notice) -> String {
    let path = &notice.path;
    match notice.problem {
        Problem::MissingLink => {
            format!("{path} does not lead to its pinned skill; restore it with `skillgate sync`")
        }
        Problem::BrokenLink => format!(
            "{path} is a broken link, from which no agent loads a skill; restore its target or remove it"
        ),
        Problem::MisspelledMainFile => {
            format!("an agent will not load {path}; it must be named SKILL.md")
        }
    }
}
