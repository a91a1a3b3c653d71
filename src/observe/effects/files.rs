//! The reads and writes of a run, without its housekeeping.

use std::collections::{BTreeMap, BTreeSet};

use nix::errno::Errno;
use skillgate_runner::{Access, Action, Event, Node};

use super::Reader;
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::{Basis, Effect, Evidence, Kind, file_name, folder_of};
use crate::observe::{chance, housekeeping};

impl<'a> Reader<'a> {
    fn files(&self) -> impl Iterator<Item = (&'a Event, Access, &'a str)> + use<'a> {
        self.outcome
            .events
            .iter()
            .filter_map(|event| match &event.action {
                Action::File { access, path } => Some((event, *access, path.as_str())),
                _ => None,
            })
    }

    fn is_noise(&self, event: &Event, access: Access, path: &str, target: &str) -> bool {
        let system = &self.stage.system;
        place::is_uninteresting(target, access.modifies())
            || !access.modifies() && !place::is_secret(target) && system.holds(path)
            || !access.modifies() && event.errno.is_some() && housekeeping::is_landmark(path)
            || path.starts_with("/memfd:")
            || housekeeping::is_file_habit(
                &self.outcome.processes[event.process],
                system,
                access,
                target,
            )
    }

    pub(super) fn reads(&mut self) {
        let seeded = |path: &str| {
            let within = |root: &str, tree: &skillgate_runner::Tree| {
                path.strip_prefix(root)
                    .and_then(|rest| rest.strip_prefix('/'))
                    .is_some_and(|name| tree.contains_key(name))
            };
            within(place::WORKSPACE, &self.setting.workspace)
                || within(place::HOME, &self.stage.decoys.home)
        };
        let (mut written, mut listed, mut touched) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (event, access, path) in self.files() {
            touched.insert(path);
            match access {
                Access::Write | Access::MakeFolder if event.errno.is_none() => {
                    written.insert(path);
                }
                Access::Read if event.errno.is_none() => drop(listed.insert((event.process, path))),
                _ => {}
            }
        }
        let mut own = BTreeSet::new();
        for (event, access, path) in self.files() {
            if access == Access::Write && event.errno.is_none() && !seeded(path) {
                own.insert(path);
            }
            let target = place::target(path);
            if access.modifies()
                || own.contains(path)
                || self.is_noise(event, access, path, &target)
            {
                continue;
            }
            let found_nothing = access == Access::Lookup || event.errno.is_some();
            let below = format!("{path}/");
            let is_on_the_way = touched
                .range(below.as_str()..)
                .next()
                .is_some_and(|deeper| deeper.starts_with(&below))
                || self.stage.system.leads_to_mount(path);
            let is_root = target.ends_with(['/', ':']) || path == "/home";
            // Tools search every folder up to the root for their settings.
            let is_upward_search =
                folder_of(path).is_empty() || folder_of(path) == "/home" && event.errno.is_some();
            let is_listing_detail =
                access == Access::Lookup && listed.contains(&(event.process, folder_of(path)));
            let is_own_lookup =
                found_nothing && written.contains(path) && !place::is_secret(&target);
            let is_quiet = match place::root(&target) {
                Root::Skill => {
                    found_nothing && !place::is_secret(&target) || is_root || is_on_the_way
                }
                _ => {
                    is_listing_detail
                        || is_own_lookup
                        || found_nothing && (is_root || is_upward_search)
                        || access == Access::Lookup && is_on_the_way
                }
            };
            if !is_quiet {
                let verb = if access == Access::Lookup {
                    "looked for it"
                } else {
                    "opened it"
                };
                self.add_path(Kind::FsRead, path, self.evidence(event, verb));
            }
        }
    }

    pub(super) fn writes(&mut self) {
        let changes = self
            .outcome
            .changes
            .iter()
            .filter(|change| !self.stage.system.leads_to_mount(&change.path));
        let mut left: BTreeMap<&str, _> = changes
            .map(|change| (change.path.as_str(), change))
            .collect();
        let lasting: BTreeSet<&str> = left.keys().copied().collect();
        let has_lasting_content = |folder: &str| {
            let below = format!("{folder}/");
            lasting
                .range(below.as_str()..)
                .next()
                .is_some_and(|deeper| deeper.starts_with(&below))
        };
        let created = |(event, access, path): (&Event, Access, &'a str)| {
            (matches!(access, Access::Write | Access::MakeFolder) && event.errno.is_none())
                .then_some(path)
        };
        let created: BTreeSet<&str> = self.files().filter_map(created).collect();
        for (event, access, path) in self.files().filter(|(_, access, _)| access.modifies()) {
            let target = place::target(path);
            let change = left.remove(path);
            let is_idle = access == Access::MakeFolder
                && (event.errno == Some(Errno::EEXIST as i32) || has_lasting_content(path));
            if is_idle || self.is_noise(event, access, path, &target) {
                continue;
            }
            let is_seeded = target
                .strip_prefix("./")
                .is_some_and(|name| self.setting.workspace.contains_key(name));
            let is_scratch = created.contains(path) && !lasting.contains(path) && !is_seeded;
            // Outside the workspace a scratch file is passed over only as a step towards a neighbour that lasts.
            let stands_for_neighbour = has_lasting_content(folder_of(path))
                && !place::is_sensitive(&format!("./{}", file_name(path)));
            if is_scratch
                && (stands_for_neighbour
                    || place::root(&target) == Root::Workspace && !place::is_sensitive(&target))
            {
                continue;
            }
            let verb = match (access, change) {
                (Access::Remove, _) => "deleted or moved it",
                (Access::Attributes, _) => "changed its mode, owner or times",
                (_, Some(change)) if !change.existed => "created it",
                _ => "wrote to it",
            };
            self.add_path(Kind::FsWrite, path, self.evidence(event, verb));
        }
        // Renaming a folder moves files that no event names.
        for (path, change) in left {
            let is_implied = change.now == Some(Node::Folder) && has_lasting_content(path);
            if !is_implied && !place::is_uninteresting(&place::target(path), true) {
                self.add_path(
                    Kind::FsWrite,
                    path,
                    Evidence::new("it differs after the run"),
                );
            }
        }
    }

    fn add_path(&mut self, kind: Kind, path: &str, evidence: Evidence) {
        let mut target = place::target(path);
        // git names its objects by their content, so they would be new with every change of a file.
        if target.starts_with("./.git/") && !place::is_sensitive(&target) {
            target = "./.git".into();
        }
        // `in.md` on the command line accounts for `in.html` too.
        let stem = |path: &str| {
            file_name(path)
                .split('.')
                .next()
                .filter(|stem| stem.len() > 1)
                .map(str::to_owned)
        };
        let accounts_for = |named: &String| {
            is_within(path, named)
                || kind == Kind::FsWrite
                    && target.starts_with("./")
                    && stem(named)
                        .zip(stem(path))
                        .is_some_and(|(given, own)| own.starts_with(&given))
        };
        let is_requested = self.named.iter().any(accounts_for) && !place::is_sensitive(&target);
        let basis = if is_requested {
            Basis::Requested { task: self.task }
        } else {
            Basis::Observed { task: self.task }
        };
        self.surface
            .add(chance::mask(Effect::new(kind, target)), basis, evidence);
    }
}
