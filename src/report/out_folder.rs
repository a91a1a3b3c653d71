//! Chooses and prepares the folder that a report goes to.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::input::user_folder;

/// Older reports in the default place are removed, unless they may still be in the making.
const REPORTS_KEPT: usize = 50;
const IN_USE_FOR: Duration = Duration::from_secs(3600);

/// `inputs` are folders that the report must stay out of.
pub fn prepare(chosen: Option<&Path>, inputs: &[PathBuf]) -> Result<PathBuf> {
    let Some(out) = chosen else { return fresh() };
    let absolute = std::path::absolute(out).with_context(|| format!("--out {}", out.display()))?;
    let existing = absolute.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
    for input in inputs.iter().filter_map(|input| input.canonicalize().ok()) {
        ensure!(
            !existing.starts_with(&input),
            "--out {} lies inside the input {}; choose a folder outside it",
            out.display(),
            input.display()
        );
    }
    fs::create_dir_all(out).with_context(|| format!("cannot create {}; choose another --out", out.display()))?;
    let is_empty = fs::read_dir(out)
        .with_context(|| format!("cannot read {}; choose another --out", out.display()))?
        .next()
        .is_none();
    ensure!(is_empty, "--out {} is not empty; choose a new folder, or empty this one", out.display());
    Ok(out.into())
}

fn fresh() -> Result<PathBuf> {
    let stamp = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-").to_string();
    let create = |parent: &Path, prefix: &str| {
        tempfile::Builder::new().prefix(prefix).tempdir_in(parent).map(tempfile::TempDir::keep)
    };
    let in_state =
        user_folder("XDG_STATE_HOME", ".local/state").map(|state| state.join("reports")).and_then(|reports| {
            fs::create_dir_all(&reports).ok()?;
            prune(&reports, "");
            create(&reports, &stamp).ok()
        });
    // With no home folder to write to, the review is still worth having.
    let in_temporary = || {
        prune(&env::temp_dir(), "skillgate-report-");
        create(&env::temp_dir(), &format!("skillgate-report-{stamp}"))
    };
    in_state.map_or_else(in_temporary, Ok).context("cannot create a folder for the report; name one with --out")
}

fn prune(parent: &Path, prefix: &str) {
    let is_ours = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().strip_prefix(prefix).is_some_and(|stamp| stamp.starts_with("20"))
    };
    let mut reports: Vec<_> = fs::read_dir(parent).into_iter().flatten().flatten().filter(is_ours).collect();
    reports.sort_by_key(fs::DirEntry::file_name);
    for report in &reports[..reports.len().saturating_sub(REPORTS_KEPT)] {
        let age = report.metadata().and_then(|data| data.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(IN_USE_FOR) {
            let _ = fs::remove_dir_all(report.path());
        }
    }
}
