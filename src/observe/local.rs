//! Runs plans on this machine, with its programs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use skillgate_runner::{CgroupUse, Outcome, Partner, Plan, Runner, Tree};

use super::System;
use crate::host::own_binary;

pub const SEE_DOCTOR: &str = "the sandbox is unavailable (`skillgate doctor` names the fix)";

pub struct Local {
    runner: Runner,
    pub system: System,
    root: Tree,
}

impl Local {
    pub fn new(require_cgroup: bool, mounts: &[PathBuf], programs: &[String]) -> Result<Self> {
        let cgroup = if require_cgroup {
            CgroupUse::Required
        } else {
            CgroupUse::IfAvailable
        };
        let runner = Runner::new(own_binary(), cgroup).context(SEE_DOCTOR)?;
        let system = System::discover(mounts, programs)?;
        Ok(Local {
            root: system.root(runner.certificate()),
            runner,
            system,
        })
    }

    /// Adds the system to `plan`.
    pub fn run(&self, plan: Plan, partner: Option<Partner>) -> Result<Outcome> {
        let root = self.root.clone().into_iter().chain(plan.root).collect();
        let plan = Plan {
            root,
            binds: self.system.binds.iter().cloned().collect(),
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
