//! `skillgate pin`.

mod pinning;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args};
use serde_json::json;

use self::pinning::{Candidate, Pinning};
use super::arguments::{PolicyFlag, SourceFlags};
use super::console_io::{self, answer};
use super::lock_flag::LockFlag;
use super::pins::advice::warn_of;
use super::pins::content::ensure_source_allowed;
use super::pins::content::{keep_content, portable_origin};
use super::pins::names::pin_name;
use super::pins::plugins;
use super::withdrawn::{heed, ledger_as_kept};
use crate::exercise::subject::Subject;
use crate::lock::file::LockPath;
use crate::lock::plugins::{Coverage, Installed, Survey};
use crate::lock::{Pin, installed, installers, notices};
use crate::model::text::printable_path;
use crate::signed::digests_of;
use crate::skill::{Skill, folder};
use crate::{parallel, source};

#[derive(Args)]
#[command(group(ArgGroup::new("what").arg("user").required(true).multiple(true)))]
#[command(after_help = "\
Nothing is reviewed: what a skill can reach today is what later versions are compared with.

Examples:
  skillgate pin --all
  skillgate pin --user")]
pub struct PinCommand {
    /// One skill, or a plugin's folder
    #[arg(long, value_name = "SRC", group = "what", conflicts_with = "all")]
    skill: Option<String>,
    /// The pin's name [default: that of the skill's folder, or of the plugin]
    #[arg(long, requires = "skill", conflicts_with = "all")]
    name: Option<String>,
    /// Every skill and plugin of the project that has no pin yet
    #[arg(long, group = "what")]
    all: bool,
    /// Why you trust it, for the lockfile
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    source: SourceFlags,
}

impl PinCommand {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let sources = self.policy.sources()?;
        let candidates = match &self.skill {
            Some(source) => {
                source::ensure_allowed_in_place(source, &sources)?;
                vec![self.chosen(&lock, source)?]
            }
            None => self.all_loaded(&lock)?,
        };
        let mut guard = lock.lock()?;
        let mut pinning = Pinning::new(&lock, &mut guard.lockfile, self.skill.is_some());
        for candidate in candidates {
            pinning.add(candidate)?;
        }
        let Pinning { entries, text, .. } = pinning;
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        for name in entries.iter().filter_map(|entry| entry["name"].as_str()) {
            let pin = &guard.lockfile.skills[name];
            ensure_source_allowed(&lock, pin, &sources)
                .and_then(|()| Ok(heed(ledger.admit_offer(name, &digests_of(pin)))?))
                .with_context(|| format!("cannot pin {name}, so nothing was pinned"))?;
        }
        if !entries.is_empty() {
            guard.save()?;
        }
        if self.skill.is_none() {
            notices::find(&lock, &guard.lockfile)
                .iter()
                .for_each(warn_of);
        }
        answer(
            json,
            &json!({"status": "PINNED", "lock": lock.file, "skills": entries}),
            &format!("{text}Lockfile: {}\n", printable_path(&lock.file)),
        )
        .map(|()| 0)
    }

    fn chosen(&self, lock: &LockPath, source: &str) -> Result<Candidate> {
        let plugin = Installed::as_loaded(source.as_ref(), &lock.project());
        match plugin.filter(|found| lock.ensure_outside(Some(&found.folder)).is_ok()) {
            Some(found) => self.prepare_plugin(lock, &found),
            None => self.prepare(lock, self.source.open_one(source)?),
        }
    }

    fn all_loaded(&self, lock: &LockPath) -> Result<Vec<Candidate>> {
        let pins = &lock.read()?.skills;
        let mut survey = Survey::of(Coverage { lock, pins });
        survey
            .unpinnable
            .iter()
            .for_each(plugins::warn_of_unpinnable);
        survey.unpinned.append(&mut survey.partly_pinned);
        let skills = survey.outside(match self.lock.user {
            true => installed::of_user(),
            false => installed::in_project(&lock.project()),
        });
        let pinned = survey.pinned.into_iter().map(|(found, _)| found);
        let whole: Vec<_> = pinned.chain(survey.unpinned).collect();
        ensure!(
            !skills.is_empty() || !whole.is_empty(),
            "no skill was found where agents load them from; name one with --skill"
        );
        for error in installers::unreadable_records((!self.lock.user).then_some(&lock.project())) {
            console_io::warn(&format!(
                "no source is taken from an installer's records: {error:#}"
            ));
        }
        let threads = skillgate_runner::usable_cpus().len();
        let prepare = |path: &PathBuf| self.prepare(lock, folder::freeze(path)?);
        let mut candidates = parallel::try_map(&skills, threads, prepare)?;
        let prepare = |found: &Installed| self.prepare_plugin(lock, found);
        candidates.extend(parallel::try_map(&whole, threads, prepare)?);
        Ok(candidates)
    }

    fn prepare_plugin(&self, lock: &LockPath, found: &Installed) -> Result<Candidate> {
        Ok(Candidate {
            plugin: Some(found.clone()),
            ..self.prepare(lock, self.source.admit(found.freeze(None)?)?)?
        })
    }

    fn prepare(&self, lock: &LockPath, skill: Skill) -> Result<Candidate> {
        lock.ensure_outside(skill.folder.as_deref())?;
        let name = pin_name(self.name.as_deref(), &skill)?;
        for pointer in &skill.provenance.hidden {
            console_io::inform(&pointer.to_string());
        }
        if let Some(trust) = &skill.provenance.trust {
            console_io::inform(trust);
        }
        if let Some(flaw) = skill.flaw_of_manifest() {
            console_io::warn(&flaw);
        }
        keep_content(&skill);
        let project = lock.project();
        let recorded = || {
            installers::recorded_origin(&skill, (!self.lock.user).then_some(&project))
                .filter(|_| self.skill.is_none() && skill.provenance.plugin.is_none())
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
        Ok(Candidate {
            name,
            pin,
            plugin: None,
        })
    }
}
