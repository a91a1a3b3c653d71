//! Keeps installed packages by their hashes. A sandbox is only ever shown them read-only.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host;
use crate::model::dependency::Dependency;
use crate::model::matching::is_within;
use crate::model::sha256;
use crate::storage;

/// The real paths of all caches, of which no run may change any. They are made if they are missing, or a run could.
pub fn guarded() -> Vec<String> {
    let packages = folder().inspect(|it| drop(fs::create_dir_all(it)));
    let all = [host::cache_folder(), packages].into_iter().flatten();
    let mut real = Vec::from_iter(all.filter_map(host::real_path));
    real.dedup_by(|inner, outer| is_within(inner, outer));
    real
}

pub fn folder() -> Option<PathBuf> {
    Some(host::cache_folder()?.join("packages"))
}

/// The folder that holds `packages` as installed for `platform`. If there is none yet, `fill` is given an empty one.
pub(super) fn entry(
    platform: &str,
    packages: &[Dependency],
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<String> {
    let top = folder().context("there is no folder for the cache; set HOME or XDG_CACHE_HOME")?;
    let identity = packages
        .iter()
        .map(|it| (it.place(), it.label(), &it.hashes));
    let key = sha256(serde_json::to_vec(&(platform, Vec::from_iter(identity)))?);
    let (done, staged) = (top.join(&key).join("done"), top.join(&key).join("staged"));
    let cannot = || format!("cannot write to {}; set XDG_CACHE_HOME", top.display());
    if !done.is_dir() {
        let _only_writer = storage::lock_folder(&top.join(&key)).with_context(cannot)?;
        if !done.is_dir() {
            // Left by a fetch that was killed.
            let _ = fs::remove_dir_all(&staged);
            fs::create_dir(&staged).with_context(cannot)?;
            fill(&staged).inspect_err(|_| drop(fs::remove_dir_all(&staged)))?;
            fs::rename(&staged, &done).with_context(cannot)?;
        }
    }
    host::real_path(&done).with_context(|| format!("{} is not UTF-8", done.display()))
}
