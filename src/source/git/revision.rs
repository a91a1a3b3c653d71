//! A folder of one commit, as a source of skills.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use skillgate_runner::Tree;

use super::objects::{Listing, Mode};
use super::snapshot::Snapshot;
use crate::model::{file_name, sha256};
use crate::skill::collection::{Collection, Store};
use crate::skill::submodules::Submodules;
use crate::skill::{Origin, Pointer, PointerKind, Provenance, Skill, is_main_file};
use crate::source::paths::{inside, join};
use crate::source::spec::Spec;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub struct Revision {
    snapshot: Arc<Snapshot>,
    origin: Origin,
    label: String,
    /// Only the files that it lists are taken, and checked.
    pub spec: Option<Spec>,
    /// Only a linked `SKILL.md` is followed, as in a folder that is read in place.
    pub keeps_links: bool,
}

impl Revision {
    pub fn new(snapshot: Arc<Snapshot>, origin: &Origin, label: &str) -> Result<Self> {
        let public = origin.without_credentials();
        let label = label.replace(&origin.location, &public.location);
        let listing = snapshot.listing();
        let listing = listing.with_context(|| format!("cannot read {label}"))?;
        let folder = snapshot.real_folder(origin.folder())?;
        ensure!(
            listing
                .get(&folder)
                .is_none_or(|it| it.mode != Mode::Submodule),
            "{label} is a submodule, whose content is in another repository; name that one"
        );
        Ok(Revision {
            origin: Origin {
                commit: Some(snapshot.commit.clone()),
                ..public.in_folder(&folder)
            },
            snapshot,
            label,
            spec: None,
            keeps_links: false,
        })
    }

    /// `named` is the origin as it was asked for, which gives a skill at its top its name.
    pub fn into_collection(self, named: &Origin) -> Result<Collection> {
        let name = match named.folder() {
            "" => file_name(named.location.trim_end_matches('/')).trim_end_matches(".git"),
            folder => file_name(folder),
        };
        let label = self.label.clone();
        match named.plugin {
            // It need have no skill and no manifest.
            Some(_) => Collection::possibly_empty(Box::new(self), &label, name),
            None => Collection::new(Box::new(self), &label, name),
        }
    }

    /// The files of `folder`, and the links among them that give way to what they stand for.
    fn read(&self, folder: &str, skip: &dyn Fn(&str) -> bool) -> Result<(Tree, Tree)> {
        let mut entries = Vec::from_iter(inside(self.snapshot.listing()?, folder));
        entries.retain(|(name, entry)| entry.mode != Mode::Submodule && !skip(name));
        let is_unlisted = |name: &str| self.spec.as_ref().is_some_and(|spec| !spec.takes(name));
        entries.retain(|(name, _)| !is_unlisted(name));
        let stays = |name: &str| {
            skip(name) || (self.keeps_links || self.spec.is_some()) && !is_main_file(name)
        };
        let shared = self.snapshot.shared_with(folder, &stays)?;
        let (links, mut entries): (Vec<_>, _) = entries
            .into_iter()
            .partition(|(name, _)| shared.iter().any(|it| it.link == *name));
        let files = shared.iter().flat_map(|it| &it.files);
        entries.extend(files.map(|file| (file.name.as_str(), file.entry)));
        Ok((self.snapshot.read(&entries)?, self.snapshot.read(&links)?))
    }
}

impl Store for Revision {
    fn list(&self) -> Result<Vec<String>> {
        let entries = inside(self.snapshot.listing()?, self.origin.folder());
        Ok(entries.map(|(path, _)| path.into()).collect())
    }

    fn submodules(&self) -> Submodules {
        match self.snapshot.listing() {
            // A spec takes only the files that it lists.
            Ok(listing) if self.spec.is_none() => submodules_in(listing, self.origin.folder()),
            _ => Submodules::default(),
        }
    }

    fn prepare(&self, paths: &[&str]) -> Result<()> {
        let mut blobs = Vec::new();
        for path in paths {
            blobs.extend(self.snapshot.blobs_of(&join(self.origin.folder(), path))?);
        }
        self.snapshot.fetch_blobs(&blobs)
    }

    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        let folder = join(self.origin.folder(), path);
        let (files, links) = self
            .read(&folder, skip)
            .with_context(|| format!("cannot read {}", self.label))?;
        let origin = match &self.spec {
            Some(spec) => Origin {
                commit: self.origin.commit.clone(),
                ..spec.origin()
            },
            None => self.origin.in_folder(&folder),
        };
        let provenance = Provenance {
            origin: Some(origin),
            history: self.snapshot.log.as_ref().map(|it| it.of_folder(&folder)),
            hidden: large_files(&files),
            ..Provenance::default()
        };
        let mut skill = Skill::with_shared(path, &self.label, files, links, provenance);
        if let Some(spec) = &self.spec {
            spec.check(&mut skill)?;
        }
        Ok(skill)
    }
}

pub fn submodules_in(listing: &Listing, folder: &str) -> Submodules {
    let entries = inside(listing, folder).filter(|(_, entry)| entry.mode == Mode::Submodule);
    Submodules(
        entries
            .map(|(path, it)| (path.into(), it.id.clone()))
            .collect(),
    )
}

fn large_files(files: &Tree) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    for (name, node) in files {
        if let Some(content) = node.content().filter(|it| it.starts_with(LFS_POINTER)) {
            pointers.push(Pointer {
                kind: PointerKind::LargeFile,
                path: name.clone(),
                id: sha256(content),
            });
        }
    }
    pointers
}
