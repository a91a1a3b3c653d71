//! Says which pins speak for a plugin: those of the whole, or those of single skills in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::found::Installed;
use super::roots;
use crate::lock::file::LockPath;
use crate::lock::grants::Ruling;
use crate::lock::{self, Pin};
use crate::skill::folder::name_of;

/// The pins of one lockfile.
#[derive(Clone, Copy)]
pub struct Coverage<'a> {
    pub lock: &'a LockPath,
    pub pins: &'a BTreeMap<String, Pin>,
}

/// The pin of a single skill of a plugin.
pub struct Part {
    pub name: String,
    /// Where that skill lies in the version at hand.
    pub folder: PathBuf,
}

impl<'a> Coverage<'a> {
    fn of_plugins(self) -> impl Iterator<Item = (&'a String, &'a Pin)> {
        self.pins.iter().filter(|(_, pin)| pin.plugin.is_some())
    }

    pub fn has_plugins(self) -> bool {
        self.of_plugins().next().is_some()
    }

    /// The real path of a pin's folder, or where it was.
    pub fn place(self, pin: &Pin) -> Option<PathBuf> {
        let path = self.lock.resolve(pin.path.as_ref()?);
        Some(path.canonicalize().unwrap_or(path))
    }

    /// The pin that was made for this very folder, or else the latest one of another version of the plugin.
    pub fn whole(self, found: &Installed) -> Option<&'a String> {
        let real = found.real_folder();
        let is_named = |pin: &Pin| pin.plugin.iter().any(|it| it.name == found.plugin.name);
        let is_here = |pin: &Pin| self.place(pin).as_ref() == Some(&real);
        let mut named = self.of_plugins().filter(|(_, pin)| is_named(pin));
        if let Some((name, _)) = named.find(|(_, pin)| is_here(pin)) {
            return Some(name);
        }
        if found.plugin.marketplace.is_none() {
            // Its name is only what its own manifest says today.
            return Some(self.of_plugins().find(|(_, pin)| is_here(pin))?.0);
        }
        let is_same_plugin = |pin: &Pin| {
            let cache = self.place(pin).and_then(|place| roots::holding(&place));
            pin.plugin.as_ref() == Some(&found.plugin)
                && roots::is_claudes(cache) == found.is_claudes()
        };
        let versions = self.of_plugins().filter(|(_, pin)| is_same_plugin(pin));
        Some(versions.max_by_key(|(_, pin)| &pin.accepted_at)?.0)
    }

    /// Each of `loaded` that is pinned whole, and what lies at the place of each other pin of a plugin.
    pub fn pinned(self, loaded: &[Installed]) -> Vec<(Installed, &'a String)> {
        let with_pin = |found: &Installed| Some((found.clone(), self.whole(found)?));
        let mut pinned: Vec<_> = loaded.iter().filter_map(with_pin).collect();
        for (name, pin) in self.of_plugins() {
            let is_paired = pinned.iter().any(|(_, known)| *known == name);
            let place = self.place(pin).filter(|it| !is_paired && it.is_dir());
            if let Some((plugin, place)) = pin.plugin.as_ref().zip(place) {
                pinned.push((Installed::version_of(plugin, &place), name));
            }
        }
        pinned
    }

    /// The pins of single skills, made in this version of the plugin or in another.
    pub fn parts(self, found: &Installed) -> Vec<Part> {
        let real = found.real_folder();
        let in_any_version = |place: PathBuf| {
            let is_version = |it: &&Path| found.cache.is_some() && it.parent() == real.parent();
            let version = place.ancestors().find(is_version).unwrap_or(&real);
            let inner = place.strip_prefix(version).ok()?;
            Some(real.iter().chain(inner).collect())
        };
        let by_name = |name: &str| {
            let mut skills = found.skills().into_iter();
            skills.find(|skill| lock::names_for(&name_of(skill)).iter().any(|it| it == name))
        };
        let mut parts = Vec::new();
        for (name, pin) in self.pins.iter().filter(|(_, pin)| pin.plugin.is_none()) {
            let folder = self
                .place(pin)
                .map_or_else(|| by_name(name), in_any_version);
            parts.extend(folder.map(|folder| Part {
                name: name.clone(),
                folder,
            }));
        }
        parts
    }
}

impl Pin {
    /// This fresh pin of a plugin, with all that was granted to and withheld from one of its skills.
    pub fn absorbing(mut self, part: &Pin) -> Pin {
        let mut earlier = part.clone();
        earlier.withheld.append(&mut self.withheld);
        self.approvals.append(&mut earlier.approvals);
        let reach = self.surface.iter().chain(part.surface.iter());
        earlier.surface = BTreeSet::from_iter(reach).into_iter().collect();
        self.surface = earlier.surface.clone();
        self.ruled(&earlier, &Ruling::default())
    }
}
