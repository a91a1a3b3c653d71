//! Adds our hook to an agent's settings, finds it there and removes it, leaving all else as it is.

mod agent;
mod gating;
mod handlers;
mod obstacles;
mod opencode;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub use self::agent::Agent;
pub use self::gating::{AgentStatus, files_of, gating};
pub use self::handlers::TIMEOUT_SECONDS;
use crate::{input, storage};

pub fn read(file: &Path) -> Result<Value> {
    let text = file.exists().then(|| input::read_text(file)).transpose()?;
    parse(file, text.as_deref())
}

/// Beyond the agents' usual settings, the files by which the hook can be taken away or switched off.
pub fn own_files(project: &Path) -> Vec<PathBuf> {
    let hooks = [Agent::Copilot, Agent::OpenCode]
        .map(|agent| [None, Some(project)].map(|it| agent.settings_file(it)));
    let mut files: Vec<_> = hooks
        .into_iter()
        .flatten()
        .flatten()
        .filter(|file| file.exists())
        .collect();
    let switches = ["settings.json", "settings.local.json"]
        .map(|name| project.join(".github/copilot").join(name));
    if Agent::Copilot.folder(None).is_some_and(|it| it.is_dir()) {
        files.extend(switches);
    }
    files
}

fn parse(file: &Path, text: Option<&str>) -> Result<Value> {
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
        return Ok(json!({}));
    };
    input::parse_json(file, text)
        .map(Value::Object)
        .context("the settings were left as they are; repair them first")
}

pub fn has_hook(agent: Agent, file: &Path) -> bool {
    read(file).is_ok_and(|settings| !handlers::find(&settings, agent.events().tool).is_empty())
}

/// Returns whether the file changed.
pub fn install(agent: Agent, file: &Path, binary: &str) -> Result<bool> {
    if agent == Agent::OpenCode {
        return opencode::install(file, binary);
    }
    let events = agent.events().installable();
    change(file, |settings| {
        events.into_iter().try_for_each(|event| {
            handlers::add(agent, settings, event, binary).with_context(|| {
                format!(
                    "`hooks.{event}` in {} is not as the agent documents it; repair it first",
                    file.display()
                )
            })
        })
    })
}

/// Returns whether the file changed. One that held nothing but ours goes.
pub fn uninstall(agent: Agent, file: &Path) -> Result<bool> {
    if !file.exists() {
        return Ok(false);
    }
    let mut is_spent = false;
    let changed = if agent == Agent::OpenCode {
        is_spent = opencode::program_in(&input::read_text(file)?).is_some();
        is_spent
    } else {
        change(file, |settings| {
            agent
                .events()
                .all()
                .for_each(|event| handlers::remove(settings, event));
            is_spent = !file.is_symlink() && [json!({}), json!({"version": 1})].contains(settings);
            Ok(())
        })?
    };
    if changed && is_spent {
        fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        // This fails, as it should, if the folder holds anything else.
        let _ = fs::remove_dir(file.with_file_name(""));
    }
    Ok(changed)
}

fn change(file: &Path, edit: impl FnOnce(&mut Value) -> Result<()>) -> Result<bool> {
    storage::edit(file, |text| {
        let before = parse(file, text.as_deref())?;
        let mut after = before.clone();
        edit(&mut after)?;
        Ok((after != before).then(|| format!("{after:#}\n")))
    })
}
