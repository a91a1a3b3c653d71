//! Each lockfile that a change bears on, as the base has it and as it is now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::outline::{Gate, Key};
use super::rules::Rules;
use super::signatures::Signatures;
use crate::lock::file::LockPath;
use crate::lock::{self, Lockfile, Pin, installed};
use crate::skill::folder::{holds_skill, name_of};
use crate::source::base::{Base, Commit};

pub struct Book {
    pub lock: LockPath,
    pub now: Lockfile,
    pub before: Lockfile,
    /// The same lockfile where the base had it, if a link has changed.
    lock_before: LockPath,
    pub exists: bool,
    pub signatures: Signatures,
    /// Sets the names of its pins apart from those of the first lockfile.
    pub prefix: String,
}

/// A pin, and the folder that it names.
#[derive(Clone)]
pub struct Entry<'a> {
    pub book: &'a Book,
    pub name: &'a str,
    pub pin: &'a Pin,
    pub folder: Option<PathBuf>,
}

impl Entry<'_> {
    pub fn subject(&self) -> String {
        format!("{}{}", self.book.prefix, self.name)
    }

    /// Whether what lies at the real path `folder` is part of its content.
    pub fn holds(&self, folder: &Path) -> bool {
        let is_whole = self.pin.plugin.is_some();
        let holds = |own: &PathBuf| own == folder || is_whole && folder.starts_with(own);
        self.folder.as_ref().is_some_and(holds)
    }
}

/// `chosen`, or else those that serve `folders`, and every other one that the change touches.
pub fn open(
    base: &Base,
    rules: &Rules,
    chosen: Option<&Path>,
    folders: [&Path; 2],
    changed: &BTreeSet<PathBuf>,
) -> Result<Vec<Book>> {
    let (top, mut files) = (&base.start.top, Vec::new());
    let above = folders.into_iter().flat_map(Path::ancestors);
    let above = above.filter(|folder| folder.starts_with(top));
    files.extend(chosen.map(std::path::absolute).transpose()?);
    files.extend(above.map(|folder| folder.join(lock::FILE_NAME)));
    // One that lies in a skill is never obeyed, and is reviewed as a file of that skill.
    let is_obeyed = |file: &&PathBuf| {
        file.ends_with(lock::FILE_NAME)
            && folders.iter().any(|folder| file.starts_with(folder))
            && !file.ancestors().any(holds_skill)
    };
    files.extend(changed.iter().filter(is_obeyed).cloned());

    let mut books = Vec::<Book>::new();
    for file in files {
        let (lock, exists) = (
            LockPath::locate(Some(&file))?,
            file.symlink_metadata().is_ok(),
        );
        let before = read_at(&base.start, &file)?;
        if books.iter().any(|it| it.lock.file == lock.file) || !exists && before.is_none() {
            continue;
        }
        let inner = lock.folder().strip_prefix(top).unwrap_or(lock.folder());
        books.push(Book {
            prefix: match books.is_empty() {
                true => String::new(),
                false => format!("{}/", Path::new(".").join(inner).display()),
            },
            now: lock.read()?,
            before: before.unwrap_or_default(),
            lock_before: LockPath {
                file: base.start.real_path(&file)?,
                scope: lock.scope,
            },
            signatures: Signatures::open(base, rules, lock.folder())?,
            exists,
            lock,
        });
    }
    Ok(books)
}

pub fn read_at(commit: &Commit, file: &Path) -> Result<Option<Lockfile>> {
    let named = LockPath {
        file: commit.name(file).into(),
        scope: lock::file::Scope::Project,
    };
    let parse = |text: String| named.parse(&text).context("cannot use the base's lockfile");
    commit.text(file)?.map(parse).transpose()
}

impl Book {
    /// Under a lower version, an older release would open the file and grant what it withholds.
    pub fn check_format(&self, gate: &mut Gate) {
        if self.now.schema_version < self.now.needed_version() && self.now != self.before {
            let version = vec![self.now.schema_version.to_string()];
            gate.dispute(
                &format!("{}{}", self.prefix, lock::FILE_NAME),
                Key::SchemaVersion,
                version,
            );
        }
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for (name, pin) in &self.now.skills {
            let folder = pin.path.as_ref().map(|path| self.lock.resolve(path));
            let folder = folder.or_else(|| self.installed_as(name));
            entries.push(Entry {
                folder: folder.map(|it| it.canonicalize().unwrap_or(it)),
                book: self,
                name,
                pin,
            });
        }
        entries
    }

    pub fn entries_before(&self, base: &Base) -> Result<Vec<Entry<'_>>> {
        let mut entries = Vec::new();
        for (name, pin) in &self.before.skills {
            let folder = pin.path.as_ref().map(|it| self.lock_before.resolve(it));
            let folder = folder.or_else(|| self.installed_as(name));
            entries.push(Entry {
                folder: folder.map(|it| base.start.real_path(&it)).transpose()?,
                book: self,
                name,
                pin,
            });
        }
        Ok(entries)
    }

    /// A pin that names no folder speaks for the skill of its name.
    fn installed_as(&self, name: &str) -> Option<PathBuf> {
        let is_named = |it: &PathBuf| lock::names_for(&name_of(it)).iter().any(|own| own == name);
        let installed = installed::in_project(self.lock.folder());
        installed.into_iter().find(is_named)
    }
}
