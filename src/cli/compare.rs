//! `skillgate compare` and `skillgate merge`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::arguments::ReviewFlags;
use super::session::{self, Outcome};
use crate::lock::file::LockPath;
use crate::model::text::{command_line, enumerate};
use crate::model::{Status, short_hash};
use crate::report::out_folder;
use crate::review::collections::{self, Shard};
use crate::review::outline::{ReportKind, SCHEMA, ShardReport};
use crate::review::{self, Report};
use crate::skill::folder;
use crate::{input, lock, source};

/// Report what the new version of a skill does that the old one did not
#[derive(Args)]
#[command(after_help = "\
SRC is a folder (a skill, or many), an archive (.zip, .tar.gz, .skill), GIT-URL[#REF[:PATH]], OWNER/REPO, \
a forge's folder URL, or a clictl spec.

Examples:
  skillgate compare --old examples/v1 --new examples/v2
  skillgate compare --new .claude/skills --against main")]
pub struct Compare {
    /// The version that you trust
    #[arg(long, value_name = "SRC", required_unless_present = "against")]
    old: Option<String>,
    /// The update
    #[arg(long, value_name = "SRC")]
    new: String,
    /// Take the old version from this revision of the checkout that --new is in
    #[arg(long, value_name = "REF", conflicts_with = "old")]
    against: Option<String>,
    /// Review only share K of N of the skills; join the shares with `merge`
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Compare {
    pub fn run(self, json: bool) -> Result<u8> {
        let mut new = self.review.source.open(&self.new)?;
        let old = match &self.against {
            Some(reference) => {
                new.ignore_git_folder();
                source::open_revision(Path::new(&self.new), reference)?
            }
            None => source::open(self.old.as_deref().unwrap_or_default(), &self.review.source.baseline_trust())?,
        };
        let pairs = collections::pair(&old, &new)?;
        let inputs = self.old.iter().chain([&self.new]).map(PathBuf::from).collect();
        let mut outcome = session::review(&self.review, ReportKind::Comparison, inputs, |reviewer| {
            reviewer.compare_all(&old, &new, &pairs, self.shard)
        })?;
        if let Some(Shard { index, count }) = self.shard {
            let set = short_hash(pairs.iter().flat_map(|pair| [pair.name(), "\0"]).collect::<String>());
            outcome.report.shard = Some(ShardReport { index, count, set });
            outcome.report.conclude();
        }
        let shown = crate::skill::without_credentials(&self.new);
        match (outcome.report.status, new.is_single()) {
            (Status::Hold, true) => {
                let scenario = self.review.scenario.as_ref().map(|file| file.to_string_lossy());
                let mut words = vec!["skillgate", "accept", "--new", &shown];
                words.extend(scenario.iter().flat_map(|file| ["--scenario", file]));
                words.extend(self.review.static_only.then_some("--static"));
                outcome.suggest("to approve it for a pinned skill", command_line(&words))
            }
            (Status::Inconclusive, true) => {
                outcome.suggest("to give it real inputs", command_line(&["skillgate", "scenario", "init", &shown]))
            }
            _ => {}
        }
        outcome.finish(json)
    }
}

/// Join the reports of all the shards of a comparison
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
            let file = if path.is_dir() { path.join("report.json") } else { path.clone() };
            let report: Report = input::parse_json(&file, &input::read_text(&file)?)?;
            let shard = report
                .shard
                .clone()
                .filter(|_| report.schema == SCHEMA)
                .with_context(|| format!("{} is no shard's report; make it with --shard", file.display()))?;
            parts.push((shard, report, file.with_file_name(".")));
        }
        parts.sort_by_key(|(shard, ..)| shard.index);
        let ShardReport { count, set, .. } = parts[0].0.clone();
        ensure!(
            parts.iter().all(|(shard, ..)| shard.count == count && shard.set == set),
            "these shards are of different comparisons; merge those of one"
        );
        let missing: Vec<_> = (1..=count)
            .filter(|index| !parts.iter().any(|(shard, ..)| shard.index == *index))
            .take(1000)
            .map(|index| format!("{index}/{count}"))
            .collect();
        ensure!(missing.is_empty(), "the set is incomplete; run and add shard {}", enumerate(missing, 10));
        ensure!(parts.len() == count as usize, "a shard is given twice; give each once");

        let out = out_folder::prepare(self.out.as_deref(), &[])?;
        let (mut report, mut pins) = (review::combine(ReportKind::Comparison, Vec::new(), false), Vec::new());
        for (_, part, folder) in parts {
            report.absorb(part);
            pins.extend(LockPath { file: folder.join(lock::FILE_NAME) }.read()?.skills);
            for runs in fs::read_dir(folder.join("runs")).into_iter().flatten().flatten() {
                let target = out.join("runs").join(runs.file_name());
                fs::create_dir_all(&target)?;
                skillgate_runner::unpack(&folder::read(&runs.path())?, &target)
                    .with_context(|| format!("cannot write {}", target.display()))?;
            }
        }
        report.skills.sort_by(|left, right| left.name.cmp(&right.name));
        report.conclude();
        Outcome::new(report, out, pins).finish(json)
    }
}
