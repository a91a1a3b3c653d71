//! Checks the folder of a skill or a plugin against the pins of the project and of the user.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::lock::file::LockPath;
use crate::lock::plugins::{self, Coverage, Installed};
use crate::lock::{self, Pin, drift};
use crate::lookup;
use crate::model::text::{command_line, enumerate, excerpt};
use crate::model::{Effect, file_name, folder_of, place, short_hash};
use crate::signed::digests_of;
use crate::skill::{Skill, folder, litter};
use crate::surface::bytecode;

#[derive(Default)]
pub struct Pins {
    locks: Vec<(LockPath, BTreeMap<String, Pin>)>,
    /// By the folder that was pinned. Only a call that names a path needs them.
    places: OnceCell<BTreeMap<String, Vec<Speaker>>>,
    /// Where the agent works, which decides what plugins it loads.
    pub project: PathBuf,
    /// The keys of the only pins that grant anything. Without it, all do.
    pub in_use: Option<BTreeSet<String>>,
    /// Found only for a call that may use one.
    plugins: OnceCell<Vec<(Installed, Speaker)>>,
}

/// A lockfile's index, and the name of a pin in it.
pub type Speaker = (usize, String);

/// A skill that matches a pin.
pub struct Verified {
    pub pin: String,
    pub other_names: Vec<String>,
    /// That of the pin.
    pub lockfile: PathBuf,
    /// What a withdrawal could name.
    pub digests: Vec<String>,
}

/// The error says why the skill may not be used.
pub type Checked = Result<Verified, String>;

/// Tells a pin from one of the same name in another lockfile.
pub fn key_of(lockfile: &Path, name: &str) -> String {
    short_hash(format!("{}\0{name}", lockfile.display()))
}

/// As text, since comparing paths part by part would take a tenth of the hook's time.
fn key_of_place(folder: &Path) -> String {
    place::join("/", &folder.to_string_lossy())
}

impl Pins {
    pub fn of_project(project: &Path) -> Self {
        Pins {
            project: project.into(),
            ..Pins::default()
        }
    }

    pub fn add(&mut self, file: &Path) -> Result<()> {
        let lock = LockPath::locate(Some(file))?;
        if self.files().any(|known| known == lock.file) {
            return Ok(());
        }
        let pins = lock.read()?.skills;
        self.locks.push((lock, pins));
        self.places.take();
        self.plugins.take();
        Ok(())
    }

    /// A skill of another project is pinned there.
    pub fn add_those_above(&mut self, folder: &Path) -> Result<()> {
        let mut above = folder.ancestors().map(|it| it.join(lock::FILE_NAME));
        let nearest = above.find(|file| file.symlink_metadata().is_ok());
        if nearest.is_none_or(|file| self.files().any(|known| known == file)) {
            return Ok(());
        }
        lookup::setting_above(folder, lock::FILE_NAME).map_or(Ok(()), |file| self.add(&file))
    }

    fn places(&self) -> &BTreeMap<String, Vec<Speaker>> {
        self.places.get_or_init(|| {
            let mut places = BTreeMap::<_, Vec<_>>::new();
            for (index, (lock, pins)) in self.locks.iter().enumerate() {
                let base = lock.folder().to_string_lossy();
                for (name, pin) in pins {
                    let folder = match pin.path.as_deref() {
                        None => continue,
                        Some(path) if path.starts_with('~') => key_of_place(&lock.resolve(path)),
                        Some(path) => place::join(&base, path),
                    };
                    places
                        .entry(folder)
                        .or_default()
                        .push((index, name.clone()));
                }
            }
            places
        })
    }

    /// Every folder that a pinned skill lies beneath.
    pub fn folders_above(&self) -> BTreeSet<&str> {
        let parents = BTreeSet::from_iter(self.places().keys().map(|it| folder_of(it)));
        let above = parents.into_iter().flat_map(|it| Path::new(it).ancestors());
        above.filter_map(Path::to_str).collect()
    }

    /// Of the lockfiles that pin a plugin.
    fn coverages(&self) -> impl Iterator<Item = (usize, Coverage<'_>)> {
        let all = self
            .locks
            .iter()
            .map(|(lock, pins)| Coverage { lock, pins });
        all.enumerate().filter(|(_, it)| it.has_plugins())
    }

    /// The plugins that are pinned whole. The nearest lockfile that has the very folder speaks for each.
    pub fn plugins(&self) -> &[(Installed, Speaker)] {
        self.plugins.get_or_init(|| {
            let (mut pinned, mut loaded) = (Vec::new(), None);
            for (index, coverage) in self.coverages() {
                let loaded = loaded.get_or_insert_with(|| plugins::loaded_in(&self.project));
                for (found, name) in coverage.pinned(loaded) {
                    let is_moved =
                        coverage.place(&coverage.pins[name]) != Some(found.folder.clone());
                    pinned.push((is_moved, found, (index, name.clone())));
                }
            }
            pinned.sort_by_key(|(is_moved, ..)| *is_moved);
            let mut seen = BTreeSet::new();
            pinned.retain(|(_, it, _)| seen.insert((it.folder.clone(), it.plugin.name.clone())));
            pinned
                .into_iter()
                .map(|(_, found, pin)| (found, pin))
                .collect()
        })
    }

    /// Those of them that `path` lies in, in whichever version.
    pub fn plugins_around(&self, path: &Path) -> Vec<(Installed, Speaker)> {
        let around = |(found, _): &&(Installed, _)| path.starts_with(&found.folder);
        let in_use: Vec<_> = self.plugins().iter().filter(around).cloned().collect();
        if !in_use.is_empty() {
            return in_use;
        }
        let other_version = self.coverages().find_map(|(index, coverage)| {
            let copy = Installed::copy_around(path)?;
            let name = coverage.whole(&copy)?.clone();
            Some((copy, (index, name)))
        });
        Vec::from_iter(other_version)
    }

    pub fn check_plugin(&self, found: &Installed, (index, name): &Speaker) -> Result<Checked> {
        let (lock, pins) = &self.locks[*index];
        let whole = found.freeze(Some(&pins[name]))?;
        Ok(match whole.digest == pins[name].sha256 {
            true => verified(lock, name, &pins[name], &whole, &found.folder),
            false => Err(drifted(lock, name, &pins[name], &whole)),
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.locks.iter().map(|(lock, _)| lock.file.as_path())
    }

    pub fn is_pinned_place(&self, folder: &Path) -> bool {
        self.places().contains_key(&key_of_place(folder))
    }

    pub fn all(&self) -> impl Iterator<Item = (&LockPath, &String, &Pin)> {
        self.locks
            .iter()
            .flat_map(|(lock, pins)| pins.iter().map(move |(name, pin)| (lock, name, pin)))
    }

    /// Those whose reach counts for the agent's own calls.
    pub fn granting(&self) -> impl Iterator<Item = (&LockPath, &String, &Pin)> {
        self.all().filter(|(lock, name, _)| {
            let in_use = self.in_use.as_ref();
            in_use.is_none_or(|keys| keys.contains(&key_of(&lock.file, name)))
        })
    }

    /// Where the pin of this name says that its skill lies, if there is such a pin.
    pub fn place_of(&self, wanted: &str) -> Option<Option<PathBuf>> {
        self.all()
            .find(|(_, name, pin)| *name == wanted && pin.plugin.is_none())
            .map(|(lock, _, pin)| pin.path.as_ref().map(|path| lock.resolve(path)))
    }

    /// Whether a pinned skill, or the one named, was accepted to have `effect`.
    pub fn accept(&self, effect: &Effect, only: Option<&str>) -> bool {
        let mut pins = self
            .granting()
            .filter(|(_, name, _)| only.is_none_or(|only| only == *name));
        pins.any(|(.., pin)| pin.grants(effect))
    }

    pub fn check(&self, path: &Path) -> Result<Checked> {
        let (skill, real) = (folder::freeze(path)?, path.canonicalize()?);
        let placed = [path, &real]
            .into_iter()
            .filter_map(|folder| self.places().get(&key_of_place(folder)))
            .flatten();
        let mut speaking: Vec<_> = placed
            .map(|(index, name)| (&self.locks[*index].0, name, &self.locks[*index].1[name]))
            .collect();
        if speaking.is_empty() {
            // A plugin's folder moves with each version, and an installer may copy a skill.
            let own_names = lock::names_for(&skill.name);
            let of_skills = self.all().filter(|(.., pin)| pin.plugin.is_none());
            speaking.extend(
                of_skills.filter(|(_, name, pin)| {
                    pin.sha256 == skill.digest || own_names.contains(name)
                }),
            );
        }
        if let Some((lock, name, pin)) =
            speaking.iter().find(|(.., pin)| pin.sha256 == skill.digest)
        {
            return Ok(verified(lock, name, pin, &skill, path));
        }
        let shown = excerpt(&skill.name, 100);
        Ok(Err(match speaking.first() {
            Some((lock, name, pin)) => drifted(lock, name, pin, &skill),
            None => {
                let is_users = std::env::home_dir().is_some_and(|home| {
                    real.strip_prefix(home)
                        .is_ok_and(|rest| rest.to_string_lossy().starts_with('.'))
                });
                let pin = if is_users {
                    "skillgate pin --user".into()
                } else {
                    command_line(&["skillgate", "pin", "--skill", &skill.source])
                };
                format!(
                    "the skill {shown} is not pinned. The user can review it with: {}, and trust it with: {pin}",
                    command_line(&["skillgate", "assess", &skill.source])
                )
            }
        }))
    }
}

fn verified(lock: &LockPath, name: &str, pin: &Pin, skill: &Skill, folder: &Path) -> Checked {
    disarm_bytecode(skill, folder).map(|()| Verified {
        pin: name.into(),
        other_names: skill.names(),
        lockfile: lock.file.clone(),
        digests: digests_of(pin),
    })
}

fn drifted(lock: &LockPath, name: &str, pin: &Pin, skill: &Skill) -> String {
    let (source, file) = (&skill.source, lock.file.to_string_lossy());
    let accept = [
        "skillgate",
        "accept",
        "--new",
        source,
        "--name",
        name,
        "--lock",
        &file,
    ];
    format!(
        "the {} {} is not its pinned version{}. The user can review it with: {}",
        if pin.plugin.is_some() {
            "plugin"
        } else {
            "skill"
        },
        excerpt(&skill.name, 100),
        changed_files(pin, skill),
        command_line(&accept)
    )
}

fn changed_files(pin: &Pin, skill: &Skill) -> String {
    let differences = drift::differences(pin, skill);
    let described = differences
        .iter()
        .map(|difference| format!("{} {}", excerpt(&difference.file, 60), difference.change));
    if differences.is_empty() {
        String::new()
    } else {
        format!(" ({})", enumerate(described, 3))
    }
}

/// No pin covers Python's caches, and Python would run them. Removing one costs far less than checking it.
pub fn disarm_bytecode(skill: &Skill, folder: &Path) -> Result<(), String> {
    for (path, node) in skill
        .litter
        .iter()
        .filter(|(path, _)| !litter::is_in_git(path))
    {
        let Some((source, cache)) = skill.source_of_cache(path).zip(node.content()) else {
            continue;
        };
        let is_gone = fs::remove_file(folder.join(path)).map_or_else(
            |error| error.kind() == std::io::ErrorKind::NotFound,
            |()| true,
        );
        if !is_gone && bytecode::check(file_name(path), cache, source) == bytecode::Verdict::Unlike
        {
            return Err(format!(
                "{} is not what its source compiles to. The user must delete it",
                folder.join(path).display()
            ));
        }
    }
    Ok(())
}
