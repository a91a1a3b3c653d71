//! Finds the files and packages that a server's command runs, and reads what they do.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use skillgate_catalogue::layout::LAYOUT;
use skillgate_catalogue::programs::{CommandLine, Role};
use skillgate_runner::Node;

use super::imports;
use crate::lock::Pin;
use crate::lock::file::LockPath;
use crate::model::place::{self, Root};
use crate::model::{Effect, extension, names, sha256};
use crate::skill::language::{Language, shebang};
use crate::skill::{Skill, folder};
use crate::surface::{self, Cache};
use crate::{guard, host, input, parallel};

const MAX_WRAPPERS: usize = 8;

#[derive(Default)]
pub struct Code {
    /// By the names that a pin gives them.
    pub digests: BTreeMap<String, String>,
    /// The real files and folders, which the server must not change.
    pub paths: BTreeSet<PathBuf>,
    /// The part of the command that would fetch a package which is not installed.
    pub(super) fetching: Option<Vec<String>>,
    parts: Vec<Skill>,
    /// The parts that have caches of Python's, each with the folder that its files are named from.
    cached: Vec<(Skill, PathBuf)>,
}

struct Search<'a> {
    code: Code,
    folder: PathBuf,
    lock: &'a LockPath,
    mounts: &'a [PathBuf],
}

impl Code {
    /// What `command` runs when it is started in `folder`. Interpreters and a package's own dependencies are left out.
    pub fn named_by(
        command: &[String],
        folder: &Path,
        lock: &LockPath,
        mounts: &[PathBuf],
    ) -> Result<Self> {
        parallel::on_large_stack(|| {
            let mut search = Search {
                code: Code::default(),
                folder: folder.canonicalize().unwrap_or(folder.into()),
                lock,
                mounts,
            };
            search.command(command, 0).map(|()| search.code)
        })
    }

    /// Keeps Python from running a cache in the place of the code that was checked.
    pub fn disarm_bytecode(&self) -> Result<()> {
        let disarm = |(part, folder): &(Skill, PathBuf)| guard::disarm_bytecode(part, folder);
        self.cached
            .iter()
            .try_for_each(disarm)
            .map_err(anyhow::Error::msg)
    }

    fn note_caches(&mut self, part: &Skill, folder: &Path) {
        if !part.litter.is_empty() {
            self.cached.push((part.clone(), folder.into()));
        }
    }

    /// Adds a package to what is read. Its documents are read by no agent, so the commands in them are no reach.
    pub(super) fn add_scripts(&mut self, package: Skill) {
        let is_script = |path: &String, node: &mut Node| {
            Language::of_extension(&extension(path)).is_some() && !matches!(node, Node::Link { .. })
        };
        self.parts
            .push(package.with_files(|files| files.retain(is_script)));
    }

    /// What a pin grants of what reading finds: no secret file, and none of the server's own.
    pub fn surface(&self) -> Vec<String> {
        let mut entries = BTreeSet::new();
        for part in &self.parts {
            let reading = parallel::on_large_stack(|| surface::read(part, &Cache::default()));
            entries.extend(
                Pin::new(part, &reading.surface, "")
                    .recorded_surface()
                    .unwrap_or_default(),
            );
        }
        let is_own = |it: Effect| it.kind.is_path() && place::root(it.text()) == Root::Skill;
        entries.retain(|entry| !entry.parse().is_ok_and(is_own));
        entries.into_iter().collect()
    }
}

impl Search<'_> {
    fn command(&mut self, words: &[String], depth: usize) -> Result<()> {
        ensure!(
            depth < MAX_WRAPPERS,
            "the command has too many wrappers; start the server itself"
        );
        let Some(first) = words.first() else {
            return Ok(());
        };
        let line = CommandLine::parse(words);
        let program = self.program(first);
        // A script of the project is not the well-known program that it is named after.
        let is_projects_script = |path: &PathBuf| {
            first.contains('/')
                && path
                    .canonicalize()
                    .is_ok_and(|it| it.starts_with(self.lock.folder()))
                && fs::read(path).is_ok_and(|content| content.starts_with(b"#!"))
        };
        if !line.is_catalogued() || program.as_ref().is_some_and(is_projects_script) {
            // A wrapper such as `uv run` also takes a script, or a program of the project's environment.
            let wrapped = || {
                let places = [
                    self.folder.join(first),
                    self.folder.join(".venv/bin").join(first),
                ];
                places.into_iter().find(|it| depth > 0 && it.is_file())
            };
            let missing =
                || format!("cannot find the program {first}; install it, or give its path");
            return self.file(&wrapped().or(program).with_context(missing)?);
        }
        for folder in line.values(Role::Directory) {
            self.folder.push(folder);
        }
        for argument in &line.arguments {
            match argument.role {
                Role::Script | Role::CodeFile => self.script(argument.value)?,
                Role::Import if self.folder.join(argument.value).is_file() => {
                    self.script(argument.value)?
                }
                Role::Module => self.module(argument.value, program.as_deref())?,
                Role::Command => self.command(&argument.command(), depth + 1)?,
                Role::Shell | Role::Inline | Role::Code => self.scripts_in(argument.value)?,
                Role::Tool => {
                    let provider = line.values(Role::Provider).next();
                    let installed = match line.entry.ecosystem.as_deref() {
                        Some("node") => self.installed(provider.unwrap_or(argument.value))?,
                        _ => false,
                    };
                    if !installed {
                        self.code.fetching = Some([&[line.name.into()], &words[1..]].concat());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// As a confined run finds it, where the `bin` of a mounted folder comes first.
    fn program(&self, word: &str) -> Option<PathBuf> {
        if word.contains('/') {
            return Some(self.folder.join(word)).filter(|path| path.is_file());
        }
        let mut mounted = self.mounts.iter().map(|it| it.join("bin").join(word));
        mounted
            .find(|path| path.is_file())
            .or_else(|| host::all_on_host(word).next())
    }

    fn script(&mut self, word: &str) -> Result<()> {
        let path = self.folder.join(word);
        match path.is_dir() {
            true => self.package(&path),
            false => self.file(&path),
        }
    }

    /// The command holds inline code itself, but not the scripts that this starts.
    fn scripts_in(&mut self, text: &str) -> Result<()> {
        for word in text.split(|it: char| it.is_whitespace() || "\"'();&|".contains(it)) {
            if Language::of_extension(&extension(word)).is_some()
                && self.folder.join(word).is_file()
            {
                self.script(word)?;
            }
        }
        Ok(())
    }

    /// Whether the project has the package that a program such as `npx` is to start.
    fn installed(&mut self, requirement: &str) -> Result<bool> {
        let (name, version) = match requirement.rsplit_once('@') {
            Some((name, version)) if !name.is_empty() => (name, Some(version)),
            _ => (requirement, None),
        };
        let packages = &LAYOUT.plugins.packages;
        let is_wanted = |folder: &PathBuf| {
            let manifest = input::read_json(&folder.join(&packages.manifest));
            manifest.is_some_and(|it| version.is_none_or(|version| it["version"] == version))
        };
        let shelves = Vec::from_iter(self.folder.ancestors().map(|it| it.join(&packages.folder)));
        if let Some(found) = shelves.iter().map(|it| it.join(name)).find(is_wanted) {
            return self.package(&found).map(|()| true);
        }
        let mut programs = shelves.iter().map(|it| it.join(".bin").join(requirement));
        let program = programs.find(|it| it.is_file());
        program.map_or(Ok(false), |it| self.file(&it).map(|()| true))
    }

    /// A module of Python, for the interpreter or the launcher at `program`.
    fn module(&mut self, name: &str, program: Option<&Path>) -> Result<()> {
        let top = name.split('.').next().unwrap_or(name);
        let environment = program.and_then(|it| it.parent()?.parent());
        let libraries = environment
            .into_iter()
            .flat_map(|it| host::paths_in(it.join("lib")));
        let installed =
            libraries.flat_map(|it| [it.join("site-packages"), it.join("dist-packages")]);
        for place in [self.folder.clone()].into_iter().chain(installed) {
            let (folder, file) = (place.join(top), place.join(format!("{top}.py")));
            match (folder.is_dir(), file.is_file()) {
                (true, false) => return self.package(&folder),
                (true, true) => return self.package(&folder).and_then(|()| self.file(&file)),
                (false, true) => return self.file(&file),
                (false, false) => {}
            }
        }
        bail!(
            "cannot find the module {name} here or beside the interpreter; install it in a virtual environment, and name that one's python"
        )
    }

    fn file(&mut self, path: &Path) -> Result<()> {
        let unreadable = || format!("cannot read {}; check the command", path.display());
        let real = path.canonicalize().with_context(unreadable)?;
        ensure!(
            real.is_file(),
            "{} is no file; check the command",
            path.display()
        );
        if let Some(package) = package_around(&real) {
            return self.package(package);
        }
        let content = fs::read(&real).with_context(unreadable)?;
        let text = std::str::from_utf8(&content).ok();
        if let Some((module, body)) = text.and_then(|text| launched_module(&real, text)) {
            // The first line has the path of this machine's environment.
            self.note(self.lock.portable(&real), sha256(body), real.clone());
            return self.module(module, Some(&real));
        }
        if text.is_none() {
            self.note(self.lock.portable(&real), sha256(&content), real);
            return Ok(());
        }
        let root = match real.starts_with(self.lock.folder()) {
            true => self.lock.folder(),
            false => real.parent().unwrap_or(&real),
        };
        let part = imports::with_imports(root, &real, content)?;
        for (name, digest) in &part.hashes {
            let path = root.join(name);
            self.note(self.lock.portable(&path), digest.clone(), path);
        }
        self.code
            .note_caches(&imports::with_caches(root, &part), root);
        self.code.parts.push(part);
        Ok(())
    }

    fn package(&mut self, path: &Path) -> Result<()> {
        let (real, packages) = (path.canonicalize()?, &LAYOUT.plugins.packages);
        ensure!(
            !self.lock.file.starts_with(&real),
            "the command names the whole project; name the file that starts the server"
        );
        let is_others = |path: &str| path.split('/').any(|it| LAYOUT.skipped.in_sources.has(it));
        let whole = folder::freeze_except(&real, &is_others)?;
        let manifest = input::read_json(&real.join(&packages.manifest)).unwrap_or_default();
        let name = manifest["name"]
            .as_str()
            .map_or(folder::name_of(&real), Into::into);
        self.code.note_caches(&whole, &real);
        self.note(format!("package {name}"), whole.digest.clone(), real);
        self.code.add_scripts(whole);
        Ok(())
    }

    fn note(&mut self, name: String, digest: String, path: PathBuf) {
        let known = self.code.digests.entry(name).or_insert(digest.clone());
        // Two packages may have one name.
        if *known != digest {
            *known = sha256(format!("{known}{digest}"));
        }
        self.code.paths.insert(path);
    }
}

/// The installed package of Node that a file belongs to.
fn package_around(file: &Path) -> Option<&Path> {
    let is_shelf = |it: &Path| it.ends_with(&LAYOUT.plugins.packages.folder);
    let is_scope =
        |it: &Path| folder::name_of(it).starts_with('@') && it.parent().is_some_and(is_shelf);
    let is_package = |it: &&Path| {
        it.parent()
            .is_some_and(|above| is_shelf(above) || is_scope(above))
    };
    file.ancestors().skip(1).find(is_package)
}

/// The module that a program which an installer of Python's wrote calls, and its text without the first line.
fn launched_module<'a>(path: &Path, text: &'a str) -> Option<(&'a str, &'a str)> {
    let is_launcher = path.parent()?.ends_with("bin")
        && names::program_family(shebang(text)?) == "python"
        && text.contains("sys.exit(")
        && text.lines().count() < 20;
    let body = text.split_once('\n').filter(|_| is_launcher)?.1;
    let mut imported = body
        .lines()
        .filter_map(|it| it.strip_prefix("from ")?.split_once(" import "));
    Some((imported.next()?.0, body))
}
