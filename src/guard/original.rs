//! The hook of the Node implementation, which gates the Skill tool alone, by a list of skills that the user keeps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{Event, Invocation};
use super::pins::disarm_bytecode;
use super::settings::TIMEOUT_SECONDS;
use super::withdrawals::ledger_beside;
use crate::input;
use crate::lock::file::LockPath;
use crate::skill::folder;

/// Its paths are relative to its own file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    schema_version: u64,
    lock: PathBuf,
    skills: BTreeMap<String, Mapping>,
}

#[derive(Deserialize)]
struct Mapping {
    path: PathBuf,
    pin: String,
}

pub fn load(file: &Path) -> Result<Config> {
    let config: Config = input::parse_json(file, &input::read_text(file)?)?;
    ensure!(
        config.schema_version == 1,
        "{} has format version {}; only 1 is known",
        file.display(),
        config.schema_version
    );
    Ok(config)
}

/// The error is the reason to deny the call.
pub fn check(file: &Path, event: &Event) -> Result<()> {
    let [Invocation::Called(name)] = &event.invocations[..] else {
        return Ok(());
    };
    let (config, base) = (load(file)?, file.with_file_name(""));
    let mapping = config.skills.get(name).with_context(|| {
        format!(
            "{} does not list the skill {name}; pin it and list it",
            file.display()
        )
    })?;
    let lock = LockPath::locate(Some(&base.join(&config.lock)))?;
    let pins = lock.read()?.skills;
    let pin = pins.get(&mapping.pin).with_context(|| {
        format!(
            "there is no pin named {}; make one with `skillgate pin`",
            mapping.pin
        )
    })?;
    let path = base.join(&mapping.path);
    let skill = folder::freeze(&path)?;
    ensure!(
        skill.digest == pin.sha256,
        "the skill {name} is not its pinned version; review it with `skillgate accept`"
    );
    ledger_beside(&lock.file)?.admit_pin(&mapping.pin, pin)?;
    disarm_bytecode(&skill, &path).map_err(|reason| anyhow!(reason))
}

pub fn settings(binary: &str, config: &Path) -> Value {
    let arguments = ["claude-hook", "--config", &config.to_string_lossy()].map(str::to_owned);
    let handler = json!({
        "type": "command",
        "command": binary,
        "args": arguments,
        "timeout": TIMEOUT_SECONDS,
        "onFailure": "block",
    });
    json!({"hooks": {"PreToolUse": [{"matcher": "Skill", "hooks": [handler]}]}})
}
