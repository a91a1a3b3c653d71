//! Keeps what git or an agent obeys from being changed or created.

use std::fs;
use std::path::Path;

use skillgate_catalogue::places::PLACES;
use skillgate_runner::Source;

use super::{Builder, is_obeyed};
use crate::host::{link_target, real_path};
use crate::model::matching::is_within;
use crate::model::{Kind, file_name, folder_of, place};
use crate::skill::folder::MAIN_FILES;

impl Builder<'_> {
    /// Keeps a path that git obeys as it is, and also what it leads to.
    pub(super) fn protect_for_git(&mut self, spelled: &str) {
        let behind = real_path(spelled).or_else(|| link_target(spelled));
        let path = behind.as_deref().unwrap_or(spelled);
        let target = self.places.target(path);
        let is_lifted = self.grants.caller_writes_in(&target)
            || self
                .grants
                .names_sensitive(Kind::FsWrite, &target, is_obeyed);
        if is_lifted
            || self.view.host_mount(path) != Some(true)
            || is_within(&self.places.workspace, path)
        {
            return;
        }
        self.view
            .live
            .write_rules
            .extend([spelled, path].map(|path| (path.into(), false)));
        match Path::new(path).exists() {
            true => self.view.add(
                path,
                Source::Host {
                    path: path.into(),
                    writable: false,
                },
            ),
            false => self.view.absent.push(path.into()),
        }
    }

    pub(super) fn protect_setting(&mut self, file: &str) {
        let is_lifted =
            self.grants
                .names_sensitive(Kind::FsWrite, &self.places.target(file), is_obeyed);
        if !is_lifted && self.view.host_mount(file) == Some(true) {
            let source = Source::Host {
                path: file.into(),
                writable: false,
            };
            self.view.add(file, source);
        }
    }

    /// Keeps the lockfile and the policy in force. A nearer one would take their place, and one that lies in a skill
    /// is passed over.
    pub(super) fn reserve_names(&mut self, settings: &[String]) {
        self.view.live.reserved_names = PLACES.agents.gate.iter().map(Into::into).collect();
        for (target, writes) in self.grants.paths() {
            if writes && PLACES.agents.gate.has(file_name(target)) && self.may_write(target) {
                self.view
                    .live
                    .write_rules
                    .insert(self.places.absolute(target), true);
            }
        }
        let with_mode =
            |folder: &Path| Some((folder.into(), folder.metadata().ok()?.permissions()));
        self.view.setting_folders = settings
            .iter()
            .filter_map(|file| with_mode(Path::new(file).parent()?))
            .collect();
        let folders = settings
            .iter()
            .flat_map(|file| Path::new(file).ancestors().skip(1));
        for folder in folders.filter_map(Path::to_str) {
            for path in MAIN_FILES.map(|name| place::join(folder, name)) {
                if self.view.host_mount(&path) == Some(true)
                    && fs::symlink_metadata(&path).is_err()
                    && !self.grants.caller_writes_in(&self.places.target(&path))
                {
                    self.view.live.write_rules.insert(path.clone(), false);
                    self.view.absent.push(path);
                }
            }
        }
    }

    pub(super) fn open_only_granted(&mut self, folder: &str) {
        self.view.live.write_rules.insert(folder.into(), false);
        for (target, _) in self
            .grants
            .paths()
            .into_iter()
            .filter(|(target, writes)| *writes && self.may_write(target))
            .collect::<Vec<_>>()
        {
            let path = self.places.absolute(
                target
                    .split_once('*')
                    .map_or(target, |(start, _)| folder_of(start)),
            );
            if is_within(&path, folder) {
                self.view.live.write_rules.insert(path, true);
            }
        }
        self.protect_if_absent(place::agent_settings(folder));
    }

    pub(super) fn protect_absent_names(&mut self) {
        let here = std::env::current_dir().unwrap_or_default();
        let folders = here
            .ancestors()
            .filter(|folder| folder.starts_with(&self.places.workspace))
            .filter_map(Path::to_str);
        self.protect_if_absent(
            folders
                .flat_map(|folder| place::agent_names().map(move |name| format!("{folder}/{name}")))
                .collect(),
        );
    }

    /// The search covers the refused paths that exist. These keep the others from being made.
    pub(super) fn forbid_refused_writes(&mut self) {
        for pattern in self.grants.refused(Kind::FsWrite) {
            let whole_folder = pattern.strip_suffix("/*").filter(|folder| *folder != ".");
            let target = whole_folder.unwrap_or(pattern.trim_end_matches("/**"));
            let path = self.places.absolute(target);
            if target.contains('*') || self.view.host_mount(&path) != Some(true) {
                continue;
            }
            self.view.live.write_rules.insert(path.clone(), false);
            for (granted, _) in self
                .grants
                .paths()
                .into_iter()
                .filter(|(_, writes)| *writes)
            {
                let granted = self.places.absolute(granted);
                if is_within(&granted, &path) {
                    self.view.live.write_rules.insert(granted, true);
                }
            }
        }
    }

    fn protect_if_absent(&mut self, paths: Vec<String>) {
        for path in paths
            .into_iter()
            .filter(|path| fs::symlink_metadata(path).is_err())
        {
            let target = self.places.target(&path);
            if self.grants.reaches_into(&target, true) {
                self.open_only_granted(&path);
            } else if !self.may_write(&target) {
                self.view.live.write_rules.insert(path.clone(), false);
                self.view.absent.push(path);
            }
        }
    }
}
