//! Which of the machine's files a confined run sees, and which it may change.

mod granted;
mod protection;
mod search;

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::path::{Path, PathBuf};

use anyhow::Result;
use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{Area, Live, Mount, Source, Tree, Writable};

use super::Grants;
use super::git::Repository;
use super::secrets::Examiner;
use crate::dependencies::cache;
use crate::model::Kind;
use crate::model::matching::is_within;
use crate::model::place::{self, Places};
use crate::observe::packages;
use crate::skill::Skill;

/// Where the verified copy is kept. It is used at the skill's own path.
const FROZEN_SKILL: &str = "/.frozen";

pub struct View {
    pub areas: Vec<Area>,
    pub live: Live,
    /// Protected paths that do not exist, and that no mount can therefore cover.
    pub absent: Vec<String>,
    /// The folders of the lockfile and the policy, with their modes before the run.
    pub setting_folders: Vec<(PathBuf, Permissions)>,
    /// The virtual environments of Python that are in sight.
    pub environments: Vec<PathBuf>,
}

/// What kind of folder the search is in. No file that a run could add or remove decides it.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Ordinary,
    /// Beneath a name such as `credentials`.
    Private,
    /// Among installed packages, whose sample keys and certificates are no secrets.
    Installed,
}

struct Builder<'a> {
    view: View,
    places: &'a Places,
    grants: &'a Grants,
    examiner: Examiner,
    searched: usize,
    region: Region,
}

fn is_obeyed(target: &str) -> bool {
    place::is_agent_configuration(target)
        || place::is_startup_file(target)
        || target.contains("/.git/")
}

/// Output that the caller names is no scratch file, so losing it must not go unnoticed.
fn temporary_paths_in(command: &[String]) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for word in command {
        let pieces =
            word.split(|letter: char| letter.is_whitespace() || "=<>;|&()'\"".contains(letter));
        for piece in pieces.chain(word.rsplit('=').next()) {
            if piece.starts_with("/tmp/") {
                paths.insert(place::join("/", piece));
            }
        }
    }
    paths
}

impl View {
    /// `settings` are files to keep read-only, whatever they are called.
    pub fn build(
        places: &Places,
        grants: &Grants,
        skill: &Skill,
        settings: &[String],
        mounts: &[PathBuf],
        command: &[String],
    ) -> Result<Self> {
        let caches = cache::guarded();
        let mut view = View::of_scratch_space(places, skill);
        view.live.kept.extend(temporary_paths_in(command));
        let repository = Repository::around(Path::new(&places.workspace));
        let is_readable = |path: &Path| {
            let target = places.target(&path.to_string_lossy());
            grants.denial(Kind::FsRead, &target).is_none()
        };
        let in_sight = repository.as_ref().filter(|found| {
            found.top == Path::new(&places.workspace) && is_readable(&found.common)
        });
        let index = in_sight
            .filter(|found| is_readable(&found.common.join("objects")))
            .map(|found| found.own.join("index"));
        let mut builder = Builder {
            view,
            places,
            grants,
            examiner: Examiner::new(index),
            searched: 0,
            region: Region::Ordinary,
        };
        builder.show(&places.workspace, &places.workspace, true)?;
        if let Some(worktree) = in_sight.filter(|found| found.is_linked())
            && let Some(shared) = worktree.common.to_str()
        {
            let writable = grants
                .denial(Kind::FsWrite, &places.target(shared))
                .is_none();
            builder.show(shared, shared, writable)?;
        }
        builder.add_granted_paths()?;
        for mount in mounts {
            builder.add_mount(mount)?;
        }
        // A run can make a repository of its own inside the one that the user works in.
        let outer = |inner: &Repository| Repository::around(inner.top.parent()?);
        for repository in std::iter::successors(repository, outer) {
            for path in repository.obeyed(Path::new(&places.home)) {
                builder.protect_for_git(&place::join("/", &path.to_string_lossy()));
            }
        }
        builder.protect_absent_names();
        builder.forbid_refused_writes();
        for file in settings {
            builder.protect_setting(file);
        }
        for cache in caches {
            builder.view.protect_cache(cache);
        }
        builder.view.show_frozen_skill(places, skill);
        builder.reserve_names(settings);
        builder.view.anchor_what_is_protected();
        // Listing these succeeds, but leaves much out.
        builder.view.live.watched = [&places.home, "/etc"]
            .into_iter()
            .filter(|folder| builder.view.source_of(folder).is_none())
            .map(Into::into)
            .collect();
        Ok(builder.view)
    }

    /// The frozen skill comes first, then the folders whose content is gone after the run.
    fn of_scratch_space(places: &Places, skill: &Skill) -> Self {
        let area = |path: &str| Area {
            path: path.into(),
            seed: Tree::new(),
            writable: Writable::All,
        };
        let mut seed = skill.files.clone();
        // The project's own `node_modules` would otherwise come before the pin's.
        if let Some(link) = packages::node_modules(&skill.provenance.environments)
            && !seed.keys().any(|path| is_within(path, "node_modules"))
        {
            seed.insert("node_modules".into(), link);
        }
        let own = Area {
            seed,
            writable: Writable::Only(Vec::new()),
            ..area(FROZEN_SKILL)
        };
        let mut areas = vec![own, area(place::TEMPORARY), area("/dev/shm")];
        let mut live = Live::default();
        if places.home != places.workspace && places.home != place::TEMPORARY {
            areas.push(area(&places.home));
            live.write_rules.insert(places.home.clone(), false);
            for folder in MACHINE.confined.scratch_in_home.iter() {
                live.write_rules
                    .insert(place::join(&places.home, folder), true);
            }
        }
        View {
            areas,
            live,
            absent: Vec::new(),
            setting_folders: Vec::new(),
            environments: Vec::new(),
        }
    }

    /// At its real path, and at the one that was typed unless a real folder holds that.
    fn show_frozen_skill(&mut self, places: &Places, skill: &Skill) {
        let mut paths = BTreeSet::from([places.skill.clone()]);
        if let Some(Ok(folder)) = skill.folder.as_deref().map(std::path::absolute) {
            let as_typed = place::join("/", &folder.to_string_lossy());
            if self.host_mount(&as_typed).is_none() {
                paths.insert(as_typed);
            }
        }
        for path in paths {
            self.add(&path, Source::Area(0));
        }
    }

    /// No grant opens a cache: other skills are run and reviewed with what is in it.
    fn protect_cache(&mut self, cache: String) {
        let mut spellings = Vec::new();
        for Mount { at, source } in &mut self.live.mounts {
            match source {
                Source::Host { path, writable } if is_within(path, &cache) => *writable = false,
                Source::Host {
                    path,
                    writable: true,
                } if is_within(&cache, path) => {
                    spellings.push(format!("{at}{}", &cache[path.len()..]))
                }
                _ => {}
            }
        }
        self.live
            .write_rules
            .retain(|path, _| !is_within(path, &cache));
        self.live.kept.retain(|path| !is_within(path, &cache));
        if self.live.kept.iter().any(|path| is_within(&cache, path)) {
            self.live.write_rules.insert(cache.clone(), false);
        }
        for at in spellings {
            let (path, writable) = (cache.clone(), false);
            self.add(&at, Source::Host { path, writable });
        }
    }

    pub fn hide_files(&mut self, files: Vec<String>) {
        for file in BTreeSet::from_iter(files) {
            self.add(&file, Source::Nothing { is_folder: false });
            // A shell gives up on a program once it has seen its mode.
            self.live.watched.insert(file);
        }
    }

    /// Protection goes by path, so moving a folder above it would lift it for the next run.
    fn anchor_what_is_protected(&mut self) {
        let forbidden = self
            .live
            .write_rules
            .iter()
            .filter(|(_, allowed)| !**allowed);
        let protected = self
            .live
            .mounts
            .iter()
            .map(|mount| &mount.at)
            .chain(forbidden.map(|(path, _)| path));
        let above: BTreeSet<_> = protected
            .flat_map(|path| Path::new(path).ancestors().skip(1))
            .collect();
        let is_real = |folder: &Path| folder.symlink_metadata().is_ok_and(|data| data.is_dir());
        let is_movable = |folder: &&str| {
            let mut shown = Path::new(folder).ancestors().take_while(|above| {
                above
                    .to_str()
                    .is_some_and(|above| self.live.write_rules.get(above) != Some(&true))
            });
            self.host_mount(folder) == Some(true)
                && shown.all(is_real)
                && Path::new(folder).is_dir()
        };
        let anchors = above
            .into_iter()
            .filter_map(Path::to_str)
            .filter(is_movable);
        self.live.anchors = anchors.map(Into::into).collect();
    }

    fn add(&mut self, at: &str, source: Source) {
        if let Source::Host { writable, .. } = source {
            self.live.write_rules.insert(at.into(), writable);
        }
        self.live.mounts.push(Mount {
            at: at.into(),
            source,
        });
    }

    /// The innermost mount or area that `path` lies in. An area is `None`.
    pub fn source_of(&self, path: &str) -> Option<&Source> {
        let mounts = self
            .live
            .mounts
            .iter()
            .map(|mount| (&mount.at, Some(&mount.source)));
        let holding = self
            .areas
            .iter()
            .map(|area| (&area.path, None))
            .chain(mounts)
            .filter(|(at, _)| is_within(path, at));
        holding.max_by_key(|(at, _)| at.len())?.1
    }

    /// Whether `path` may be written, if it lies in a real folder.
    pub fn host_mount(&self, path: &str) -> Option<bool> {
        match self.source_of(path)? {
            Source::Host { writable, .. } => Some(*writable),
            _ => None,
        }
    }
}

impl Builder<'_> {
    fn may_write(&self, target: &str) -> bool {
        self.grants.denial(Kind::FsWrite, target).is_none()
            && (!is_obeyed(target)
                || self
                    .grants
                    .names_sensitive(Kind::FsWrite, target, is_obeyed))
    }
}
