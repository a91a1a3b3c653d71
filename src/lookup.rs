//! Finds the lockfile or the policy that applies in a folder.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::host::user_folder;
use crate::skill::folder::holds_skill;

/// The nearest file of this name from the working folder upward, or else the user's own.
pub fn find_setting(name: &str) -> Option<PathBuf> {
    setting_above(&env::current_dir().ok()?, name).or_else(|| user_setting(name))
}

pub fn user_setting(name: &str) -> Option<PathBuf> {
    Some(user_folder("XDG_CONFIG_HOME", ".config")?.join(name))
        .filter(|path| path.symlink_metadata().is_ok())
}

/// Anyone can leave a file in a shared folder such as /tmp.
pub fn is_shared(folder: &std::fs::Permissions) -> bool {
    folder.mode() & 0o1002 == 0o1002
}

/// One that lies in a skill is passed over, since a skill must not set the rules that it is judged by.
pub fn setting_above(start: &Path, name: &str) -> Option<PathBuf> {
    let is_anyones = |folder: &Path| {
        folder != start
            && folder
                .metadata()
                .is_ok_and(|data| is_shared(&data.permissions()))
    };
    let is_usable = |folder: &&Path| {
        folder.join(name).symlink_metadata().is_ok()
            && !is_anyones(folder)
            && !folder.ancestors().any(holds_skill)
    };
    start
        .ancestors()
        .find(is_usable)
        .map(|folder| folder.join(name))
}
