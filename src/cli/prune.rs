//! `skillgate prune`.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::arguments::PolicyFlag;
use super::console_io::{answer, warn};
use super::lock_flag::LockFlag;
use crate::lock::file::LockPath;
use crate::lock::{self, cache};
use crate::lookup;
use crate::model::text::count;
use crate::report::out_folder;
use crate::signed::kept_reviews;
use crate::storage::{self, temporary};

#[derive(Args)]
#[command(after_help = "\
No pin is touched. Where another project loses the copy of a pinned skill, `accept` takes it from the skill's folder \
or from --old.

Example:
  skillgate prune --days 7")]
pub struct Prune {
    /// Keep what is younger than this; 0 keeps nothing
    #[arg(long, value_name = "N", default_value = "30")]
    days: u16,
    /// Only count what would be removed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
}

impl Prune {
    pub fn run(self, json: bool) -> Result<u8> {
        let mut pinned = BTreeSet::new();
        let own = lookup::user_setting(lock::FILE_NAME).map(|file| LockPath::locate(Some(&file)));
        for lock in [self.lock.open()?].into_iter().chain(own.transpose()?) {
            for pin in lock.read()?.skills.values() {
                // The next update merges with upstream's version.
                let base = pin.source.as_ref().map(|_| pin.upstream_version().sha256);
                let needed = base.iter().chain([&pin.sha256]);
                pinned.extend(needed.filter_map(|it| cache::path_of(it)));
            }
        }
        let (mut reports, mut copies) = (out_folder::stored(), cache::stored());
        copies.retain(|copy| !pinned.contains(copy));
        // A policy that cannot be read may import any of them.
        let policy = self.policy.load(&[]).inspect_err(|error| {
            warn(&format!("imported reviews are left as they are: {error:#}"));
        });
        let mut reviews = policy
            .map(|it| kept_reviews(&it.review))
            .unwrap_or_default();
        for paths in [&mut reports, &mut copies, &mut reviews] {
            paths.retain(|path| {
                storage::age(path) >= Duration::from_secs(u64::from(self.days) * 24 * 3600)
            });
        }
        if !self.dry_run {
            temporary::clear_abandoned_folders();
            for path in reports.iter().chain(&copies).chain(&reviews) {
                let removed = if path.is_dir() {
                    fs::remove_dir_all(path)
                } else {
                    fs::remove_file(path)
                };
                removed.with_context(|| {
                    format!("cannot remove {}; check its owner and mode", path.display())
                })?;
            }
        }
        let verb = if self.dry_run {
            "Would remove"
        } else {
            "Removed"
        };
        let imported = match reviews.len() {
            0 => String::new(),
            files => format!(", and {} of imported reviews", count(files, "file")),
        };
        let text = format!(
            "{verb} {} and {}{imported}\n",
            count(reports.len(), "report"),
            count(copies.len(), "kept skill")
        );
        answer(
            json,
            &json!({"reports": reports, "content": copies, "reviews": reviews, "dryRun": self.dry_run}),
            &text,
        )
        .map(|()| 0)
    }
}
