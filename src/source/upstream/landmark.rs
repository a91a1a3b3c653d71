//! The file that makes a folder of a commit a skill or a plugin.

use skillgate_catalogue::layout::LAYOUT;

use crate::model::{file_name, folder_of};
use crate::skill::is_main_file;
use crate::source::git::objects::{Entry, Listing};
use crate::source::paths::{inside, join};

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Skill,
    Plugin,
}

#[derive(Clone, Copy)]
pub struct Landmark<'a> {
    pub unit: Unit,
    pub folder: &'a str,
    pub entry: &'a Entry,
}

impl<'a> Landmark<'a> {
    pub fn of(listing: &'a Listing, folder: &'a str) -> Option<Self> {
        let main_file = inside(listing, folder).find(|(name, _)| is_main_file(name));
        let (unit, entry) = match main_file {
            Some((_, entry)) => (Unit::Skill, entry),
            None => (
                Unit::Plugin,
                plugin_files().find_map(|it| listing.get(&join(folder, it)))?,
            ),
        };
        Some(Landmark {
            unit,
            folder,
            entry,
        })
    }

    /// Each folder of the commit that is such a unit.
    pub fn all(listing: &'a Listing, unit: Unit) -> Vec<Self> {
        let mut folders = Vec::new();
        for path in listing.keys() {
            match unit {
                Unit::Skill if is_main_file(file_name(path)) => folders.push(folder_of(path)),
                Unit::Skill => {}
                Unit::Plugin => {
                    folders.extend(plugin_files().filter_map(|it| path.strip_suffix(it)))
                }
            }
        }
        let mut folders = Vec::from_iter(folders.iter().map(|it| it.trim_end_matches('/')));
        folders.retain(|it| {
            !it.split('/')
                .any(|name| LAYOUT.skipped.in_sources.has(name))
        });
        folders.sort_unstable();
        folders.dedup();
        let found = folders
            .into_iter()
            .filter_map(|it| Landmark::of(listing, it));
        found.filter(|it| it.unit == unit).collect()
    }
}

fn plugin_files() -> impl Iterator<Item = &'static str> {
    LAYOUT
        .plugins
        .manifests
        .iter()
        .chain(LAYOUT.plugins.markers.iter())
}
