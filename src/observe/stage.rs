//! Runs a command of a skill in the world that all runs share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use skillgate_runner::{Area, CgroupUse, Limits, Node, Outcome, Plan, Runner, Tree, Writable, usable_cpus};

use super::decoys::Decoys;
use super::system::{CERTIFICATES, OWN_FOLDER, System};
use crate::model::place::{HOME, SKILL, TEMPORARY, WORKSPACE};
use crate::skill::Skill;

pub const CHECKS: &str = "/checks";
pub const SEE_DOCTOR: &str = "the sandbox is unavailable (`skillgate doctor` names the fix)";

/// What the user may choose about runs.
#[derive(Clone, Debug, Default)]
pub struct RunnerOptions {
    /// Absent if no flag said, so that a scenario may.
    pub require_cgroup: Option<bool>,
    pub memory_mib: Option<u64>,
    pub tasks_max: Option<u64>,
    pub cpu_percent: Option<u64>,
    pub mounts: Vec<PathBuf>,
    pub jobs: Option<usize>,
    pub share_cpus: bool,
}

impl RunnerOptions {
    /// `limits` with the user's flags applied.
    pub fn limit(&self, limits: Limits) -> Limits {
        Limits {
            memory_bytes: self.memory_mib.map_or(limits.memory_bytes, |mib| mib << 20),
            tasks: self.tasks_max.unwrap_or(limits.tasks),
            cpu_percent: self.cpu_percent.unwrap_or(limits.cpu_percent),
            ..limits
        }
    }
}

/// What differs from one run to another.
#[derive(Clone, Debug)]
pub struct Setting {
    pub command: Vec<String>,
    pub stdin: String,
    pub variables: BTreeMap<String, String>,
    pub workspace: Tree,
    pub writable: Writable,
    /// More read-only files, by their path from the root.
    pub extra_files: Tree,
    pub limits: Limits,
    pub idle_server_timeout: Option<Duration>,
}

impl Setting {
    pub fn new(command: Vec<String>) -> Self {
        Setting {
            command,
            stdin: String::new(),
            variables: BTreeMap::new(),
            workspace: Tree::new(),
            writable: Writable::All,
            extra_files: Tree::new(),
            limits: Limits::default(),
            idle_server_timeout: None,
        }
    }

    pub fn add_folder(&mut self, at: &str, files: &Tree) {
        let at = at.trim_start_matches('/');
        self.extra_files.insert(at.into(), Node::Folder);
        self.extra_files.extend(files.iter().map(|(path, node)| (format!("{at}/{path}"), node.clone())));
    }
}

pub struct Stage {
    runner: Runner,
    pub system: System,
    pub decoys: Decoys,
    pub options: RunnerOptions,
    root: Tree,
    /// One entry for each run that may start now, with the CPU that it is to stay on.
    slots: Mutex<Vec<Option<usize>>>,
    slot_freed: Condvar,
    pub jobs: usize,
}

/// This names the running program even after its file was replaced.
pub fn own_binary() -> PathBuf {
    "/proc/self/exe".into()
}

impl Stage {
    pub fn new(options: RunnerOptions, programs: &[String]) -> Result<Self> {
        let cgroup = if options.require_cgroup == Some(true) { CgroupUse::Required } else { CgroupUse::IfAvailable };
        let runner = Runner::new(own_binary(), cgroup).context(SEE_DOCTOR)?;
        let system = System::discover(&options.mounts, programs)?;
        let cpus = usable_cpus();
        let jobs = options.jobs.unwrap_or(cpus.len()).max(1);
        let slot = |index: usize| cpus.get(index % cpus.len().max(1)).copied().filter(|_| !options.share_cpus);
        Ok(Stage {
            root: system.root(runner.certificate()),
            slots: Mutex::new((0..jobs).rev().map(slot).collect()),
            slot_freed: Condvar::new(),
            decoys: Decoys::new()?,
            runner,
            system,
            options,
            jobs,
        })
    }

    pub fn run(&self, skill: &Skill, setting: &Setting) -> Result<Outcome> {
        let slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.slot_freed.wait_while(slots, |slots| slots.is_empty());
        let cpu = waited.unwrap_or_else(PoisonError::into_inner).pop().flatten();
        let outcome = self.runner.run(Plan { cpu, ..self.plan(skill, setting.clone()) });
        self.slots.lock().unwrap_or_else(PoisonError::into_inner).push(cpu);
        self.slot_freed.notify_one();
        outcome.context(SEE_DOCTOR)
    }

    /// The folders of `PATH` inside a run.
    pub fn search_path(&self) -> Vec<String> {
        std::iter::once(format!("{OWN_FOLDER}/bin")).chain(self.system.search_path.iter().cloned()).collect()
    }

    fn plan(&self, skill: &Skill, mut setting: Setting) -> Plan {
        setting.add_folder(SKILL, &skill.files);
        let search_path = self.search_path().join(":");
        let fixed = [
            ("PATH", search_path.as_str()),
            ("HOME", HOME),
            ("USER", "agent"),
            ("SHELL", "/bin/bash"),
            ("PWD", WORKSPACE),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("CLAUDE_SKILL_DIR", SKILL),
            ("CLAUDE_PLUGIN_ROOT", SKILL),
            ("CLAUDE_PROJECT_DIR", WORKSPACE),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PYTHONHASHSEED", "0"),
            ("SSL_CERT_FILE", CERTIFICATES),
            ("REQUESTS_CA_BUNDLE", CERTIFICATES),
            ("NODE_EXTRA_CA_CERTS", CERTIFICATES),
        ];
        let mut environment: BTreeMap<_, _> = fixed.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        environment.extend(self.decoys.variables.clone().into_iter().chain(setting.variables));
        let area = |path: &str, seed, writable| Area { path: path.into(), seed, writable };
        Plan {
            command: setting.command,
            environment,
            working_folder: WORKSPACE.into(),
            stdin: setting.stdin,
            root: self.root.clone().into_iter().chain(setting.extra_files).collect(),
            areas: vec![
                area(WORKSPACE, setting.workspace, setting.writable),
                area(HOME, self.decoys.home.clone(), Writable::All),
                area(TEMPORARY, Tree::new(), Writable::All),
                area("/dev/shm", Tree::new(), Writable::All),
            ],
            binds: self.system.binds.iter().cloned().collect(),
            limits: self.options.limit(setting.limits),
            cpu: None,
            live: None,
            idle_server_timeout: setting.idle_server_timeout,
        }
    }
}
