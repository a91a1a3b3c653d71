//! What to tell the user of a policy's rules that do nothing.

use std::collections::BTreeSet;

use crate::lock::file::LockPath;
use crate::lock::installed;
use crate::policy::Policy;
use crate::skill::folder;

/// `known` are the names of the skills under review.
pub fn of(policy: &Policy, mut known: BTreeSet<String>) -> Vec<String> {
    let is_settled = |known: &BTreeSet<String>| policy.idle_tables(known).is_empty();
    // Looking further costs time, and a lockfile that cannot be read is reported by the commands that need it.
    if !is_settled(&known)
        && let Ok(lock) = LockPath::locate(None)
    {
        let pins = lock.read().unwrap_or_default().skills;
        let mut folders = installed::in_project(&lock.project());
        folders.extend(installed::of_user());
        folders.extend(
            pins.values()
                .filter_map(|pin| Some(lock.resolve(pin.path.as_ref()?))),
        );
        known.extend(pins.into_keys());
        known.extend(folders.iter().map(|it| folder::name_of(it)));
        for path in &folders {
            if is_settled(&known) {
                break;
            }
            known.extend(folder::freeze(path).iter().flat_map(|skill| skill.names()));
        }
    }
    [policy.idle_rules(), policy.idle_tables(&known)].concat()
}
