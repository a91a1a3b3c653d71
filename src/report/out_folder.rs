//! Chooses and prepares the folder that a report goes to.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::host::{self, user_folder};
use crate::storage::age;

/// Older reports in the default place are removed, unless they may still be in the making.
const REPORTS_KEPT: usize = 50;
const IN_USE_FOR: Duration = Duration::from_secs(3600);

/// `inputs` are folders that the report must stay out of.
pub fn prepare(chosen: Option<&Path>, inputs: &[PathBuf]) -> Result<PathBuf> {
    let Some(out) = chosen else { return fresh() };
    let absolute = std::path::absolute(out).with_context(|| format!("--out {}", out.display()))?;
    let existing = absolute
        .ancestors()
        .find_map(|ancestor| ancestor.canonicalize().ok())
        .unwrap_or_default();
    for input in inputs.iter().filter_map(|input| input.canonicalize().ok()) {
        ensure!(
            !existing.starts_with(&input),
            "--out {} lies inside the input {}; choose a folder outside it",
            out.display(),
            input.display()
        );
    }
    fs::create_dir_all(out)
        .with_context(|| format!("cannot create {}; choose another --out", out.display()))?;
    let is_empty = fs::read_dir(out)
        .with_context(|| format!("cannot read {}; choose another --out", out.display()))?
        .next()
        .is_none();
    ensure!(
        is_empty,
        "--out {} is not empty; choose a new folder, or empty this one",
        out.display()
    );
    Ok(out.into())
}

/// Where reports go by default, each with how their names start. With no home folder to write to, a review is still
/// worth having.
fn default_places() -> impl Iterator<Item = (PathBuf, &'static str)> {
    let in_state =
        user_folder("XDG_STATE_HOME", ".local/state").map(|state| (state.join("reports"), ""));
    in_state
        .into_iter()
        .chain([(env::temp_dir(), "skillgate-report-")])
}

fn fresh() -> Result<PathBuf> {
    let stamp = jiff::Timestamp::now()
        .strftime("%Y%m%d-%H%M%S-")
        .to_string();
    let create = |place: (PathBuf, &str)| {
        fs::create_dir_all(&place.0).ok()?;
        let reports = reports_in(&place);
        let surplus = reports
            .iter()
            .rev()
            .skip(REPORTS_KEPT)
            .filter(|report| age(report) > IN_USE_FOR);
        surplus.for_each(|report| drop(fs::remove_dir_all(report)));
        tempfile::Builder::new()
            .prefix(&format!("{}{stamp}", place.1))
            .tempdir_in(&place.0)
            .ok()
            .map(tempfile::TempDir::keep)
    };
    default_places()
        .find_map(create)
        .context("cannot create a folder for the report; name one with --out")
}

/// The oldest first.
fn reports_in((parent, prefix): &(PathBuf, &str)) -> Vec<PathBuf> {
    let is_ours = |entry: &fs::DirEntry| {
        entry
            .file_name()
            .to_string_lossy()
            .strip_prefix(prefix)
            .is_some_and(|stamp| stamp.starts_with("20"))
            && entry
                .metadata()
                .is_ok_and(|data| data.uid() == nix::unistd::geteuid().as_raw())
    };
    let mut reports: Vec<_> = host::entries(parent)
        .filter(is_ours)
        .map(|entry| entry.path())
        .collect();
    reports.sort();
    reports
}

/// Every report in a default place.
pub fn stored() -> Vec<PathBuf> {
    default_places()
        .flat_map(|place| reports_in(&place))
        .collect()
}
