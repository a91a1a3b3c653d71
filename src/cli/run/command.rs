//! `skillgate run -- COMMAND`: real work, confined.

use anyhow::{Result, anyhow, bail};
use serde_json::json;

use super::{NOT_RUN, Run};
use crate::cli::console_io::{complain, inform, warn};
use crate::cli::pins::{describe_drift, existing_pin};
use crate::confined::{self, Grants, Work};
use crate::exercise::subject::Subject;
use crate::guard::{self, Chosen};
use crate::lock::Pin;
use crate::lock::file::LockPath;
use crate::model::Kind;
use crate::model::text::command_line;
use crate::skill::{declared, folder};

const MAX_REFUSALS_SHOWN: usize = 20;

impl Run {
    /// Stdout is the command's, so all that we have to say goes to stderr.
    pub(super) fn run_command(self, json: bool) -> Result<u8> {
        if std::env::args_os().rev().nth(self.command.len()).is_none_or(|word| word != "--") {
            let (skill, command) = (self.skill.to_string_lossy(), command_line(&self.command));
            complain(&anyhow!(
                "the command must follow `--`: skillgate run --skill {} -- {command}",
                command_line(&[&skill])
            ));
            return Ok(NOT_RUN);
        }
        let (skill, lock) = (folder::freeze(&self.skill)?, LockPath::locate(self.lock.lock.as_deref())?);
        let (skill, (name, mut pin)) = match confined::matching_pin(&lock, self.name.as_deref(), &skill) {
            Some(found) => (skill, found),
            None => {
                let found = existing_pin(&self.lock.open()?, self.name.as_deref(), &skill)?;
                // Opening the lockfile may have finished an update that was cut short.
                (if found.1.sha256 == skill.digest { skill } else { folder::freeze(&self.skill)? }, found)
            }
        };
        if skill.digest != pin.sha256 {
            let differences = describe_drift(&pin, &skill).1;
            bail!(
                "DRIFT: {} is not the pinned version of {name} ({}); review it with `skillgate accept`",
                skill.source,
                differences.lines().map(str::trim).collect::<Vec<_>>().join(", ")
            );
        }
        // The Node implementation recorded no surface.
        if pin.files.is_empty() {
            pin = Pin::new(&skill, &Subject::read(None, &skill).new_reading.surface, &pin.basis);
        }
        let here = std::env::current_dir()?;
        let chosen = Chosen { lock: Some(lock.file.clone()), policy: self.policy.locate() };
        if let Some(reason) = guard::blocked_in_command(&self.command, &here, &self.skill, &chosen)?.first() {
            bail!("the command uses another skill, and {reason}");
        }
        if self.allow.iter().any(|pattern| pattern.0.kind == Kind::NetListen) {
            warn("net.listen opens no port of this machine; only the run itself can connect to its servers");
        }
        let declared = [declared::read(&skill).0, pin.declared].concat();
        let work = Work {
            skill: &skill,
            project: confined::project(lock.project(), here),
            settings: chosen.policy.into_iter().chain([lock.file]).collect(),
            grants: Grants::new(&name, &pin.surface, self.allow, self.policy.load(&[self.skill])?)
                .narrowed_to(&declared),
            options: self.runner.options(&[])?,
            command: self.command,
        };
        let done = work.run()?;
        if json {
            inform(
                &json!({"status": "EXECUTED", "name": name, "code": done.code, "refusals": done.refusals}).to_string(),
            );
            return Ok(done.code);
        }
        for refusal in done.refusals.iter().take(MAX_REFUSALS_SHOWN) {
            let remedy =
                refusal.allow.as_ref().map(|effect| format!("; to let it: --allow {}", command_line(&[effect])));
            inform(&format!("skillgate: refused: {}{}", refusal.what, remedy.unwrap_or_default()));
        }
        if done.refusals.len() > MAX_REFUSALS_SHOWN {
            inform(&format!("skillgate: refused {} more; --json lists them", done.refusals.len() - MAX_REFUSALS_SHOWN));
        }
        Ok(done.code)
    }
}
