//! Reads a plugin as one unit where its pin wants that, and warns of the parts that no pin covers.

use std::path::Path;

use anyhow::Result;

use super::advice::command;
use crate::cli::arguments::SourceFlags;
use crate::cli::console_io::warn;
use crate::lock::file::LockPath;
use crate::lock::plugins::{Coverage, Installed, Survey};
use crate::lock::{self, Lockfile, Pin};
use crate::model::text::printable;
use crate::skill::Skill;
use crate::skill::folder::{self, name_of};

/// The plugin that `source` is or lies in, read whole, with the name of its pin. `None` if `source` is to be taken as
/// a skill.
fn open_whole(
    lock: &LockPath,
    lockfile: &Lockfile,
    chosen: Option<&str>,
    source: &Path,
) -> Result<Option<(String, Skill)>> {
    let Some(real) = source.canonicalize().ok() else {
        return Ok(None);
    };
    let pins = &lockfile.skills;
    let coverage = Coverage { lock, pins };
    let is_single = |pin: &Pin| pin.plugin.is_none();
    let has_own_pin = |pin: &Pin| is_single(pin) && coverage.place(pin).as_ref() == Some(&real);
    let is_pinned_alone = match chosen {
        Some(name) => pins.get(name).is_some_and(is_single),
        None => pins.values().any(has_own_pin),
    };
    if is_pinned_alone {
        return Ok(None);
    }
    let around = plugin_around(coverage, &real);
    let name = chosen.map(String::from).or_else(|| {
        let found = around.as_ref()?;
        let own_name = (found.folder == real).then(|| lock::name_for(&found.plugin.name));
        coverage.whole(found).cloned().or(own_name)
    });
    let Some(name) = name else {
        return Ok(None);
    };
    let root = around.as_ref().map_or(&real, |found| &found.folder);
    let spelled = if *root == real { source } else { root };
    let whole = match (pins.get(&name), &around) {
        (Some(pin), _) if !is_single(pin) && root.is_dir() => pin.freeze(spelled)?,
        (None, Some(found)) if *root == real && !has_pinned_skill(coverage, found) => {
            found.clone().spelled(source).freeze(None)?
        }
        _ => return Ok(None),
    };
    Ok(Some((name, whole)))
}

/// Opens `source` as its pin wants it, as a whole plugin or as one skill, and names that pin if it is known.
pub fn open_for_pin(
    flags: &SourceFlags,
    lock: &LockPath,
    chosen: Option<&str>,
    source: &str,
) -> Result<(Option<String>, Skill)> {
    Ok(
        match open_whole(lock, &lock.read()?, chosen, source.as_ref())? {
            Some((name, whole)) => (Some(name), flags.admit(whole)?),
            None => (chosen.map(Into::into), flags.open_one(source)?),
        },
    )
}

/// The folder as its pin wants it read, and the name of that pin if it is known.
pub fn freeze_for_pin(
    lock: &LockPath,
    lockfile: &Lockfile,
    chosen: Option<&str>,
    path: &Path,
) -> Result<(Option<String>, Skill)> {
    Ok(match open_whole(lock, lockfile, chosen, path)? {
        Some((name, whole)) => (Some(name), whole),
        None => (chosen.map(Into::into), folder::freeze(path)?),
    })
}

fn plugin_around(coverage: Coverage, real: &Path) -> Option<Installed> {
    let at_pinned_place = || {
        let mut pinned = coverage.pinned(&[]).into_iter().map(|(found, _)| found);
        pinned.find(|found| real.starts_with(&found.folder))
    };
    Installed::copy_around(real)
        .or_else(at_pinned_place)
        .or_else(|| Installed::at(real))
}

/// A plugin's folder also stands for its only skill, where that has a pin.
fn has_pinned_skill(coverage: Coverage, found: &Installed) -> bool {
    let skills = found.skills();
    let names = skills.iter().map(|skill| name_of(skill));
    let mut names = names.chain([format!("{}.plugin", name_of(&found.folder))]);
    names.any(|name| coverage.pins.contains_key(&lock::name_for(&name)))
        || !coverage.parts(found).is_empty()
}

/// Finds the plugins of the lockfile's scope, and warns of each that its pins leave partly unchecked.
pub fn survey(lock: &LockPath, lockfile: &Lockfile) -> Survey {
    let pins = &lockfile.skills;
    let survey = Survey::of(Coverage { lock, pins });
    for found in &survey.partly_pinned {
        warn_of_rest(lock, found);
    }
    for (found, name) in &survey.pinned {
        if found.has_packages() && !pins[name].covers_packages() {
            warn(&format!(
                "the pin of {} does not cover the packages in its node_modules, only the lockfile that lists them",
                printable(name)
            ));
        }
    }
    survey.unpinnable.iter().for_each(warn_of_unpinnable);
    survey
}

/// For a skill that is checked by itself.
pub fn warn_if_part(lock: &LockPath, skill: &Skill) {
    let folder = skill.folder.as_ref().and_then(|it| it.canonicalize().ok());
    let copy = folder.and_then(|folder| Installed::copy_around(&folder));
    if let Some(found) = copy.filter(|_| skill.provenance.plugin.is_none()) {
        warn_of_rest(lock, &found);
    }
}

fn warn_of_rest(lock: &LockPath, found: &Installed) {
    warn(&format!(
        "only skills of the plugin {} are pinned, and the rest is unpinned: its hooks, servers and commands. Pin it whole with: {}",
        printable(&found.plugin.name),
        command(lock, &["pin", "--skill", &found.folder.to_string_lossy()])
    ));
}

pub fn warn_of_unpinnable(found: &Installed) {
    warn(&format!(
        "the plugin {} holds the lockfile, so it is unpinned but for its skills; give it a folder of its own",
        printable(&found.plugin.name)
    ));
}

/// What to say of a plugin that is not its pinned version, where its agent has put another version in use.
pub fn describe_update(lock: &LockPath, pin: &Pin, whole: &Skill) -> Option<String> {
    let version = |folder: &Path| Installed::version_at(folder).filter(|_| pin.plugin.is_some());
    let before = version(&lock.resolve(pin.path.as_ref()?))?;
    let now = version(&whole.folder.as_ref()?.canonicalize().ok()?).filter(|now| *now != before)?;
    Some(format!(
        "  the agent has updated it from {} to {}\n",
        printable(&before),
        printable(&now)
    ))
}
