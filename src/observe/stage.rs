//! Runs a command of a skill in the world that all runs share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{
    Area, LimitKind, Limits, Outcome, Partner, Plan, Tree, Writable, usable_cpus,
};

use super::Local;
use super::decoys::Decoys;
use super::guest::{Address, Guest};
use super::packages;
use super::setting::Setting;
use super::slots::Slots;
use super::system::{CERTIFICATES, OWN_FOLDER, Programs, System};
use super::typescript::Preparer;
use crate::model::place::{self, HOME, SKILL, TEMPORARY, WORKSPACE};
use crate::skill::Skill;

pub const CHECKS: &str = "/checks";

/// What the user may choose about runs.
#[derive(Clone, Debug, Default)]
pub struct RunnerOptions {
    pub require_cgroup: bool,
    pub guest: Option<Address>,
    pub memory_mib: Option<u64>,
    pub tasks_max: Option<u64>,
    pub cpu_percent: Option<u64>,
    pub mounts: Vec<PathBuf>,
    pub jobs: Option<usize>,
    pub share_cpus: bool,
    /// What the markers are made from. Absent for new ones.
    pub decoy_seed: Option<String>,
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

enum Machine {
    Local(Box<Local>),
    Guest(Guest),
}

pub struct Stage {
    machine: Machine,
    preparer: Preparer,
    pub system: System,
    pub decoys: Decoys,
    pub options: RunnerOptions,
    slots: Slots,
    pub jobs: usize,
}

impl Stage {
    pub fn new(options: RunnerOptions, programs: &Programs) -> Result<Self> {
        let require_cgroup = options.require_cgroup;
        let (machine, system, cpus) = match options.guest.clone() {
            Some(address) => {
                let (guest, system, cpus) =
                    Guest::connect(address, require_cgroup, &options.mounts, programs)?;
                (Machine::Guest(guest), system, cpus)
            }
            None => {
                let local = Box::new(Local::new(require_cgroup, &options.mounts, programs)?);
                let system = local.system.clone();
                (Machine::Local(local), system, usable_cpus())
            }
        };
        let jobs = options.jobs.unwrap_or(cpus.len()).max(1);
        let slot = |index: usize| {
            cpus.get(index % cpus.len().max(1))
                .copied()
                .filter(|_| !options.share_cpus)
        };
        let slots = Slots::new((0..jobs).map(slot));
        Ok(Stage {
            machine,
            preparer: Preparer::new(&system),
            system,
            decoys: Decoys::new(options.decoy_seed.clone())?,
            options,
            slots,
            jobs,
        })
    }

    /// With a `partner`, the setting's stdin only opens a dialogue.
    pub fn run(
        &self,
        skill: &Skill,
        setting: &Setting,
        partner: Option<Partner>,
    ) -> Result<Outcome> {
        let plan = self.plan(skill, setting.clone());
        ensure!(
            plan.binds.is_empty() || self.options.guest.is_none(),
            "packages are fetched for this machine, so a guest cannot run them; drop --runner vm, or run skillgate in the guest"
        );
        let slot = (!setting.is_nested).then(|| self.slots.take());
        let plan = Plan {
            cpu: slot.as_ref().and_then(|slot| slot.cpu),
            ..plan
        };
        match &self.machine {
            Machine::Local(local) => local.run(plan, partner),
            Machine::Guest(guest) => guest.run(plan, partner),
        }
    }

    /// How this machine enforces limits. `None` for a guest.
    pub fn limit_kind(&self) -> Option<LimitKind> {
        match &self.machine {
            Machine::Local(local) => Some(local.limit_kind()),
            Machine::Guest(_) => None,
        }
    }

    /// The folders of `PATH` inside a run.
    pub fn search_path(&self) -> Vec<String> {
        std::iter::once(format!("{OWN_FOLDER}/bin"))
            .chain(self.system.search_path.iter().cloned())
            .collect()
    }

    fn plan(&self, skill: &Skill, mut setting: Setting) -> Plan {
        packages::install(&mut setting, skill);
        setting.add_skill(&skill.files);
        self.preparer.install(skill, &mut setting);
        let search_path = self.search_path().join(":");
        let fixed = [
            ("PATH", search_path.as_str()),
            ("HOME", HOME),
            ("USER", "agent"),
            ("SHELL", "/bin/bash"),
            ("PWD", setting.working_folder.as_str()),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("CLAUDE_SKILL_DIR", SKILL),
            ("CLAUDE_PLUGIN_ROOT", SKILL),
            ("CLAUDE_PROJECT_DIR", WORKSPACE),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PYTHONHASHSEED", "0"),
            ("SSL_CERT_FILE", CERTIFICATES),
            ("REQUESTS_CA_BUNDLE", CERTIFICATES),
        ];
        let mut environment: BTreeMap<_, _> = fixed
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into();
        for runtime in &MACHINE.interpreters {
            if self.system.locate(&runtime.name).is_some() {
                environment.extend(runtime.variables.clone());
            }
        }
        environment.extend(
            self.decoys
                .variables
                .clone()
                .into_iter()
                .chain(setting.variables),
        );
        let area = |path: &str, seed, writable| Area {
            path: path.into(),
            seed,
            writable,
        };
        let spelled_out = |word: &String| place::without_skill_link(word, SKILL);
        environment
            .values_mut()
            .for_each(|value| *value = spelled_out(value));
        Plan {
            command: setting.command.iter().map(spelled_out).collect(),
            environment,
            working_folder: setting.working_folder,
            stdin: setting.stdin,
            root: setting.extra_files,
            binds: packages::binds(&setting.packages),
            areas: vec![
                area(WORKSPACE, setting.workspace, setting.writable),
                area(HOME, self.decoys.home.clone(), Writable::All),
                area(TEMPORARY, Tree::new(), Writable::All),
                area("/dev/shm", Tree::new(), Writable::All),
            ],
            limits: self.options.limit(setting.limits),
            idle_timeout: setting.idle_timeout,
            ..Plan::default()
        }
    }
}
