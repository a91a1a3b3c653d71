//! `skillgate run -- COMMAND`: real work, confined.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;

use super::Run;
use crate::cli::console_io::{complain, inform, warn};
use crate::cli::exit_codes::NOT_RUN;
use crate::cli::pins::content::accepted_surface;
use crate::cli::pins::drift::describe_drift;
use crate::cli::pins::names::{PinsByPath, existing_pin};
use crate::cli::pins::plugins::freeze_for_pin;
use crate::confined::{self, Done, Grants, Work};
use crate::guard::{self, Chosen};
use crate::lock::file::LockPath;
use crate::lock::withheld::Withheld;
use crate::lock::{Pin, recovery};
use crate::model::Kind;
use crate::model::text::command_line;
use crate::signed::{Ledger, files_of_trust};
use crate::skill::{Skill, declared};

const MAX_REFUSALS_SHOWN: usize = 20;

impl Run {
    /// Stdout is the command's, so all that we have to say goes to stderr.
    pub(super) fn run_command(self, json: bool) -> Result<u8> {
        if std::env::args_os()
            .rev()
            .nth(self.command.len())
            .is_none_or(|word| word != "--")
        {
            let (skill, command) = (self.skill.to_string_lossy(), command_line(&self.command));
            complain(&anyhow!(
                "the command must follow `--`: skillgate run --skill {} -- {command}",
                command_line(&[&skill])
            ));
            return Ok(NOT_RUN);
        }
        let lock = self.lock.locate()?;
        let (skill, name, pin) = self.verified_skill(&lock)?;
        let surface = accepted_surface(&pin, &skill);
        let here = std::env::current_dir()?;
        let chosen = Chosen {
            lock: Some(lock.file.clone()),
            policy: self.policy.locate(),
        };
        let own = skill.folder.clone().unwrap_or(self.skill.clone());
        if let Some(reason) =
            guard::blocked_in_command(&self.command, &here, &own, &chosen)?.first()
        {
            bail!("the command uses another skill, and {reason}");
        }
        if self
            .allow
            .iter()
            .any(|pattern| pattern.0.kind == Kind::NetListen)
        {
            warn(
                "net.listen opens no port of this machine; only the run itself can connect to its servers",
            );
        }
        let mut policy = self.policy.load(&[own])?;
        let ledger = Ledger::open(lock.folder(), &policy.review);
        let ignored = ledger.admit_pin(&name, &pin).context("REVOKED")?;
        let of_trust =
            Vec::from_iter(files_of_trust(lock.folder(), &policy.review).filter(|it| it.exists()));
        if !json {
            ledger
                .unreachable
                .iter()
                .chain(&ignored)
                .for_each(|it| warn(&it.to_string()));
            policy.idle_rules().iter().for_each(|idle| warn(idle));
        }
        policy.recognise(&name, skill.names());
        let skill = self.equipped(skill, &name, &pin)?;
        let withheld = Withheld::in_whole_grants(&pin);
        let declared = [declared::read(&skill).0, pin.declared].concat();
        let project = match &self.project {
            Some(named) => named
                .canonicalize()
                .ok()
                .filter(|it| it.is_dir())
                .with_context(|| format!("{} is no folder; check --project", named.display()))?,
            None => lock.project(),
        };
        let work = Work {
            skill: &skill,
            project: confined::project(project, here),
            settings: chosen
                .policy
                .into_iter()
                .chain([lock.file])
                .chain(of_trust)
                .collect(),
            grants: Grants::new(&name, &surface, self.allow, policy)
                .without(withheld)
                .narrowed_to(&declared),
            options: self.runner.options(&[])?,
            command: self.command,
        };
        let done = work.run()?;
        report_refusals(&name, &done, json);
        Ok(done.code)
    }

    /// The skill as it was read once, with the pin that it matches.
    fn verified_skill(&self, lock: &LockPath) -> Result<(Skill, String, Pin)> {
        let read = || -> Result<_> {
            let mut lockfile = lock.read()?;
            let (chosen, skill) =
                freeze_for_pin(lock, &lockfile, self.name.as_deref(), &self.skill)?;
            let name = PinsByPath::of(&lockfile).name_for(lock, chosen.as_deref(), &skill)?;
            let pin = lockfile
                .skills
                .remove(&name)
                .filter(|pin| pin.sha256 == skill.digest);
            Ok((skill, name, pin))
        };
        let mut found = read()?;
        if found.2.is_none() {
            // An update may have been cut short.
            recovery::recover(lock)?;
            found = read()?;
        }
        match found {
            (skill, name, Some(pin)) => Ok((skill, name, pin)),
            (skill, name, None) => {
                let chosen = skill.provenance.plugin.as_ref().map(|_| name.as_str());
                let (name, pin) = existing_pin(lock, chosen.or(self.name.as_deref()), &skill)?;
                let (_, differences) = describe_drift(&pin, &skill);
                bail!(
                    "DRIFT: {} is not the pinned version of {name} ({}); review it with `skillgate accept`",
                    skill.source,
                    differences
                        .lines()
                        .map(str::trim)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
        }
    }
}

pub fn report_refusals(name: &str, Done { code, refusals }: &Done, json: bool) {
    if json {
        return inform(
            &json!({"status": "EXECUTED", "name": name, "code": code, "refusals": refusals})
                .to_string(),
        );
    }
    for refusal in refusals.iter().take(MAX_REFUSALS_SHOWN) {
        let remedy = refusal
            .allow
            .as_ref()
            .map(|effect| format!("; to let it: --allow {}", command_line(&[effect])));
        inform(&format!(
            "skillgate: refused: {}{}",
            refusal.what,
            remedy.unwrap_or_default()
        ));
    }
    if refusals.len() > MAX_REFUSALS_SHOWN {
        inform(&format!(
            "skillgate: refused {} more; --json lists them",
            refusals.len() - MAX_REFUSALS_SHOWN
        ));
    }
}
