//! Real work with a pinned skill: the project and the accepted surface, and nothing else.

mod grants;
mod network;
mod refusals;
mod view;
mod world;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use skillgate_runner::{CgroupUse, Ending, Limits, Plan, Runner};

pub use self::grants::Grants;
use self::network::Hosts;
pub use self::refusals::Refusal;
use self::view::View;
use crate::model::Kind;
use crate::model::place::Places;
use crate::observe::{RunnerOptions, SEE_DOCTOR, System, own_binary};
use crate::skill::Skill;

pub struct Work<'a> {
    pub skill: &'a Skill,
    pub command: Vec<String>,
    pub project: PathBuf,
    /// The lockfile and the policy, wherever they lie.
    pub settings: Vec<PathBuf>,
    pub grants: Grants,
    pub options: RunnerOptions,
}

pub struct Done {
    /// As a shell would report it.
    pub code: u8,
    pub refusals: Vec<Refusal>,
}

impl Work<'_> {
    pub fn run(self) -> Result<Done> {
        ensure!(
            self.options.guest.is_none(),
            "a command works on this machine's project, so it cannot run in a guest; drop --runner vm"
        );
        let text = |path: PathBuf| path.canonicalize().unwrap_or(path).into_os_string().into_string().ok();
        let places = Places {
            skill: self.skill.folder.clone().and_then(text).context("the skill's path is not UTF-8")?,
            workspace: text(self.project).context("the project's path is not UTF-8")?,
            home: std::env::home_dir().and_then(text).filter(|home| home.len() > 1).unwrap_or("/home/agent".into()),
        };
        let working_folder = std::env::current_dir().ok().and_then(text).context("cannot read the working folder")?;
        ensure!(places.workspace != "/", "the project would be the whole machine; run this from a project's folder");

        let programs: Vec<_> = self.command.iter().take(1).cloned().chain(self.grants.names(Kind::ProcExec)).collect();
        let mut system = System::discover(&self.options.mounts, &programs)?;
        system.leave_out(&[&places.workspace, &places.skill]);
        let settings: Vec<_> = self.settings.into_iter().filter_map(text).collect();
        let view = View::build(&places, &self.grants, self.skill, &settings, &self.command)?;
        let (root, binds) = world::root(&system, &view, &places);
        let plan = Plan {
            environment: world::environment(&system, &self.grants, &places, &working_folder),
            command: self.command,
            areas: view.areas.clone(),
            live: Some(view.live.clone()),
            limits: self.options.limit(Limits::generous()),
            working_folder,
            root,
            binds,
            ..Plan::default()
        };
        let cgroup = match self.options.require_cgroup {
            true => CgroupUse::Required,
            _ if plan.limits == Limits::generous() => CgroupUse::Never,
            _ => CgroupUse::IfAvailable,
        };
        let hosts = Arc::new(Hosts::new(self.grants));
        let outcome = Runner::new(own_binary(), cgroup)
            .and_then(|runner| runner.run_live(plan, hosts.clone()))
            .context(SEE_DOCTOR)?;
        let code = match outcome.ending {
            Ending::Exited(code) => code as u8,
            Ending::Signalled(signal) => 128 + signal as u8,
            Ending::Serving | Ending::Stopped => 128 + nix::libc::SIGKILL as u8,
        };
        let account =
            refusals::Account { outcome: &outcome, view: &view, places: &places, system: &system, hosts: &hosts };
        Ok(Done { code, refusals: account.settle() })
    }
}
