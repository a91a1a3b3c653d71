//! `skillgate pin`.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use serde_json::json;

use super::approval::describe_limits;
use super::arguments::SourceFlags;
use super::console_io::{self, answer};
use super::pins::{LockFlag, PinsByPath, keep_content, pin_name, portable_origin};
use crate::exercise::subject::Subject;
use crate::lock::file::LockPath;
use crate::lock::{self, Pin, installed, installers};
use crate::model::text::printable_path;
use crate::parallel;
use crate::skill::{Skill, folder};

/// Trust skills as they are now
#[derive(Args)]
#[command(group(ArgGroup::new("what").arg("user").required(true).multiple(true)))]
#[command(after_help = "Example:\n  skillgate pin --all")]
pub struct PinCommand {
    /// One skill
    #[arg(long, value_name = "SRC", group = "what", conflicts_with_all = ["all", "user"])]
    skill: Option<String>,
    /// The pin [default: the skill's folder]
    #[arg(long, conflicts_with_all = ["all", "user"])]
    name: Option<String>,
    /// Every skill of the project that has no pin yet
    #[arg(long, group = "what")]
    all: bool,
    /// Why you trust it, for the lockfile
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl PinCommand {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let candidates = match &self.skill {
            Some(source) => vec![self.prepare(&lock, self.source.open_one(source)?)?],
            None => {
                let folders = if self.lock.user {
                    installed::of_user()
                } else {
                    installed::in_project(&lock.project())
                };
                ensure!(
                    !folders.is_empty(),
                    "no skill was found where agents load them from; name one with --skill"
                );
                parallel::try_map(&folders, 4, |path| {
                    self.prepare(&lock, folder::freeze(path)?)
                })?
            }
        };
        let (mut guard, mut entries, mut text) = (lock.lock()?, Vec::new(), String::new());
        let (known, by_path) = (guard.lockfile.clone(), PinsByPath::of(&guard.lockfile));
        for (mut name, pin) in candidates {
            let taken = guard.lockfile.skills.get(&name);
            ensure!(
                taken.is_none() || self.skill.is_none(),
                "{name} is already pinned in {}; move the pin with `skillgate accept`, or choose another --name",
                lock.file.display()
            );
            // An existing pin stands even if the content has drifted: only `accept` moves it.
            if known.skills.contains_key(&name)
                || self.skill.is_none()
                    && pin
                        .path
                        .as_ref()
                        .is_some_and(|path| !by_path.at(path).is_empty())
            {
                text +=
                    &format!("kept    {name} (already pinned; check it with `skillgate verify`)\n");
                continue;
            }
            match taken {
                Some(twin) if twin.sha256 == pin.sha256 => continue,
                Some(_) => name = lock::name_for(pin.path.as_deref().unwrap_or_default()),
                None => {}
            }
            text += &format!("PINNED  {name} {:.12}\n", pin.sha256);
            text += &describe_limits(&lock, &name, &pin);
            entries.push(json!({"name": name, "sha256": pin.sha256, "signer": pin.signer, "ungranted": pin.ungranted}));
            guard.lockfile.skills.insert(name, pin);
        }
        if !entries.is_empty() {
            guard.save()?;
        }
        text += &format!("Lockfile: {}\n", printable_path(&lock.file));
        answer(
            json,
            &json!({"status": "PINNED", "lock": lock.file, "skills": entries}),
            &text,
        )
        .map(|()| 0)
    }

    fn prepare(&self, lock: &LockPath, skill: Skill) -> Result<(String, Pin)> {
        lock.ensure_outside(skill.folder.as_deref())?;
        let name = pin_name(self.name.as_deref(), &skill)?;
        for pointer in &skill.provenance.hidden {
            console_io::inform(&pointer.to_string());
        }
        if let Some(trust) = &skill.provenance.trust {
            console_io::inform(trust);
        }
        keep_content(&skill);
        let project = lock.project();
        let recorded = || {
            installers::recorded_origin(&skill, (!self.lock.user).then_some(&project))
                .filter(|_| self.skill.is_none())
        };
        let pin = Pin {
            path: skill.folder.as_deref().map(|folder| lock.portable(folder)),
            source: skill
                .provenance
                .origin
                .clone()
                .or_else(recorded)
                .map(|origin| portable_origin(lock, &origin)),
            reason: self.reason.clone(),
            ..Pin::new(
                &skill,
                &Subject::read(None, &skill).new_reading.surface,
                "explicit-initial-pin",
            )
        };
        Ok((name, pin))
    }
}
