//! Reads what is installed, and sets it beside the pins.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entry::{Entry, Verdict};
use crate::cli::pins::drift::describe_drift;
use crate::cli::pins::names::PinsByPath;
use crate::cli::pins::summary::Summary;
use crate::cli::pins::{advice, plugins};
use crate::lock::condition::is_kept_by_agent;
use crate::lock::file::LockPath;
use crate::lock::plugins::{Installed, Survey};
use crate::lock::{self, Lockfile, Pin, installed};
use crate::model::text::{command_line, printable};
use crate::parallel;
use crate::skill::{Skill, folder};

pub struct Inspection<'a> {
    pub lock: &'a LockPath,
    pub lockfile: &'a Lockfile,
    /// Summarise what matches while its content is at hand, so that nobody has to read it again.
    pub summarises: bool,
}

impl Inspection<'_> {
    /// Every pin, and every skill and plugin of the project or of the user, by name.
    pub fn of_all(&self, of_user: bool) -> Result<Vec<Entry>> {
        let (survey, here) = (
            plugins::survey(self.lock, self.lockfile),
            std::env::current_dir()?,
        );
        let loaded = survey.outside(match of_user {
            true => installed::of_user(),
            false => installed::in_project(&self.lock.project()),
        });
        let mut entries = self.of_skills(loaded, &here)?;
        entries.extend(self.of_plugins(survey, &here)?);
        let found = BTreeSet::from_iter(entries.iter().map(|entry| entry.name.clone()));
        let missing = self
            .lockfile
            .skills
            .iter()
            .filter(|(name, _)| !found.contains(*name));
        entries.extend(missing.map(|(name, pin)| self.of_missing(name, pin)));
        entries.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }

    /// `skill` beside the pin of this name.
    pub fn of_one(&self, name: String, skill: &Skill) -> Entry {
        let mut entry = Entry {
            path: skill.folder.as_deref().map(|it| self.lock.portable(it)),
            sha256: Some(skill.digest.clone()),
            is_plugin: skill.provenance.plugin.is_some(),
            name,
            ..Entry::default()
        };
        let pin = self.lockfile.skills.get(&entry.name);
        match pin.filter(|it| it.plugin.is_some() == entry.is_plugin) {
            None => {
                let mut assess = vec!["skillgate", "assess", &skill.source];
                assess.extend(entry.is_plugin.then_some("--whole"));
                entry.status = Verdict::Unpinned;
                entry.detail = format!("  {}\n", printable(&command_line(&assess)));
            }
            Some(pin) if pin.sha256 == skill.digest => {
                entry.status = Verdict::Match;
                entry.summary = self.summarises.then(|| Summary::of(pin, skill));
            }
            Some(pin) => {
                let (differences, text) = describe_drift(pin, skill);
                let update = plugins::describe_update(self.lock, pin, skill).unwrap_or_default();
                let is_behind = pin.was_once(&skill.digest)
                    && !skill.folder.as_deref().is_none_or(is_kept_by_agent);
                let sync = ["sync", &entry.name];
                let accept = ["accept", "--new", &skill.source, "--name", &entry.name];
                let next = advice::command(self.lock, if is_behind { &sync } else { &accept });
                (entry.status, entry.differences) = (Verdict::Drift, differences);
                entry.detail = format!("{update}{text}  {next}\n");
            }
        }
        entry
    }

    /// Those that agents have `loaded`, and those that are pinned elsewhere.
    fn of_skills(&self, loaded: Vec<PathBuf>, here: &Path) -> Result<Vec<Entry>> {
        let (lock, by_path) = (self.lock, PinsByPath::of(self.lockfile));
        let pins = self
            .lockfile
            .skills
            .values()
            .filter(|pin| pin.plugin.is_none());
        let pinned = pins.filter_map(|pin| lock.resolve(pin.path.as_ref()?).canonicalize().ok());
        let folders = Vec::from_iter(BTreeSet::from_iter(pinned.chain(loaded)));
        let check = |path: &PathBuf| -> Result<Vec<Entry>> {
            let skill = folder::freeze(&pathdiff::diff_paths(path, here).unwrap_or(path.clone()))?;
            let first = by_path.name_for(lock, None, &skill)?;
            // One folder may be pinned under several names.
            let others = by_path.at(&lock.portable(path)).iter().skip(1).cloned();
            let names = [first].into_iter().chain(others);
            Ok(names.map(|name| self.of_one(name, &skill)).collect())
        };
        let entries = parallel::try_map(&folders, skillgate_runner::usable_cpus().len(), check)?;
        Ok(entries.into_iter().flatten().collect())
    }

    fn of_plugins(&self, survey: Survey, here: &Path) -> Result<Vec<Entry>> {
        let pinned = survey.pinned.into_iter().map(|(it, name)| (it, Some(name)));
        let all = Vec::from_iter(pinned.chain(survey.unpinned.into_iter().map(|it| (it, None))));
        let check = |(found, name): &(Installed, Option<String>)| {
            let pin = name.as_ref().map(|name| &self.lockfile.skills[name]);
            let shown =
                Path::new(".").join(found.folder.strip_prefix(here).unwrap_or(&found.folder));
            let whole = found.clone().spelled(&shown).freeze(pin)?;
            let name = name.clone().unwrap_or_else(|| lock::name_for(&whole.name));
            Ok(self.of_one(name, &whole))
        };
        parallel::try_map(&all, skillgate_runner::usable_cpus().len(), check)
    }

    fn of_missing(&self, name: &str, pin: &Pin) -> Entry {
        let detail = match &pin.path {
            Some(path) => {
                let sync = advice::command(self.lock, &["sync", name]);
                format!("  {} is gone\n  {sync}\n", printable(path))
            }
            None => "  the pin names no folder; give one with --skill\n".into(),
        };
        Entry {
            name: name.into(),
            status: Verdict::Missing,
            path: pin.path.clone(),
            detail,
            ..Entry::default()
        }
    }
}
