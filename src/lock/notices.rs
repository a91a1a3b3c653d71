//! Finds what keeps an agent from loading a skill, though no digest shows it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::file::LockPath;
use super::links::{Link, LinkState};
use super::{Lockfile, installed};
use crate::host;
use crate::skill::folder::holds_skill;

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    /// As a lockfile would have it.
    pub path: String,
    pub problem: Problem,
}

#[derive(Clone, Copy, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    /// A link that a pin lists does not lead to its folder.
    MissingLink,
    BrokenLink,
    /// The main file is not spelled `SKILL.md`.
    MisspelledMainFile,
}

/// Those of the pins, and of the agents' folders around them.
pub fn find(lock: &LockPath, lockfile: &Lockfile) -> Vec<Notice> {
    let mut notices = Vec::new();
    let mut entries: Vec<PathBuf> = installed::skill_folders(lock)
        .iter()
        .flat_map(host::paths_in)
        .collect();
    for pin in lockfile.skills.values() {
        let Some(folder) = pin
            .path
            .as_ref()
            .and_then(|path| lock.resolve(path).canonicalize().ok())
        else {
            // They come back with the folder, and are not to be removed as broken.
            let dangling = pin.links.iter().filter(|it| lock.resolve(it).is_symlink());
            notices.extend(dangling.map(|path| Notice {
                path: path.clone(),
                problem: Problem::MissingLink,
            }));
            continue;
        };
        for path in &pin.links {
            if !Link::new(lock, path, &folder).is_ok_and(|link| link.state() == LinkState::Right) {
                notices.push(Notice {
                    path: path.clone(),
                    problem: Problem::MissingLink,
                });
            }
        }
        entries.push(folder);
    }
    for entry in entries {
        if entry.is_symlink() && !entry.exists() {
            notices.push(Notice {
                path: lock.portable_link(&entry),
                problem: Problem::BrokenLink,
            });
        }
        notices.extend(of_main_file(lock, &entry));
    }
    notices.sort();
    notices.dedup_by(|later, first| later.path == first.path);
    notices
}

pub fn of_main_file(lock: &LockPath, folder: &Path) -> Option<Notice> {
    if !holds_skill(folder) || host::entries(folder).any(|entry| entry.file_name() == "SKILL.md") {
        return None;
    }
    let is_main = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
    };
    Some(Notice {
        path: lock.portable_link(&host::paths_in(folder).find(is_main)?),
        problem: Problem::MisspelledMainFile,
    })
}
