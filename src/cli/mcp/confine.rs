//! The process that holds a server's sandbox. A confined run takes its caller's stdio and signals, so it needs its own.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use crate::cli::run::report_refusals;
use crate::confined::{self, Grants, Work};
use crate::host::own_binary;
use crate::lock::file::LockPath;
use crate::lock::servers::ServerPin;
use crate::model::dependency::Dependency;
use crate::model::place::SKILL_LINK;
use crate::model::{Pattern, file_name};
use crate::observe::{RunnerOptions, packages};
use crate::served::Code;
use crate::signed::files_of_trust;
use crate::skill::Skill;
use crate::{dependencies, policy};

/// It carries the order, as JSON.
const ORDER_VARIABLE: &str = "SKILLGATE_SERVER";

/// Start a server for `mcp pin` or `mcp run`
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate mcp confine")]
pub struct Confine {}

#[derive(Serialize, Deserialize)]
pub struct Order {
    name: String,
    command: Vec<String>,
    lock: PathBuf,
    policy: Option<PathBuf>,
    /// Its files and packages.
    code: Vec<PathBuf>,
    dependencies: Vec<Dependency>,
    pub surface: Vec<String>,
    allowed: Vec<Pattern>,
    mounts: Vec<PathBuf>,
}

impl Order {
    pub fn new(
        name: &str,
        command: &[String],
        (pin, code): (&ServerPin, &Code),
        lock: &LockPath,
        policy: Option<PathBuf>,
    ) -> Self {
        Order {
            name: name.into(),
            command: command.into(),
            lock: lock.file.clone(),
            policy,
            code: code.paths.iter().cloned().collect(),
            dependencies: pin.dependencies.clone(),
            surface: pin.surface.clone(),
            allowed: pin.allowed.clone(),
            mounts: pin.mounts.iter().map(|it| lock.resolve(it)).collect(),
        }
    }

    pub fn command(&self) -> Result<Command> {
        let order = serde_json::to_string(self).context("a path of the server is not UTF-8")?;
        let mut command = Command::new(own_binary());
        // A terminal's signals are for us, who then stop it in the protocol's way.
        command
            .args(["mcp", "confine"])
            .env(ORDER_VARIABLE, order)
            .process_group(0);
        Ok(command)
    }
}

impl Confine {
    pub fn run(self) -> Result<u8> {
        set_pdeathsig(Signal::SIGKILL)?;
        let order = std::env::var(ORDER_VARIABLE).unwrap_or_default();
        ensure!(
            !order.is_empty(),
            "this command is skillgate's own; use `skillgate mcp run`"
        );
        let order: Order = serde_json::from_str(&order)?;
        let (lock, policy) = (
            LockPath::locate(Some(&order.lock))?,
            policy::file::load(order.policy.as_deref())?,
        );
        let settings = files_of_trust(lock.folder(), &policy.review)
            .chain(order.policy)
            .chain([order.lock])
            .chain(order.code);
        // Its code runs where it lies, among its dependencies.
        let mut skill = Skill {
            folder: Some(SKILL_LINK.into()),
            ..Skill::default()
        };
        skill.provenance.environments = dependencies::install(&order.dependencies)
            .context("cannot get the packages that its pin records")?;
        let mut command = order.command;
        // Named by its path, the real `npx` would be started instead of ours.
        if let Some(program) = command
            .first_mut()
            .filter(|it| packages::provide(&skill, file_name(it)))
        {
            *program = file_name(program).into();
        }
        let work = Work {
            skill: &skill,
            project: confined::project(lock.project(), std::env::current_dir()?),
            settings: settings.filter(|it| it.exists()).collect(),
            grants: Grants::new(&order.name, &order.surface, order.allowed, policy),
            options: RunnerOptions {
                mounts: order.mounts,
                ..RunnerOptions::default()
            },
            command,
        };
        let done = work.run()?;
        report_refusals(&order.name, &done, false);
        Ok(done.code)
    }
}
