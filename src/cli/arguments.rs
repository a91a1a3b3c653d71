//! Groups of flags that several commands share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, value_parser};

use crate::exercise::scenario::{self, CPU_PERCENT, MEMORY_MIB, RunnerKind, TASKS_MAX};
use crate::observe::RunnerOptions;
use crate::review::Options;

#[derive(Args, Default)]
#[command(next_help_heading = "Runner")]
pub struct RunnerFlags {
    /// How limits are enforced [default: local]
    #[arg(long, value_enum)]
    runner: Option<RunnerKind>,
    /// Memory for each run [default: 1024]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(MEMORY_MIB))]
    memory_mib: Option<u64>,
    /// Processes and threads for each run [default: 256]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(TASKS_MAX))]
    tasks_max: Option<u64>,
    /// Percent of one CPU for each run; needs a cgroup [default: 100]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(CPU_PERCENT))]
    cpu_percent: Option<u64>,
    /// Show this folder read-only inside the sandbox, such as a virtual environment
    #[arg(long, value_name = "PATH")]
    mount: Vec<PathBuf>,
    /// Runs at a time [default: the number of CPUs]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Let each run use every CPU; tracing is slower, but parallel scripts are faster
    #[arg(long)]
    share_cpus: bool,
}

impl RunnerFlags {
    pub fn options(&self) -> RunnerOptions {
        RunnerOptions {
            require_cgroup: self.runner.map(|kind| kind == RunnerKind::Cgroup),
            memory_mib: self.memory_mib,
            tasks_max: self.tasks_max,
            cpu_percent: self.cpu_percent,
            mounts: self.mount.clone(),
            jobs: self.jobs.map(usize::from),
            share_cpus: self.share_cpus || self.cpu_percent > Some(100),
        }
    }
}

#[derive(Args, Default)]
pub struct ReviewFlags {
    /// Run this scenario or suite instead of commands worked out from the skill
    #[arg(long, value_name = "FILE")]
    pub scenario: Option<PathBuf>,
    /// Only read the skill; needs no sandbox
    #[arg(long = "static", conflicts_with_all = ["scenario", "require_run"])]
    pub static_only: bool,
    /// Write hidden text, decoded, to this file; reports never show it
    #[arg(long, value_name = "FILE")]
    pub reveal: Option<PathBuf>,
    /// Be INCONCLUSIVE if any changed script did not run
    #[arg(long)]
    pub require_run: bool,
    /// A new or empty folder for the reports [default: one under $XDG_STATE_HOME/skillgate]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub runner: RunnerFlags,
}

impl ReviewFlags {
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            scenarios: self.scenario.as_deref().map(scenario::load).transpose()?.unwrap_or_default(),
            static_only: self.static_only,
            require_run: self.require_run,
            runner: self.runner.options(),
        })
    }
}
