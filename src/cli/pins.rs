//! What the commands that work on pins share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::console_io::{answer, warn};
use super::exit_codes::DRIFT;
use crate::exercise::subject::Subject;
use crate::host;
use crate::lock::file::{LockPath, Scope};
use crate::lock::news::{self, Check};
use crate::lock::notices::{Notice, Problem};
use crate::lock::{self, Lockfile, Pin, cache, drift, recovery};
use crate::model::text::printable;
use crate::skill::{Origin, Skill};

#[derive(Args)]
pub struct LockFlag {
    /// The lockfile [default: the nearest skills.lock.json, else a new one here]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Your own skills instead of the project's; their lockfile is in your configuration folder
    #[arg(long)]
    pub user: bool,
}

impl LockFlag {
    /// The lockfile that the flags name. The user's own skills belong to no project, so their pins go with the
    /// user's configuration.
    pub fn chosen(&self) -> Result<Option<PathBuf>> {
        if self.lock.is_some() || !self.user {
            return Ok(self.lock.clone());
        }
        let folder = host::user_folder("XDG_CONFIG_HOME", ".config")
            .context("HOME is not set; name a lockfile with --lock")?;
        Ok(Some(folder.join(lock::FILE_NAME)))
    }

    /// The flags as they were given, for a command that is suggested.
    pub fn words(&self) -> Vec<String> {
        let named = self.lock.iter();
        let named = named.flat_map(|file| ["--lock".into(), file.to_string_lossy().into()]);
        named.chain(self.user.then(|| "--user".into())).collect()
    }

    /// Finds the lockfile, and changes nothing.
    pub fn locate(&self) -> Result<LockPath> {
        let mut lock = LockPath::locate(self.chosen()?.as_deref())?;
        if self.user {
            lock.scope = Scope::User;
        }
        Ok(lock)
    }

    /// Finds the lockfile, and finishes what a killed command left.
    pub fn open(&self) -> Result<LockPath> {
        let lock = self.locate()?;
        recovery::recover(&lock).map(|()| lock)
    }
}

pub fn pin_name(chosen: Option<&str>, skill: &Skill) -> Result<String> {
    let Some(name) = chosen else {
        return Ok(lock::name_for(&skill.name));
    };
    ensure!(
        lock::is_valid_name(name),
        "--name {name:?} must be 1 to 100 letters or digits of any script, `.`, `_` or `-`, starting with a letter or a digit"
    );
    Ok(name.into())
}

/// The names of the pins that were made for each folder, by its path as the lockfile has it.
pub struct PinsByPath {
    by_path: BTreeMap<String, Vec<String>>,
    names: BTreeSet<String>,
}

impl PinsByPath {
    pub fn of(lockfile: &Lockfile) -> Self {
        let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, pin) in &lockfile.skills {
            if let Some(path) = &pin.path {
                by_path.entry(path.clone()).or_default().push(name.clone());
            }
        }
        let names = lockfile.skills.keys().cloned().collect();
        PinsByPath { by_path, names }
    }

    /// The name that `skill` is pinned under or would be, whatever its folder.
    pub fn own_name(&self, chosen: Option<&str>, skill: &Skill) -> Result<String> {
        let pinned = self.pinned_as(&skill.name).filter(|_| chosen.is_none());
        pinned.map_or_else(|| pin_name(chosen, skill), Ok)
    }

    /// The pin that is named after a skill, by this release or an earlier one.
    pub fn pinned_as(&self, skill: &str) -> Option<String> {
        lock::names_for(skill)
            .into_iter()
            .find(|name| self.names.contains(name))
    }

    pub fn at(&self, path: &str) -> &[String] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    /// The name of the pin that speaks for `skill`: the chosen one, the one made for its folder, or its own.
    pub fn name_for(&self, lock: &LockPath, chosen: Option<&str>, skill: &Skill) -> Result<String> {
        lock.ensure_outside(skill.folder.as_deref())?;
        let folder = skill.folder.as_deref().filter(|_| chosen.is_none());
        let by_path = folder.and_then(|folder| self.at(&lock.portable(folder)).first());
        by_path.map_or_else(|| self.own_name(chosen, skill), |name| Ok(name.clone()))
    }
}

pub fn ensure_pinned(lock: &LockPath, lockfile: &Lockfile, names: &[String]) -> Result<()> {
    for name in names {
        ensure!(
            lockfile.skills.contains_key(name),
            "{} has no pin named {name}; `skillgate list` shows them",
            lock.file.display()
        );
    }
    Ok(())
}

pub fn existing_pin(lock: &LockPath, chosen: Option<&str>, skill: &Skill) -> Result<(String, Pin)> {
    let mut lockfile = lock.read()?;
    let name = PinsByPath::of(&lockfile).name_for(lock, chosen, skill)?;
    let pin = lockfile.skills.remove(&name).with_context(|| {
        format!(
            "{} has no pin named {name}; make one with `skillgate pin`, or give its --name",
            lock.file.display()
        )
    })?;
    Ok((name, pin))
}

/// The pins with these names, or all of them if none is named.
pub fn named_pins(lock: &LockPath, names: &[String]) -> Result<BTreeMap<String, Pin>> {
    let lockfile = lock.read()?;
    ensure_pinned(lock, &lockfile, names)?;
    let mut pins = lockfile.skills;
    pins.retain(|name, _| names.is_empty() || names.contains(name));
    Ok(pins)
}

/// What `pin` grants to `skill`, its content. A pin of the Node implementation grants what reading finds.
pub fn accepted_surface(pin: &Pin, skill: &Skill) -> Vec<String> {
    let read = || lock::surface_entries(&Subject::read(None, skill).new_reading.surface);
    pin.recorded_surface().unwrap_or_else(read)
}

/// `origin` as a lockfile holds it.
pub fn portable_origin(lock: &LockPath, origin: &Origin) -> Origin {
    let location = origin
        .typed_path()
        .map(|path| lock.portable(Path::new(&path)));
    Origin {
        location: location.unwrap_or(origin.without_credentials().location),
        ..origin.clone()
    }
}

/// A pin is worth having without the copy, so failing to keep one is only a warning.
pub fn keep_content(skill: &Skill) {
    if let Err(error) = cache::store(skill) {
        warn(&format!(
            "cannot keep a copy of {}: {error}; `accept` will need --old",
            skill.name
        ));
    }
}

pub fn describe_drift(pin: &Pin, skill: &Skill) -> (Vec<drift::Difference>, String) {
    let cached = pin
        .files
        .is_empty()
        .then(|| cache::load(&skill.name, &pin.sha256))
        .flatten();
    let differences = drift::differences(
        &cached.map_or(pin.clone(), |cached| Pin {
            files: lock::file_entries(&cached),
            ..pin.clone()
        }),
        skill,
    );
    let mut text: String = differences
        .iter()
        .take(30)
        .map(|difference| format!("  {}: {}\n", printable(&difference.file), difference.change))
        .collect();
    match differences.len() {
        0 => text += "  its digest differs, and the pin lists no files\n",
        count @ 31.. => text += &format!("  and {} more\n", count - 30),
        _ => {}
    }
    if let Some(line) = drift::gitattributes_line(pin, skill, &differences) {
        text += &format!(
            "  Only line endings differ. To keep git from converting them, put this line in .gitattributes:\n    {}\n",
            printable(&line)
        );
    }
    (differences, text)
}

pub fn warn_of(notice: &Notice) {
    warn(&describe_notice(notice));
}

pub fn describe_notice(notice: &Notice) -> String {
    let path = &notice.path;
    match notice.problem {
        Problem::MissingLink => {
            format!("{path} does not lead to its pinned skill; restore it with `skillgate sync`")
        }
        Problem::BrokenLink => format!(
            "{path} is a broken link, from which no agent loads a skill; restore its target or remove it"
        ),
        Problem::MisspelledMainFile => {
            format!("an agent will not load {path}; it must be named SKILL.md")
        }
    }
}

/// The command's own work is done by then, so failing to keep this for `status` is only a warning.
pub fn remember_checks(lock: &LockPath, checks: Vec<(String, Check)>) {
    if let Err(error) = news::remember(lock, checks) {
        warn(&format!(
            "cannot remember this for `skillgate status`: {error:#}"
        ));
    }
}

/// Says that `skill` is not what is pinned, and returns the exit code for that.
pub fn refuse_drift(name: &str, pin: &Pin, skill: &Skill, json: bool) -> Result<u8> {
    let (differences, text) = describe_drift(pin, skill);
    let document = json!({
        "status": "DRIFT",
        "name": name,
        "pinned": pin.sha256,
        "sha256": skill.digest,
        "differences": differences,
    });
    answer(
        json,
        &document,
        &format!(
            "DRIFT  {} is not the pinned version of {}\n{text}",
            printable(&skill.source),
            printable(name)
        ),
    )
    .map(|()| DRIFT)
}
