//! Which of the machine's files a confined run sees, and which it may change.

mod granted;
mod protection;
mod search;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{Area, Live, Mount, Source, Tree, Writable};

use super::Grants;
use super::git::Repository;
use super::secrets::Examiner;
use crate::model::Kind;
use crate::model::matching::is_within;
use crate::model::place::{self, Places};
use crate::skill::Skill;

pub struct View {
    pub areas: Vec<Area>,
    pub live: Live,
    /// Protected paths that do not exist, and that no mount can therefore cover.
    pub absent: Vec<String>,
    /// The virtual environments of Python that are in sight.
    pub environments: Vec<PathBuf>,
}

struct Builder<'a> {
    view: View,
    places: &'a Places,
    grants: &'a Grants,
    examiner: Examiner,
    searched: usize,
    /// The search is beneath a folder with a name such as `credentials`.
    is_in_private_folder: bool,
}

fn is_obeyed(target: &str) -> bool {
    place::is_agent_configuration(target)
        || place::is_startup_file(target)
        || target.contains("/.git/")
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
        let area = |path: &str| Area {
            path: path.into(),
            seed: Tree::new(),
            writable: Writable::All,
        };
        let own = Area {
            seed: skill.files.clone(),
            writable: Writable::Only(Vec::new()),
            ..area(place::SKILL)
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
        // Output that the caller names is no scratch file, so losing it must not go unnoticed.
        let words = command.iter().flat_map(|word| {
            let pieces =
                word.split(|letter: char| letter.is_whitespace() || "=<>;|&()'\"".contains(letter));
            pieces.chain(word.rsplit('=').next())
        });
        live.kept.extend(
            words
                .filter(|word| word.starts_with("/tmp/"))
                .map(|path| place::join("/", path))
                .collect::<BTreeSet<_>>(),
        );

        let repository = Repository::around(Path::new(&places.workspace));
        let is_readable = |path: &Path| {
            grants
                .denial(Kind::FsRead, &places.target(&path.to_string_lossy()))
                .is_none()
        };
        let in_sight = repository.as_ref().filter(|found| {
            found.top == Path::new(&places.workspace) && is_readable(&found.common)
        });
        let mut builder = Builder {
            view: View {
                areas,
                live,
                absent: Vec::new(),
                environments: Vec::new(),
            },
            places,
            grants,
            examiner: Examiner::new(
                in_sight
                    .filter(|found| is_readable(&found.common.join("objects")))
                    .map(|found| found.own.join("index")),
            ),
            searched: 0,
            is_in_private_folder: false,
        };
        builder.show(&places.workspace, &places.workspace, true)?;
        if let Some(shared) = in_sight
            .filter(|found| found.is_linked())
            .and_then(|found| found.common.to_str())
        {
            builder.show(
                shared,
                shared,
                grants
                    .denial(Kind::FsWrite, &places.target(shared))
                    .is_none(),
            )?;
        }
        builder.add_granted_paths()?;
        mounts
            .iter()
            .try_for_each(|mount| builder.add_mount(mount))?;
        for path in repository
            .iter()
            .flat_map(|found| found.obeyed(Path::new(&places.home)))
        {
            builder.protect_for_git(&place::join("/", &path.to_string_lossy()));
        }
        builder.protect_absent_names();
        let mut view = builder.view;
        for file in settings
            .iter()
            .filter(|file| !grants.names_sensitive(Kind::FsWrite, &places.target(file), is_obeyed))
        {
            if view.host_mount(file) == Some(true) {
                view.add(
                    file,
                    Source::Host {
                        path: file.clone(),
                        writable: false,
                    },
                );
            }
        }
        let as_typed = skill
            .folder
            .as_deref()
            .and_then(|folder| std::path::absolute(folder).ok());
        let as_typed = as_typed
            .map(|folder| place::join("/", &folder.to_string_lossy()))
            .filter(|path| view.host_mount(path).is_none());
        for path in as_typed
            .into_iter()
            .chain([places.skill.clone()])
            .collect::<BTreeSet<_>>()
        {
            view.live.mounts.push(Mount {
                at: path,
                source: Source::Area(0),
            });
        }
        Ok(view)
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
