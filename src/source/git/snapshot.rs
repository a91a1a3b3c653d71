//! One commit, whose listing and files are fetched when they are first needed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use skillgate_runner::Tree;

use super::cached::cached;
use super::history::Log;
use super::links::{Links, Shared};
use super::objects::{self, Entry, Listing, Mode};
use super::program::{git, offline};
use super::remote::Remote;
use crate::host;
use crate::skill::Origin;
use crate::source::paths::inside;

enum Repository {
    /// The user's own, which is read where it lies. If it is a partial clone, git fetches what it lacks.
    Own(PathBuf),
    Fetched(Arc<Remote>),
}

pub struct Snapshot {
    repository: Repository,
    pub commit: String,
    pub log: Option<Arc<Log>>,
    listing: OnceLock<Listing>,
    links: OnceLock<Links>,
}

impl Snapshot {
    fn new(repository: Repository, commit: &str, log: Option<Arc<Log>>) -> Arc<Self> {
        Arc::new(Snapshot {
            repository,
            commit: commit.into(),
            log,
            listing: OnceLock::new(),
            links: OnceLock::new(),
        })
    }

    pub fn own(top: &Path, commit: &str, log: Option<Arc<Log>>) -> Arc<Self> {
        Snapshot::new(Repository::Own(top.into()), commit, log)
    }

    /// `origin` is what `remote` was opened from.
    pub fn fetched(remote: &Arc<Remote>, origin: &Origin, commit: &str) -> Arc<Self> {
        let local = origin.local_path();
        let log = match local
            .as_deref()
            .map(Path::new)
            .filter(|path| host::is_checkout(path))
        {
            Some(checkout) => Log::local(checkout, commit),
            None => Log::remote(remote.clone(), commit),
        };
        Snapshot::new(Repository::Fetched(remote.clone()), commit, Some(log))
    }

    fn folder(&self) -> Result<&Path> {
        match &self.repository {
            Repository::Own(top) => Ok(top),
            Repository::Fetched(remote) => remote.folder(),
        }
    }

    pub fn listing(&self) -> Result<&Listing> {
        cached(&self.listing, || {
            if let Repository::Fetched(remote) = &self.repository {
                remote.require_commit(&self.commit)?;
            }
            objects::list_commit(self.folder()?, &self.commit)
        })
    }

    fn links(&self) -> Result<&Links> {
        cached(&self.links, || {
            let links = inside(self.listing()?, "").filter(|(_, it)| it.mode == Mode::Link);
            Ok(Links::in_tree(&self.read(&Vec::from_iter(links))?, ""))
        })
    }

    /// Where `folder` really is, since it or a folder above it may be a link.
    pub fn real_folder(&self, folder: &str) -> Result<String> {
        let listing = self.listing()?;
        let ends = folder.match_indices('/').map(|(end, _)| end);
        let mut steps = ends
            .chain([folder.len()])
            .map(|end| listing.get(&folder[..end]));
        if !steps.any(|step| step.is_some_and(|entry| entry.mode == Mode::Link)) {
            return Ok(folder.into());
        }
        Ok(self.links()?.resolve(folder).unwrap_or(folder.into()))
    }

    /// What the links in `folder` stand for elsewhere in the commit.
    pub fn shared_with(
        &self,
        folder: &str,
        skip: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Shared<'_>>> {
        let listing = self.listing()?;
        if !inside(listing, folder).any(|(_, entry)| entry.mode == Mode::Link) {
            return Ok(Vec::new());
        }
        self.links()?.shared_with(listing, folder, skip)
    }

    /// The ids of all that is read when `folder` is frozen.
    pub fn blobs_of(&self, folder: &str) -> Result<Vec<&str>> {
        let mut entries: Vec<_> = inside(self.listing()?, folder).map(|(_, it)| it).collect();
        for shared in self.shared_with(folder, &|_| false)? {
            entries.extend(shared.files.iter().map(|file| file.entry));
        }
        entries.retain(|entry| entry.mode != Mode::Submodule);
        Ok(entries.iter().map(|entry| entry.id.as_str()).collect())
    }

    pub fn fetch_blobs(&self, ids: &[&str]) -> Result<()> {
        match &self.repository {
            Repository::Own(_) => Ok(()),
            Repository::Fetched(remote) => remote.fetch_blobs(ids),
        }
    }

    /// Each entry's content, under the name that is given with it.
    pub fn read(&self, entries: &[(&str, &Entry)]) -> Result<Tree> {
        let wanted: Vec<_> = entries.iter().map(|(name, it)| (*name, &*it.id)).collect();
        self.fetch_blobs(&Vec::from_iter(wanted.iter().map(|(_, id)| *id)))?;
        let contents = match &self.repository {
            Repository::Own(top) => objects::read(|| git(top), &wanted)?,
            Repository::Fetched(remote) => {
                let clone = remote.folder()?;
                objects::read(|| offline(clone), &wanted)?
            }
        };
        let mut files = Tree::new();
        for ((name, entry), content) in entries.iter().zip(contents) {
            files.insert((*name).into(), entry.node(content));
        }
        Ok(files)
    }
}
