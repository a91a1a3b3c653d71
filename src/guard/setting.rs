//! Finds what the calls in one project are judged by: its places, its pins and its policy.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::event::Event;
use super::pins::Pins;
use crate::model::place::Places;
use crate::policy::{self, Policy};
use crate::{host, lock, lookup};

/// The lockfile and the policy, where flags name them.
#[derive(Default)]
pub struct Chosen {
    pub lock: Option<PathBuf>,
    pub policy: Option<PathBuf>,
}

pub struct Setting {
    pub places: Places,
    pub pins: Pins,
    pub policy: Policy,
    pub policy_file: Option<PathBuf>,
}

/// With links resolved, or as it is if it leads nowhere.
pub fn real(path: &Path) -> String {
    path.canonicalize()
        .as_deref()
        .unwrap_or(path)
        .to_string_lossy()
        .into()
}

pub fn real_home() -> String {
    std::env::home_dir()
        .map(|home| real(&home))
        .unwrap_or_default()
}

/// The folder of the first of `settings` that lies around `start`, or else its checkout. Never the whole home folder.
fn project<'a>(
    start: &'a Path,
    settings: impl Iterator<Item = &'a PathBuf>,
    home: &Path,
) -> &'a Path {
    let may_be_it =
        |folder: &&Path| *folder == start || start.starts_with(folder) && !home.starts_with(folder);
    let marked = settings.filter_map(|file| file.parent()).find(may_be_it);
    let checkout = || {
        start
            .ancestors()
            .filter(may_be_it)
            .find(|it| host::is_checkout(it))
    };
    marked.or_else(checkout).unwrap_or(start)
}

impl Setting {
    pub fn find(event: &Event, chosen: &Chosen) -> Result<Self> {
        // The agent can change its working folder, and must not shed the project's rules by that.
        let mut starts = Vec::from_iter(event.started_in.iter().chain([&event.working_folder]));
        starts.dedup();
        let starts = Vec::from_iter(starts.into_iter().map(|it| PathBuf::from(real(it))));
        let nearest = |name| {
            starts
                .iter()
                .find_map(|start| lookup::setting_above(start, name))
        };
        let lock_file = chosen.lock.clone().or_else(|| nearest(lock::FILE_NAME));
        let policy_file = chosen
            .policy
            .clone()
            .or_else(|| nearest(policy::file::FILE_NAME));

        let home = real_home();
        let project = project(
            &starts[0],
            lock_file.iter().chain(&policy_file),
            home.as_ref(),
        );
        let mut pins = Pins::of_project(project);
        for file in lock_file
            .iter()
            .chain(&lookup::user_setting(lock::FILE_NAME))
        {
            pins.add(file)?;
        }
        let places = Places {
            skill: String::new(),
            workspace: project.to_string_lossy().into(),
            home,
        };
        let policy_file = policy_file.or_else(|| lookup::user_setting(policy::file::FILE_NAME));
        Ok(Setting {
            policy: policy::file::load(policy_file.as_deref())?,
            places,
            pins,
            policy_file,
        })
    }
}
