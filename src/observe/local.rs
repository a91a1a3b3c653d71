//! Runs plans on this machine, with its programs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use skillgate_runner::{Bind, CgroupUse, LimitKind, Outcome, Partner, Plan, Runner, Tree};

use super::basics::Shown;
use super::system::{Programs, System};
use crate::host::own_binary;

pub const SEE_DOCTOR: &str = "the sandbox is unavailable (`skillgate doctor` names the fix)";

pub struct Local {
    runner: Runner,
    pub system: System,
    root: Tree,
    binds: Vec<Bind>,
}

impl Local {
    pub fn new(require_cgroup: bool, mounts: &[PathBuf], programs: &Programs) -> Result<Self> {
        let cgroup = if require_cgroup {
            CgroupUse::Required
        } else {
            CgroupUse::IfAvailable
        };
        let runner = Runner::new(own_binary(), cgroup).context(SEE_DOCTOR)?;
        let system = System::with_programs(mounts, programs)?;
        let Shown { binds, nodes } = system.shown();
        let mut root = system.root(runner.certificate());
        root.extend(nodes);
        Ok(Local {
            root,
            binds: binds.into_iter().collect(),
            runner,
            system,
        })
    }

    pub fn limit_kind(&self) -> LimitKind {
        self.runner.cgroup().unwrap_or_default()
    }

    /// Adds the system to `plan`.
    pub fn run(&self, plan: Plan, partner: Option<Partner>) -> Result<Outcome> {
        let root = self.root.clone().into_iter().chain(plan.root).collect();
        let plan = Plan {
            root,
            binds: [&self.binds[..], &plan.binds].concat(),
            live: None,
            ..plan
        };
        match partner {
            Some(partner) => self.runner.converse(plan, partner),
            None => self.runner.run(plan),
        }
        .context(SEE_DOCTOR)
    }
}
