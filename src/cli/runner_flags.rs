//! The flags that say where runs happen, and within which limits.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};

use crate::exercise::scenario::Scenario;
use crate::exercise::scenario::format::{
    CPU_PERCENT, MEMORY_MIB, RunnerChoice, RunnerKind, TASKS_MAX,
};
use crate::observe::RunnerOptions;
use crate::observe::guest::Address;

#[derive(Args, Clone)]
#[command(next_help_heading = "Runner")]
pub struct RunnerFlags {
    /// Where the sandboxes run [default: local]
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
    /// The guest for --runner vm, as ssh knows it
    #[arg(long, value_name = "HOST")]
    vm_host: Option<String>,
    /// The same release of skillgate in the guest [default: skillgate]
    #[arg(long, value_name = "PATH")]
    vm_cli: Option<String>,
    /// A configuration file for ssh
    #[arg(long, value_name = "FILE")]
    vm_ssh_config: Option<PathBuf>,
}

impl RunnerFlags {
    /// Flags override what a scenario says.
    fn guest(&self, scenarios: &[Scenario]) -> Result<Option<Address>> {
        let asking = || {
            scenarios
                .iter()
                .filter_map(|scenario| scenario.file.runner.as_ref())
                .filter(|runner| runner.kind == RunnerKind::Vm)
        };
        if !self.runner.map_or(
            self.vm_host.is_some() || asking().next().is_some(),
            |kind| kind == RunnerKind::Vm,
        ) {
            return Ok(None);
        }
        let address = |chosen: Option<&RunnerChoice>| {
            let host = self
                .vm_host
                .clone()
                .or(chosen.and_then(|chosen| chosen.host.clone()))
                .context("the vm runner needs a guest; name it with --vm-host")?;
            let is_plain =
                |letter: char| letter.is_ascii_alphanumeric() || "._-@:[]/".contains(letter);
            ensure!(
                !host.starts_with('-') && !host.is_empty() && host.chars().all(is_plain),
                "the guest {host:?} is no host's name; use one that ssh knows"
            );
            Ok(Address {
                host,
                binary: self
                    .vm_cli
                    .clone()
                    .or(chosen.and_then(|chosen| chosen.cli.clone()))
                    .unwrap_or("skillgate".into()),
                ssh_config: self
                    .vm_ssh_config
                    .clone()
                    .or(chosen.and_then(|chosen| chosen.ssh_config.clone())),
            })
        };
        let first = address(asking().next())?;
        ensure!(
            asking().all(|other| address(Some(other)).is_ok_and(|other| other == first)),
            "the suite's scenarios name different guests; choose one with --vm-host"
        );
        Ok(Some(first))
    }

    pub fn options(&self, scenarios: &[Scenario]) -> Result<RunnerOptions> {
        Ok(RunnerOptions {
            require_cgroup: self
                .runner
                .map_or(scenarios.iter().any(Scenario::wants_cgroup), |kind| {
                    kind == RunnerKind::Cgroup
                }),
            guest: self.guest(scenarios)?,
            memory_mib: self.memory_mib,
            tasks_max: self.tasks_max,
            cpu_percent: self.cpu_percent,
            mounts: self.mount.clone(),
            jobs: self.jobs.map(usize::from),
            share_cpus: self.share_cpus || self.cpu_percent > Some(100),
            decoy_seed: None,
        })
    }
}
