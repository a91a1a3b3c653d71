//! Where a new skill goes: one folder, and a link to it for each further agent.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::plugins;
use crate::cli::console_io::warn;
use crate::cli::pins::advice::warn_of;
use crate::cli::pins::content::keep_content;
use crate::lock::agents::{IN_USE, Owner};
use crate::lock::condition::Condition;
use crate::lock::file::LockPath;
use crate::lock::links::{Link, LinkState};
use crate::lock::{Pin, notices, placement};
use crate::model::text::{printable, printable_path};
use crate::skill::Skill;

#[derive(Args)]
pub struct DestinationFlags {
    /// The agent's folder of skills [default: the one that the project has, else .claude/skills]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// An agent that is to load it, such as claude, codex or cursor; with no name, each one that is in use. The first gets
    /// the folder, and the others a link
    #[arg(long, value_name = "NAME", num_args = 0..=1, value_delimiter = ',', default_missing_value = IN_USE)]
    agent: Vec<String>,
}

pub struct Destination<'a> {
    lock: &'a LockPath,
    into: PathBuf,
    /// The folders that get a link.
    linked: Vec<PathBuf>,
    /// Those of the agents that were named.
    agents: Vec<PathBuf>,
}

impl DestinationFlags {
    pub fn choose<'a>(
        &self,
        lock: &'a LockPath,
        is_for_user: bool,
        is_plugin: bool,
    ) -> Result<Destination<'a>> {
        let owner = || {
            if is_for_user {
                Owner::user()
            } else {
                Ok(Owner::Project(lock.project()))
            }
        };
        let mut agents = Vec::new();
        if !self.agent.is_empty() {
            agents = owner()?.folders_for(&self.agent)?;
        }
        let mut folders = Vec::from_iter(self.into.iter().chain(&agents).cloned());
        let into = if !folders.is_empty() {
            folders.remove(0)
        } else if is_plugin {
            plugins::default_folder(lock)?
        } else {
            owner()?.default_folder()
        };
        Ok(Destination {
            lock,
            into,
            linked: folders,
            agents,
        })
    }
}

impl Destination<'_> {
    /// The links for the skill of this name, as its pin will list them. One agent's folder may be a link to another's.
    fn links(&self, name: &str) -> Vec<String> {
        let mut paths = vec![self.lock.portable_link(&self.into.join(name))];
        for folder in &self.linked {
            let path = self.lock.portable_link(&folder.join(name));
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths.split_off(1)
    }

    pub fn ensure_free(&self, name: &str) -> Result<()> {
        let folder = self.into.join(name);
        ensure!(
            folder.symlink_metadata().is_err(),
            "{} exists; pin it with `skillgate pin`, or choose another --name",
            folder.display()
        );
        for path in self.links(name) {
            ensure!(
                Link::new(self.lock, &path, &folder)?.state() == LinkState::Absent,
                "{path} exists; move it away, or choose another --name"
            );
        }
        Ok(())
    }

    /// Pins and places `skill`. Returns the pin as it was stored.
    pub fn install(&self, skill: &Skill, mut pin: Pin) -> Result<Pin> {
        keep_content(skill);
        let mut guard = self.lock.lock()?;
        self.ensure_free(&skill.name)?;
        let into = std::fs::create_dir_all(&self.into).and_then(|()| self.into.canonicalize());
        let into = into.with_context(|| {
            format!(
                "cannot create {}; choose another --into",
                self.into.display()
            )
        })?;
        let folder = into.join(&skill.name);
        let path = self.lock.portable(&folder);
        (pin.path, pin.links) = (Some(path.clone()), self.links(&skill.name));
        guard.insert_new(&skill.name, pin.clone())?;
        placement::place(skill, &folder, || {
            guard.save()?;
            // While the staged copy is there, a kill leaves the rest for the next command to finish.
            for path in &pin.links {
                if let Err(error) =
                    Link::new(self.lock, path, &folder).and_then(|link| link.make_if_absent())
                {
                    warn(&format!("{error:#}; `skillgate sync` tries again"));
                }
            }
            Ok(())
        })?;
        if let Err(refusal) = self.lock.writable(&path) {
            warn(&format!(
                "`update`, `sync` and `remove` will not write {path}: {}",
                refusal.root_cause()
            ));
        }
        notices::of_main_file(self.lock, &folder)
            .iter()
            .for_each(warn_of);
        plugins::warn_if_unloaded(skill, &folder);
        Ok(pin)
    }

    pub fn names_agents(&self) -> bool {
        !self.agents.is_empty()
    }

    /// Has the named agents load a skill that is pinned and placed already. Returns the links that are new to its pin.
    pub fn share(&self, name: &str) -> Result<Vec<String>> {
        let mut guard = self.lock.lock()?;
        let pin = guard.lockfile.skills.get_mut(name);
        let pin = pin.with_context(|| format!("the pin of {name} was removed meanwhile"))?;
        let path = pin.path.as_deref();
        let path = path.with_context(|| format!("the pin of {name} names no folder to link to"))?;
        let folder = self.lock.writable(path)?;
        ensure!(
            matches!(Condition::of(pin, &folder)?, Condition::Pinned(_)),
            "{path} is not the pinned version of {name}; `skillgate verify` says how to go on"
        );
        let (mut links, mut added) = (Vec::new(), Vec::new());
        for agent in &self.agents {
            let path = self.lock.portable_link(&agent.join(name));
            let link = Link::new(self.lock, &path, &folder)?;
            ensure!(
                matches!(link.state(), LinkState::Right | LinkState::Absent),
                "{path} exists; move it away"
            );
            if link.path != folder && !pin.links.contains(&path) {
                pin.links.push(path.clone());
                added.push(path);
            }
            links.push(link);
        }
        placement::amend(&folder, || {
            guard.save()?;
            links.iter().try_for_each(Link::make_if_absent)
        })?;
        Ok(added)
    }

    pub fn describe(&self, name: &str) -> String {
        let mut text = format!("\nINSTALLED  {}\n", printable_path(&self.into.join(name)));
        for path in self.links(name) {
            text += &format!("  linked {}\n", printable(&path));
        }
        text
    }
}
