//! `skillgate merge`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::session::Outcome;
use crate::lock::file::LockPath;
use crate::model::text::enumerate;
use crate::report::out_folder;
use crate::review::outline::{ReportKind, SCHEMA, ShardReport};
use crate::review::{self, Report};
use crate::skill::folder;
use crate::{host, input, lock};

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate merge shard-1 shard-2 --out report")]
pub struct Merge {
    /// Each shard's --out folder, or its report.json
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// A new or empty folder for the reports [default: one under $XDG_STATE_HOME/skillgate]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Merge {
    pub fn run(self, json: bool) -> Result<u8> {
        let mut parts = Vec::new();
        for path in &self.shards {
            let file = if path.is_dir() {
                path.join("report.json")
            } else {
                path.clone()
            };
            let report: Report = input::parse_json(&file, &input::read_text(&file)?)?;
            let shard = report
                .shard
                .clone()
                .filter(|_| report.schema == SCHEMA)
                .with_context(|| {
                    format!(
                        "{} is no shard's report; make it with --shard",
                        file.display()
                    )
                })?;
            parts.push((shard, report, file.with_file_name(".")));
        }
        parts.sort_by_key(|(shard, ..)| shard.index);
        let ShardReport { count, set, .. } = parts[0].0.clone();
        ensure!(
            parts
                .iter()
                .all(|(shard, ..)| shard.count == count && shard.set == set),
            "these shards are of different comparisons; merge those of one"
        );
        let missing: Vec<_> = (1..=count)
            .filter(|index| !parts.iter().any(|(shard, ..)| shard.index == *index))
            .take(1000)
            .map(|index| format!("{index}/{count}"))
            .collect();
        ensure!(
            missing.is_empty(),
            "the set is incomplete; run and add shard {}",
            enumerate(missing, 10)
        );
        ensure!(
            parts.len() == count as usize,
            "a shard is given twice; give each once"
        );

        let out = out_folder::prepare(self.out.as_deref(), &[])?;
        let (mut report, mut pins) = (
            review::combine(ReportKind::Comparison, Vec::new(), false),
            Vec::new(),
        );
        for (_, part, folder) in parts {
            report.absorb(part);
            pins.extend(
                LockPath::locate(Some(&folder.join(lock::FILE_NAME)))?
                    .read()?
                    .skills,
            );
            for runs in host::entries(folder.join("runs")) {
                let target = out.join("runs").join(runs.file_name());
                fs::create_dir_all(&target)?;
                skillgate_runner::unpack(&folder::read(&runs.path())?, &target)
                    .with_context(|| format!("cannot write {}", target.display()))?;
            }
        }
        report
            .skills
            .sort_by(|left, right| left.name.cmp(&right.name));
        report.conclude();
        Outcome::new(report, out, pins).finish(json)
    }
}
