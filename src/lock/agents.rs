//! Chooses the folders in which agents will find a new skill.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use skillgate_catalogue::layout::{Agent, LAYOUT};

use super::installed::is_agents_own;
use crate::model::text::enumerate;

/// Whose skills they are.
pub enum Owner {
    Project(PathBuf),
    User { home: PathBuf },
}

/// As a name, it stands for each agent that is in use.
pub const IN_USE: &str = "auto";
const EVERY: [&str; 2] = ["all", "*"];

impl Owner {
    pub fn user() -> Result<Self> {
        let home = env::home_dir().context("HOME is not set; name a folder with --into")?;
        Ok(Owner::User { home })
    }

    /// One folder for each of the agents with these names, and none twice.
    pub fn folders_for(&self, names: &[String]) -> Result<Vec<PathBuf>> {
        let mut chosen: Vec<PathBuf> = Vec::new();
        for name in names {
            for agent in self.agents_named(name)? {
                let loaded = self.folders_of(agent);
                let existing = loaded.iter().find(|folder| folder.is_dir());
                let shared = loaded.iter().find(|folder| chosen.contains(folder));
                let folder = existing.or(shared).or(loaded.first());
                chosen.extend(folder.filter(|folder| !chosen.contains(folder)).cloned());
            }
        }
        Ok(chosen)
    }

    /// Where a skill goes when no agent is named: the first agent's folder that exists.
    pub fn default_folder(&self) -> PathBuf {
        let folders: Vec<_> = match self {
            Owner::Project(root) => {
                let hidden = LAYOUT
                    .skills
                    .project
                    .iter()
                    .filter(|folder| is_agents_own(folder));
                hidden.map(|folder| root.join(folder)).collect()
            }
            Owner::User { .. } => LAYOUT
                .agents
                .iter()
                .flat_map(|agent| self.folders_of(agent))
                .collect(),
        };
        let existing = folders.iter().find(|folder| folder.is_dir());
        existing.or(folders.first()).cloned().unwrap_or_default()
    }

    fn agents_named(&self, name: &str) -> Result<Vec<&'static Agent>> {
        let is_meant = |agent: &&Agent| {
            agent.names.has(name) || EVERY.contains(&name) || name == IN_USE && self.uses(agent)
        };
        let found: Vec<_> = LAYOUT.agents.iter().filter(is_meant).collect();
        let known = LAYOUT
            .agents
            .iter()
            .filter_map(|agent| agent.names.iter().next());
        ensure!(
            !found.is_empty() || name == IN_USE,
            "--agent {name} is not known; choose among {}, or name its folder with --into",
            enumerate(known, 20)
        );
        Ok(found)
    }

    fn uses(&self, agent: &Agent) -> bool {
        let (Owner::Project(root) | Owner::User { home: root }) = self;
        agent.signs.any(|sign| root.join(sign).exists()) || self.moved_home(agent).is_some()
    }

    fn moved_home(&self, agent: &Agent) -> Option<PathBuf> {
        let variable = agent
            .home_variable
            .as_ref()
            .filter(|_| matches!(self, Owner::User { .. }))?;
        std::path::absolute(Path::new(&env::var_os(variable)?)).ok()
    }

    /// Those that it loads from, the preferred one first.
    fn folders_of(&self, agent: &Agent) -> Vec<PathBuf> {
        match (self, self.moved_home(agent)) {
            (_, Some(moved)) => vec![moved.join("skills")],
            (Owner::Project(root), _) => agent.project.iter().map(|it| root.join(it)).collect(),
            (Owner::User { home }, _) => agent.user.iter().map(|it| home.join(it)).collect(),
        }
    }
}
