//! Groups of flags that several commands share.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};

use super::model_flags::ModelFlags;
use crate::exercise::scenario::{self, CPU_PERCENT, MEMORY_MIB, RunnerChoice, RunnerKind, Scenario, TASKS_MAX};
use crate::observe::RunnerOptions;
use crate::observe::guest::Address;
use crate::policy::{self, Policy};
use crate::review::Options;
use crate::skill::Skill;
use crate::skill::collection::Collection;
use crate::skill::folder::holds_skill;
use crate::source::spec::Spec;
use crate::source::{self, Trust};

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
        if !self.runner.map_or(self.vm_host.is_some() || asking().next().is_some(), |kind| kind == RunnerKind::Vm) {
            return Ok(None);
        }
        let address = |chosen: Option<&RunnerChoice>| {
            let host = self
                .vm_host
                .clone()
                .or(chosen.and_then(|chosen| chosen.host.clone()))
                .context("the vm runner needs a guest; name it with --vm-host")?;
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-@:[]/".contains(letter);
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
                ssh_config: self.vm_ssh_config.clone().or(chosen.and_then(|chosen| chosen.ssh_config.clone())),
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
                .map_or(scenarios.iter().any(Scenario::wants_cgroup), |kind| kind == RunnerKind::Cgroup),
            guest: self.guest(scenarios)?,
            memory_mib: self.memory_mib,
            tasks_max: self.tasks_max,
            cpu_percent: self.cpu_percent,
            mounts: self.mount.clone(),
            jobs: self.jobs.map(usize::from),
            share_cpus: self.share_cpus || self.cpu_percent > Some(100),
        })
    }
}

#[derive(Args, Clone)]
pub struct PolicyFlag {
    /// What is always allowed or denied [default: the nearest skillgate.toml]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
}

impl PolicyFlag {
    pub fn locate(&self) -> Option<PathBuf> {
        policy::file::locate(self.policy.as_deref())
    }

    /// `judged` are the folders that it will be applied to.
    pub fn load(&self, judged: &[PathBuf]) -> Result<Policy> {
        let file = self.locate();
        if let Some(real) = file.as_ref().and_then(|file| file.canonicalize().ok()) {
            let mut judged = judged.iter().filter_map(|folder| folder.canonicalize().ok());
            let is_own =
                judged.any(|folder| real.ancestors().any(|above| above.starts_with(&folder) && holds_skill(above)));
            ensure!(
                !is_own,
                "{} lies inside the skill, which must not set its own rules; name another with --policy",
                real.display()
            );
        }
        policy::file::load(file.as_deref())
    }
}

#[derive(Args, Clone)]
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
    #[command(flatten)]
    pub policy: PolicyFlag,
    /// A new or empty folder for the reports [default: one under $XDG_STATE_HOME/skillgate]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub runner: RunnerFlags,
    #[command(flatten)]
    pub model: ModelFlags,
}

impl ReviewFlags {
    /// `inputs` are the folders under review.
    pub fn options(&self, inputs: &[PathBuf]) -> Result<Options> {
        let scenarios = self.scenario.as_deref().map(scenario::load).transpose()?.unwrap_or_default();
        Ok(Options {
            policy: self.policy.load(inputs)?,
            static_only: self.static_only,
            require_run: self.require_run,
            runner: self.runner.options(&scenarios)?,
            model: self.model.model(&scenarios, self.static_only)?,
            scenarios,
        })
    }
}

#[derive(Args, Clone)]
pub struct SourceFlags {
    /// The keys whose seals you trust [default: ~/.skillerr/trust-store.json]
    #[arg(long, value_name = "FILE")]
    trust_store: Option<PathBuf>,
    /// Refuse a skill that no trusted key has sealed
    #[arg(long)]
    require_signature: bool,
    /// Refuse a skill whose files are not exactly those that this clictl spec lists
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
}

impl SourceFlags {
    pub fn trust(&self) -> Trust {
        Trust { store: self.trust_store.clone(), require_signature: self.require_signature }
    }

    /// The old version is trusted already, signed or not.
    pub fn baseline_trust(&self) -> Trust {
        Trust { require_signature: false, ..self.trust() }
    }

    pub fn open(&self, source: &str) -> Result<Collection> {
        let mut collection = source::open(source, &self.trust())?;
        if let Some(spec) = self.spec.as_deref().map(Spec::load).transpose()? {
            collection.require(Box::new(move |skill| spec.check(skill)));
        }
        Ok(collection)
    }

    pub fn open_one(&self, source: &str) -> Result<Skill> {
        self.open(source)?.freeze_only().with_context(|| format!("cannot use {source}"))
    }
}
