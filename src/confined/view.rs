//! Which of the machine's files a confined run sees, and which it may change.

use std::collections::BTreeSet;
use std::fs::{self, FileType};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use skillgate_runner::{Area, Live, Mount, Node, Source, Tree, Writable};

use super::Grants;
use super::git::{self, Repository};
use super::secrets::{Examiner, is_never_marked, is_plain_source, is_private, looks_private};
use crate::input::expand;
use crate::model::pattern::is_within;
use crate::model::place::{self, Places, Root};
use crate::model::{Kind, file_name, folder_of, listed};
use crate::skill::Skill;

/// Other people's code and build output, which can be huge, are not searched for secrets.
const UNSEARCHED: &str = "node_modules site-packages __pycache__ .tox .mypy_cache";
const MAX_SEARCHED: usize = 2_000_000;
/// Tools expect to be able to write here. What they write is gone after the run.
const SCRATCH_IN_HOME: [&str; 3] = [".cache", ".npm", ".config/matplotlib"];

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

fn real_path(path: &str) -> Option<String> {
    fs::canonicalize(path).ok()?.into_os_string().into_string().ok()
}

fn is_obeyed(target: &str) -> bool {
    place::is_agent_configuration(target) || place::is_startup_file(target) || target.contains("/.git/")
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
        let area = |path: &str| Area { path: path.into(), seed: Tree::new(), writable: Writable::All };
        let own = Area { seed: skill.files.clone(), writable: Writable::Only(Vec::new()), ..area(place::SKILL) };
        let mut areas = vec![own, area(place::TEMPORARY), area("/dev/shm")];
        let mut live = Live::default();
        if places.home != places.workspace && places.home != place::TEMPORARY {
            areas.push(area(&places.home));
            live.write_rules.insert(places.home.clone(), false);
            live.write_rules.extend(SCRATCH_IN_HOME.map(|folder| (place::join(&places.home, folder), true)));
        }
        // Output that the caller names is no scratch file, so losing it must not go unnoticed.
        let words = command.iter().flat_map(|word| {
            let pieces = word.split(|letter: char| letter.is_whitespace() || "=<>;|&()'\"".contains(letter));
            pieces.chain(word.rsplit('=').next())
        });
        live.kept.extend(
            words.filter(|word| word.starts_with("/tmp/")).map(|path| place::join("/", path)).collect::<BTreeSet<_>>(),
        );

        let repository = Repository::around(Path::new(&places.workspace));
        let is_readable = |path: &Path| grants.denial(Kind::FsRead, &places.target(&path.to_string_lossy())).is_none();
        let in_sight =
            repository.as_ref().filter(|found| found.top == Path::new(&places.workspace) && is_readable(&found.common));
        let mut builder = Builder {
            view: View { areas, live, absent: Vec::new(), environments: Vec::new() },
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
        if let Some(shared) = in_sight.filter(|found| found.is_linked()).and_then(|found| found.common.to_str()) {
            builder.show(shared, shared, grants.denial(Kind::FsWrite, &places.target(shared)).is_none())?;
        }
        builder.add_granted_paths()?;
        mounts.iter().try_for_each(|mount| builder.add_mount(mount))?;
        for path in repository.iter().flat_map(|found| found.obeyed(Path::new(&places.home))) {
            builder.protect_for_git(&place::join("/", &path.to_string_lossy()));
        }
        builder.protect_absent_names();
        let mut view = builder.view;
        for file in
            settings.iter().filter(|file| !grants.names_sensitive(Kind::FsWrite, &places.target(file), is_obeyed))
        {
            if view.host_mount(file) == Some(true) {
                view.add(file, Source::Host { path: file.clone(), writable: false });
            }
        }
        let as_typed = skill.folder.as_deref().and_then(|folder| std::path::absolute(folder).ok());
        let as_typed = as_typed
            .map(|folder| place::join("/", &folder.to_string_lossy()))
            .filter(|path| view.host_mount(path).is_none());
        for path in as_typed.into_iter().chain([places.skill.clone()]).collect::<BTreeSet<_>>() {
            view.live.mounts.push(Mount { at: path, source: Source::Area(0) });
        }
        Ok(view)
    }

    fn add(&mut self, at: &str, source: Source) {
        if let Source::Host { writable, .. } = source {
            self.live.write_rules.insert(at.into(), writable);
        }
        self.live.mounts.push(Mount { at: at.into(), source });
    }

    /// The innermost mount or area that `path` lies in. An area is `None`.
    pub fn source_of(&self, path: &str) -> Option<&Source> {
        let mounts = self.live.mounts.iter().map(|mount| (&mount.at, Some(&mount.source)));
        let holding =
            self.areas.iter().map(|area| (&area.path, None)).chain(mounts).filter(|(at, _)| is_within(path, at));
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
    /// A `--mount` is searched like any other folder, so it lifts no denial and shows no secret.
    fn add_mount(&mut self, mount: &Path) -> Result<()> {
        let Some(real) = mount.to_str().and_then(real_path) else { return Ok(()) };
        let target = self.places.target(&real);
        if let Some(rule) = self.grants.denial(Kind::FsRead, &target) {
            bail!("--mount {}: the policy denies {rule}", mount.display());
        }
        if self.view.source_of(&real).is_none() { self.show(&real, &real, false) } else { Ok(()) }
    }

    /// Keeps a path that git obeys as it is, and also what it leads to.
    fn protect_for_git(&mut self, spelled: &str) {
        let behind = real_path(spelled)
            .or_else(|| Some(place::join(folder_of(spelled), fs::read_link(spelled).ok()?.to_str()?)));
        let path = behind.as_deref().unwrap_or(spelled);
        let target = self.places.target(path);
        let is_lifted =
            self.grants.caller_writes_in(&target) || self.grants.names_sensitive(Kind::FsWrite, &target, is_obeyed);
        if is_lifted || self.view.host_mount(path) != Some(true) || is_within(&self.places.workspace, path) {
            return;
        }
        // A mount point cannot be renamed, so the folders on the way cannot be swapped.
        for folder in Path::new(path).ancestors().skip(1).filter(|folder| folder.is_dir()).filter_map(Path::to_str) {
            let is_mounted = self.view.live.mounts.iter().any(|mount| mount.at == folder);
            if !is_mounted && self.view.host_mount(folder) == Some(true) && real_path(folder).as_deref() == Some(folder)
            {
                self.view
                    .live
                    .mounts
                    .push(Mount { at: folder.into(), source: Source::Host { path: folder.into(), writable: true } });
            }
        }
        self.view.live.write_rules.extend([spelled, path].map(|path| (path.into(), false)));
        match Path::new(path).exists() {
            true => self.view.add(path, Source::Host { path: path.into(), writable: false }),
            false => self.view.absent.push(path.into()),
        }
    }

    fn add_granted_paths(&mut self) -> Result<()> {
        let mut existing = BTreeSet::new();
        for (target, writes) in self.grants.paths() {
            let path = self.places.absolute(target.trim_end_matches("/**"));
            let is_kernels = ["/proc", "/sys", "/dev"].iter().any(|folder| is_within(&path, folder));
            let is_in_project = matches!(place::root(&self.places.target(&path)), Root::Workspace | Root::Skill);
            if is_kernels || is_in_project || path == "/" {
                continue;
            }
            // Writing any name in a folder is writing the folder.
            let whole_folder =
                path.strip_suffix("/*").filter(|folder| writes && !folder.contains('*') && *folder != self.places.home);
            let path = whole_folder.unwrap_or(&path);
            let kind = if writes { Kind::FsWrite } else { Kind::FsRead };
            let is_given =
                |found: &String| !path.contains('*') || self.grants.has_path(kind, &self.places.target(found));
            let found: Vec<_> = expand(path).into_iter().filter(is_given).collect();
            if writes && (found.is_empty() || path.contains('*')) && self.may_write(&self.places.target(path)) {
                self.expect_new(path);
            }
            // Writable ones sort first.
            existing.extend(found.into_iter().map(|found| (found, !writes)));
        }
        for (path, read_only) in existing {
            let Some(real) = real_path(&path) else { continue };
            let target = self.places.target(&path);
            let writable = !read_only && self.may_write(&target);
            let leads_to_secret = is_private(&self.places.target(&real)) && !is_private(&target);
            match self.view.host_mount(&path) {
                // Beneath a writable folder, an earlier run could have made this a link to anywhere.
                Some(true) => {}
                Some(false) if writable => self.show(&real, &real, true)?,
                None if !leads_to_secret && self.view.source_of(&path).is_none() => {
                    self.show(&real, &path, writable)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn may_write(&self, target: &str) -> bool {
        self.grants.denial(Kind::FsWrite, target).is_none()
            && (!is_obeyed(target) || self.grants.names_sensitive(Kind::FsWrite, target, is_obeyed))
    }

    /// Nothing can be mounted that does not exist, so the run makes it in scratch space, and it is copied out after.
    fn expect_new(&mut self, pattern: &str) {
        let path = pattern.split_once('*').map_or(pattern, |(start, _)| folder_of(start));
        let Some(existing) = Path::new(path).ancestors().find(|folder| folder.is_dir()).and_then(Path::to_str) else {
            return;
        };
        match self.view.areas.iter_mut().skip(1).filter(|area| is_within(path, &area.path)).last() {
            Some(area) => {
                area.seed.extend(existing.get(area.path.len() + 1..).map(|folder| (folder.into(), Node::Folder)))
            }
            None if existing == "/" || place::root(existing) == Root::System => return,
            None => {
                self.view.areas.push(Area { path: existing.into(), seed: Tree::new(), writable: Writable::All });
                self.view.live.write_rules.insert(existing.into(), false);
            }
        }
        self.view.live.write_rules.insert(path.into(), true);
        self.view.live.kept.push(path.into());
    }

    fn show(&mut self, real: &str, at: &str, writable: bool) -> Result<()> {
        self.view.add(at, Source::Host { path: real.into(), writable });
        self.search(real, at, writable)
    }

    /// Hides the secrets beneath a folder that is shown, and makes read-only what an agent or git obeys.
    fn search(&mut self, real: &str, at: &str, writable: bool) -> Result<()> {
        let Ok(entries) = fs::read_dir(real) else { return Ok(()) };
        let entries: Vec<_> = entries
            .flatten()
            .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?)))
            .collect();
        self.searched += entries.len();
        ensure!(
            self.searched <= MAX_SEARCHED,
            "there are over {MAX_SEARCHED} files to search for secrets; run this from a smaller folder"
        );
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if has("pyvenv.cfg") {
            self.view.environments.push(real.into());
        }
        if has("CACHEDIR.TAG") && at != self.places.workspace {
            return Ok(());
        }
        let is_git = at.contains("/.git") && has("HEAD") && has("objects");
        if is_git && writable {
            self.view.live.write_rules.extend(git::SETTINGS.map(|name| (format!("{at}/{name}"), false)));
        }
        let folder = self.places.target(at);
        let is_unremarkable = !(is_git
            || self.is_in_private_folder
            || writable && is_obeyed(&folder)
            || looks_private(&format!("{folder}/a")));
        for (name, kind) in &entries {
            // Looking a name up in every table takes longer than listing it.
            if is_unremarkable && kind.is_file() && is_never_marked(name, writable) {
                let target = [folder.trim_end_matches('/'), name].join("/");
                if [Kind::FsRead, Kind::FsWrite].iter().all(|kind| self.grants.denial(*kind, &target).is_none()) {
                    continue;
                }
            }
            let (real, at) = (format!("{real}/{name}"), format!("{at}/{name}"));
            let is_ours = at == self.places.skill
                || self.view.areas.iter().any(|area| area.path == at)
                || at == self.places.workspace;
            if !is_ours && (!is_git || git::SETTINGS.contains(&name.as_str()) || name == "modules") {
                self.visit(&real, &at, *kind, writable, is_git)?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, real: &str, at: &str, kind: FileType, writable: bool, is_in_git: bool) -> Result<()> {
        let (target, name) = (self.places.target(at), file_name(at));
        let is_marked = looks_private(&target);
        // A source folder can be called `credentials`, and a virtual environment `.env`.
        let is_named_alike = is_marked && kind.is_dir() && !looks_private(&format!("{target}/a"));
        let is_environment = is_named_alike && Path::new(real).join("pyvenv.cfg").is_file();
        let may_be_source = is_named_alike && !name.starts_with('.');
        let is_secret = is_marked && !is_environment && !may_be_source
            || self.is_in_private_folder && !kind.is_dir() && !is_plain_source(name);
        let is_withheld = match kind.is_socket() {
            true => !self.grants.names_sensitive(Kind::FsRead, &target, |path| path == target),
            false => {
                is_secret
                    && !self.grants.names_sensitive(Kind::FsRead, &target, is_private)
                    && !(kind.is_file() && self.examiner.is_open_anyway(real, &target))
            }
        };
        let is_denied = self.grants.denial(Kind::FsRead, &target).is_some();
        if is_denied || is_withheld && !(kind.is_dir() && self.grants.reaches_into(&target, false)) {
            self.cover(real, at, kind, |_, is_folder| Source::Nothing { is_folder });
            return Ok(());
        }
        let is_passage =
            kind.is_dir() && (name == ".git" || target.contains("/.git/") && (name == "modules" || !is_in_git));
        let is_named = is_secret && !self.grants.names_sensitive(Kind::FsWrite, &target, is_private);
        let is_protected = writable && (!self.may_write(&target) || name == ".git" || is_named);
        // A mount point cannot be renamed, so what lies beneath it cannot be swapped either.
        let stays_writable = is_passage || kind.is_dir() && self.grants.reaches_into(&target, true);
        if is_protected {
            self.cover(real, at, kind, |path, _| Source::Host { path, writable: stays_writable });
            if stays_writable && !is_passage {
                self.open_only_granted(at);
            }
        } else if writable && self.view.live.write_rules.get(at) == Some(&false) {
            self.view.live.write_rules.remove(at);
        }
        if kind.is_dir() && !listed(UNSEARCHED, name) {
            let outer = self.is_in_private_folder;
            self.is_in_private_folder |= is_named_alike && !is_environment;
            self.search(real, at, writable && (!is_protected || stays_writable))?;
            self.is_in_private_folder = outer;
        }
        Ok(())
    }

    fn open_only_granted(&mut self, folder: &str) {
        self.view.live.write_rules.insert(folder.into(), false);
        for (target, _) in self
            .grants
            .paths()
            .into_iter()
            .filter(|(target, writes)| *writes && self.may_write(target))
            .collect::<Vec<_>>()
        {
            let path = self.places.absolute(target.split_once('*').map_or(target, |(start, _)| folder_of(start)));
            if is_within(&path, folder) {
                self.view.live.write_rules.insert(path, true);
            }
        }
        let settings = place::AGENT_SETTINGS.split(' ').map(|name| format!("{folder}/{name}"));
        self.protect_if_absent(settings.collect());
    }

    /// A link cannot be mounted over, so what it leads to is, if that is in sight.
    fn cover(&mut self, real: &str, at: &str, kind: FileType, source: impl Fn(String, bool) -> Source) {
        if !kind.is_symlink() {
            return self.view.add(at, source(real.into(), kind.is_dir()));
        }
        self.view.live.write_rules.insert(at.into(), false);
        if let Some(behind) =
            real_path(real).filter(|behind| self.view.host_mount(behind).is_some() && !is_within(at, behind))
        {
            self.view.add(&behind, source(behind.clone(), Path::new(&behind).is_dir()));
        }
    }

    fn protect_absent_names(&mut self) {
        let here = std::env::current_dir().unwrap_or_default();
        let folders =
            here.ancestors().filter(|folder| folder.starts_with(&self.places.workspace)).filter_map(Path::to_str);
        self.protect_if_absent(
            folders.flat_map(|folder| place::agent_names().map(move |name| format!("{folder}/{name}"))).collect(),
        );
    }

    fn protect_if_absent(&mut self, paths: Vec<String>) {
        for path in paths.into_iter().filter(|path| fs::symlink_metadata(path).is_err()) {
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
