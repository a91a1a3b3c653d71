//! The updates that are known to wait, without asking any source.

use super::problems::Problems;
use crate::cli::update::BRANCH_PREFIX;
use crate::lock::Lockfile;
use crate::lock::file::LockPath;
use crate::lock::news::{self, News};
use crate::overview::{Update, Updates};
use crate::source::OwnRepository;

pub fn of(lock: &LockPath, lockfile: &Lockfile, problems: &mut Problems) -> Updates {
    let mut checks = problems.unless_read("which updates wait", news::recall(lock));
    let (mut updates, mut dates) = (Updates::default(), Vec::new());
    let pins = lockfile.skills.iter();
    for (name, pin) in pins.filter(|(_, pin)| pin.source.is_some() && !pin.paused) {
        let Some(check) = checks.remove(name).filter(|check| check.is_of(pin)) else {
            updates.unchecked.push(name.clone());
            continue;
        };
        dates.push(check.checked_at.clone());
        if check.status != News::Current {
            updates.known.push(Update {
                name: name.clone(),
                status: check.status,
                latest: check.latest,
                checked_at: check.checked_at,
            });
        }
    }
    updates.checked_at = dates.into_iter().min();
    let repository = OwnRepository::around(lock.folder());
    if let Some(repository) = repository.ok().filter(|it| it.head().is_ok()) {
        let branches = repository.unmerged_branches(BRANCH_PREFIX);
        updates.branches = problems.unless_read("which branches hold updates", branches);
    }
    updates
}
