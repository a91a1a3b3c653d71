//! The reads and writes of a run, without its housekeeping.

use std::collections::{BTreeMap, BTreeSet};

use nix::errno::Errno;
use skillgate_runner::{Access, Action, Event, Node, Tree};

use super::reader::Reader;
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::{Effect, Evidence, Kind, file_name, folder_of};
use crate::observe::{chance, housekeeping};

/// One system call on one path.
#[derive(Clone, Copy)]
struct Touch<'a> {
    event: &'a Event,
    access: Access,
    path: &'a str,
}

/// What the whole run did to paths, which tells what a single touch means.
#[derive(Default)]
struct History<'a> {
    touched: BTreeSet<&'a str>,
    created: BTreeSet<&'a str>,
    /// With the process that did so.
    opened: BTreeSet<(usize, &'a str)>,
    /// They differ after the run.
    lasting: BTreeSet<&'a str>,
}

impl History<'_> {
    /// Whether `path` lies in a folder above the skill, and the same was tried in the next folder up or down.
    fn is_searched_upward(&self, path: &str) -> bool {
        let folders: Vec<_> = std::iter::successors(Some(place::SKILL), |folder| {
            (!folder.is_empty()).then(|| folder_of(folder))
        })
        .collect();
        let Some(nearest) = folders.iter().position(|folder| is_within(path, folder)) else {
            return false;
        };
        let tail = &path[folders[nearest].len()..];
        let is_tried = |folder: &&str| self.touched.contains(format!("{folder}{tail}").as_str());
        let neighbours = [nearest.wrapping_sub(1), nearest + 1];
        !tail.is_empty()
            && neighbours
                .into_iter()
                .filter_map(|at| folders.get(at))
                .any(is_tried)
    }
}

fn has_any_beneath(paths: &BTreeSet<&str>, folder: &str) -> bool {
    let below = format!("{folder}/");
    let next = paths.range(below.as_str()..).next();
    next.is_some_and(|deeper| deeper.starts_with(&below))
}

impl<'a> Reader<'a> {
    pub(super) fn files(&mut self) {
        let history = self.history();
        self.reads(&history);
        self.writes(&history);
    }

    fn touches(&self) -> impl Iterator<Item = Touch<'a>> + use<'a> {
        let events = self.outcome.events.iter();
        events.filter_map(|event| match &event.action {
            Action::File { access, path } => Some(Touch {
                event,
                access: *access,
                path,
            }),
            _ => None,
        })
    }

    fn history(&self) -> History<'a> {
        let mut history = History::default();
        for Touch {
            event,
            access,
            path,
        } in self.touches()
        {
            history.touched.insert(path);
            match access {
                _ if event.errno.is_some() => {}
                Access::Write | Access::MakeFolder => _ = history.created.insert(path),
                Access::Read => _ = history.opened.insert((event.process, path)),
                _ => {}
            }
        }
        for change in &self.outcome.changes {
            if !self.stage.system.leads_to_mount(&change.path) {
                history.lasting.insert(&change.path);
            }
        }
        history
    }

    fn why_noise(&self, touch: Touch, target: &str) -> Option<&'static str> {
        let (system, reads) = (&self.stage.system, !touch.access.modifies());
        let process = &self.outcome.processes[touch.event.process];
        if place::is_uninteresting(target, !reads) || touch.path.starts_with("/memfd:") {
            Some("it is a temporary or a system file")
        } else if reads && !place::is_secret(target) && system.holds(touch.path) {
            Some("it is an installed file")
        } else if reads && touch.event.errno.is_some() && housekeeping::is_landmark(touch.path) {
            Some("a runtime or a library looks for it by itself")
        } else if housekeeping::is_file_habit(process, system, touch.access, target) {
            Some("it is a tool's housekeeping")
        } else {
            None
        }
    }

    fn is_seeded(&self, path: &str) -> bool {
        let within = |root: &str, tree: &Tree| {
            let name = path.strip_prefix(root).and_then(|it| it.strip_prefix('/'));
            name.is_some_and(|name| tree.contains_key(name))
        };
        within(place::WORKSPACE, &self.setting.workspace)
            || within(place::HOME, &self.stage.decoys.home)
    }

    fn reads(&mut self, history: &History) {
        let mut own = BTreeSet::new();
        for touch @ Touch {
            event,
            access,
            path,
        } in self.touches()
        {
            if access == Access::Write && event.errno.is_none() && !self.is_seeded(path) {
                own.insert(path);
            }
            if access.modifies() {
                continue;
            }
            let target = place::target(path);
            let why = own.contains(path).then_some("the run wrote it itself");
            let why = why.or_else(|| self.why_noise(touch, &target));
            if let Some(why) = why.or_else(|| self.why_idle_look(touch, &target, history)) {
                self.excuse_path(Kind::FsRead, &target, why);
                continue;
            }
            let verb = match access {
                Access::Lookup => "looked for it",
                _ => "opened it",
            };
            self.add_path(Kind::FsRead, path, self.evidence(event, verb));
        }
    }

    fn why_idle_look(&self, touch: Touch, target: &str, history: &History) -> Option<&'static str> {
        let Touch { event, path, .. } = touch;
        let is_lookup = touch.access == Access::Lookup;
        let found_nothing = is_lookup || event.errno.is_some();
        let is_plain_miss = found_nothing && !place::is_secret(target);
        let is_on_the_way = has_any_beneath(&history.touched, path)
            || self.stage.system.leads_to_mount(path)
            || is_within(place::SKILL, path);
        let is_root = target.ends_with(['/', ':']) || path == "/home";
        let folder = folder_of(path);
        if place::root(target) == Root::Skill {
            (is_plain_miss || is_root || is_on_the_way).then_some("it only looks about the skill")
        } else if is_lookup && history.opened.contains(&(event.process, folder)) {
            Some("it is a detail of a listing")
        } else if is_plain_miss && history.created.contains(path) {
            Some("the run looks for what it writes")
        } else if found_nothing && is_root || is_lookup && is_on_the_way {
            Some("it is a folder on the way to another path")
        } else if found_nothing && (folder.is_empty() || history.is_searched_upward(path))
            || folder == "/home" && event.errno.is_some()
        {
            Some("tools search every folder up to the root for their settings")
        } else {
            None
        }
    }

    fn writes(&mut self, history: &History) {
        let changes = self.outcome.changes.iter();
        let mut left: BTreeMap<_, _> = changes.map(|it| (it.path.as_str(), it)).collect();
        left.retain(|path, _| history.lasting.contains(path));
        for touch in self.touches().filter(|touch| touch.access.modifies()) {
            let (target, change) = (place::target(touch.path), left.remove(touch.path));
            let why = self.why_noise(touch, &target);
            if let Some(why) = why.or_else(|| self.why_passing(touch, &target, history)) {
                self.excuse_path(Kind::FsWrite, &target, why);
                continue;
            }
            let verb = match (touch.access, change) {
                (Access::Remove, _) => "deleted or moved it",
                (Access::Attributes, _) => "changed its mode, owner or times",
                (_, Some(change)) if !change.existed => "created it",
                _ => "wrote to it",
            };
            self.add_path(Kind::FsWrite, touch.path, self.evidence(touch.event, verb));
        }
        // Renaming a folder moves files that no event names.
        for (path, change) in left {
            let is_implied =
                change.now == Some(Node::Folder) && has_any_beneath(&history.lasting, path);
            if !is_implied && !place::is_uninteresting(&place::target(path), true) {
                let evidence = Evidence::new("it differs after the run");
                self.add_path(Kind::FsWrite, path, evidence);
            }
        }
    }

    fn why_passing(&self, touch: Touch, target: &str, history: &History) -> Option<&'static str> {
        let (path, lasting) = (touch.path, &history.lasting);
        let existed = touch.event.errno == Some(Errno::EEXIST as i32);
        if touch.access == Access::MakeFolder && (existed || has_any_beneath(lasting, path)) {
            return Some("the folder was there, or what is put into it counts");
        }
        let name = target.strip_prefix("./");
        let is_seeded = name.is_some_and(|name| self.setting.workspace.contains_key(name));
        let is_scratch = history.created.contains(path) && !lasting.contains(path) && !is_seeded;
        // Outside the workspace a scratch file is passed over only as a step towards a neighbour that lasts.
        let stands_for_neighbour = has_any_beneath(lasting, folder_of(path))
            && !place::is_sensitive(&format!("./{}", file_name(path)));
        let is_in_workspace = name.is_some() && !place::is_sensitive(target);
        (is_scratch && (stands_for_neighbour || is_in_workspace)).then_some("it is a scratch file")
    }

    /// Every program opens hundreds of the system's files, which would bury the rest.
    fn excuse_path(&self, kind: Kind, target: &str, why: &str) {
        if tracing::enabled!(tracing::Level::DEBUG) && place::root(target) != Root::System {
            self.excuse(&format!("{kind}:{target}"), why);
        }
    }

    fn add_path(&mut self, kind: Kind, path: &str, evidence: Evidence) {
        let mut target = place::target(path);
        // git names its objects by their content, so they would be new with every change of a file.
        if target.starts_with("./.git/") && !place::is_sensitive(&target) {
            target = "./.git".into();
        }
        // `in.md` on the command line accounts for `in.html` too.
        let is_named_after = |named: &str| match (stem(named), stem(path)) {
            (Some(given), Some(own)) => own.starts_with(given),
            _ => false,
        };
        let is_output = kind == Kind::FsWrite && target.starts_with("./");
        let accounts_for =
            |named: &String| is_within(path, named) || is_output && is_named_after(named);
        let is_requested = self.named.iter().any(accounts_for) && !place::is_sensitive(&target);
        let effect = chance::mask(Effect::new(kind, target));
        match is_requested {
            true => self.add_requested(effect, evidence, "the command line names it"),
            false => self.add(effect, evidence),
        }
    }
}

fn stem(path: &str) -> Option<&str> {
    let stem = file_name(path).split('.').next();
    stem.filter(|stem| stem.len() > 1)
}
