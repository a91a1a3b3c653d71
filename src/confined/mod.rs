//! Real work with a pinned skill: the project and the accepted surface, and nothing else.

mod aftermath;
mod git;
mod grants;
mod keeper;
mod network;
mod noted;
mod programs;
mod proxies;
mod secrets;
mod view;
mod world;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use skillgate_runner::{CgroupUse, Limits, Plan, Runner};

use self::aftermath::Aftermath;
pub use self::aftermath::Refusal;
pub use self::grants::Grants;
use self::keeper::Keeper;
use self::network::Hosts;
use self::programs::Programs;
use self::view::View;
use crate::host::own_binary;
use crate::model::Kind;
use crate::model::place::Places;
use crate::observe::{RunnerOptions, SEE_DOCTOR, packages};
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

/// The folder that a run works in: that of the lockfile, or a worktree of git that lies inside it.
pub fn project(of_lockfile: PathBuf, here: PathBuf) -> PathBuf {
    let worktree = git::Repository::around(&here)
        .filter(|found| found.is_linked() && found.top.starts_with(&of_lockfile));
    let project = worktree.map_or(of_lockfile, |found| found.top);
    let is_too_wide =
        std::env::home_dir().is_some_and(|home| home == project) || project.parent().is_none();
    if is_too_wide { here } else { project }
}

/// Scratch space is mounted at the home folder's path, which takes a folder or nothing.
fn can_be_home(path: &Path) -> bool {
    path.metadata().map_or_else(
        |error| error.kind() == ErrorKind::NotFound,
        |data| data.is_dir(),
    )
}

impl Work<'_> {
    pub fn run(self) -> Result<Done> {
        ensure!(
            self.options.guest.is_none(),
            "a command works on this machine's project, so it cannot run in a guest; drop --runner vm"
        );
        let text = |path: PathBuf| {
            path.canonicalize()
                .unwrap_or(path)
                .into_os_string()
                .into_string()
                .ok()
        };
        let places = Places {
            skill: self
                .skill
                .folder
                .clone()
                .and_then(text)
                .context("the skill's path is not UTF-8")?,
            workspace: text(self.project).context("the project's path is not UTF-8")?,
            home: std::env::home_dir()
                .filter(|home| can_be_home(home))
                .and_then(text)
                .filter(|home| home.len() > 1)
                .unwrap_or("/home/agent".into()),
        };
        let working_folder = std::env::current_dir()
            .ok()
            .and_then(text)
            .context("cannot read the working folder")?;
        ensure!(
            places.workspace != "/",
            "the project would be the whole machine; run this from a project's folder"
        );

        let programs: Vec<_> = world::programs_of(&self.command)
            .chain(self.grants.names(Kind::ProcExec))
            .collect();
        let settings: Vec<_> = self.settings.into_iter().filter_map(text).collect();
        let mut view = View::build(
            &places,
            &self.grants,
            self.skill,
            &settings,
            &self.options.mounts,
            &self.command,
        )?;
        let system = world::system(&self.options.mounts, programs, &view, &places)?;
        let (mut root, mut binds) = world::root(&system, &view, &places, &self.grants);
        let mut environment = world::environment(&system, &self.grants, &places, &working_folder);
        let installed = &self.skill.provenance.environments;
        packages::furnish(&mut root, installed);
        binds.extend(packages::binds(installed));
        if !installed.is_empty() {
            packages::lead_to(&mut environment);
        }
        let programs = Programs {
            system: system.clone(),
            places: places.clone(),
        };
        view.hide_files(programs.denied_files(&self.grants));
        let plan = Plan {
            environment,
            command: world::command(&self.command, &places),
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
        let keeper = Arc::new(Keeper::new(Hosts::new(self.grants), programs));
        let outcome = Runner::new(own_binary(), cgroup)
            .and_then(|runner| runner.run_live(plan, keeper.clone()))
            .context(SEE_DOCTOR)?;
        let code = outcome
            .ending
            .exit_code()
            .unwrap_or(128 + nix::libc::SIGKILL) as u8;
        let aftermath = Aftermath {
            outcome: &outcome,
            skill: self.skill,
            view: &view,
            places: &places,
            system: &system,
            hosts: &keeper.hosts,
        };
        let mut refusals = aftermath.settle(keeper.stopped.all());
        if code != 0 {
            refusals.extend(aftermath.withheld_variables(self.skill, &self.command));
        }
        Ok(Done { code, refusals })
    }
}
