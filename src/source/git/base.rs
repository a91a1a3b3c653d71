//! The commits that a change in the user's own checkout is judged against.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use skillgate_runner::Tree;

use super::base_choice::{self, deepen};
use super::history::Log;
use super::objects::Mode;
use super::program::{commit_of, run};
use super::revision::Revision;
use super::snapshot::Snapshot;
use crate::model::encoding::decode;
use crate::model::place;
use crate::skill::collection::Collection;
use crate::skill::folder::name_of;
use crate::skill::{Origin, OriginKind, Skill};
use crate::source::paths::inside;

/// How far back the earlier versions of a file are looked for.
const MAX_COMMITS: u32 = 200;

pub struct Base {
    /// How the target was named.
    pub label: String,
    /// The tip of what the change goes into. Its rules hold, so that an old branch does not get old rules.
    pub target: Commit,
    /// Where the change left the target, so that it is not blamed for what others did since.
    pub start: Commit,
    /// No shared commit was found, and `start` is the target itself.
    pub is_unrelated: bool,
}

/// One commit. Its files go by the absolute paths that they would have in the working tree.
pub struct Commit {
    pub top: PathBuf,
    snapshot: Arc<Snapshot>,
}

impl Base {
    /// For the checkout that `folder` is in.
    pub fn choose(folder: &Path, named: Option<&str>) -> Result<Self> {
        let top = run(folder, &["rev-parse", "--show-toplevel"])
            .context("`ci` compares with a commit, so run it in a git checkout")?;
        let top = Path::new(&top).canonicalize()?;
        let target = base_choice::target(&top, named)?;
        let shared = base_choice::fork_point(&top, &target.commit)?;
        Ok(Base {
            label: target.label,
            is_unrelated: shared.is_none(),
            start: Commit::new(&top, shared.as_ref().unwrap_or(&target.commit))?,
            target: Commit::new(&top, &target.commit)?,
        })
    }

    /// The files that the working tree has added, changed or removed, but for ignored ones.
    pub fn changed_files(&self) -> Result<BTreeSet<PathBuf>> {
        let (top, start) = (&self.start.top, self.start.id());
        let changed = run(
            top,
            &["diff", "--name-only", "--no-renames", "-z", start, "--"],
        )?;
        let untracked = run(top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        let paths = changed.split('\0').chain(untracked.split('\0'));
        let paths = paths.filter(|path| !path.is_empty());
        Ok(paths.map(|path| top.join(path)).collect())
    }

    pub fn ignores_folder(&self, folder: &Path) -> bool {
        let folder = format!("{}/", folder.display());
        run(&self.start.top, &["check-ignore", "-q", "--", &folder]).is_ok()
    }

    /// The commits of the target's own line that changed `file`, the newest first.
    pub fn earlier_commits(&self, file: &Path) -> Vec<Commit> {
        let (top, start) = (&self.start.top, self.start.id());
        deepen(top, &[start], MAX_COMMITS);
        let (limit, file) = (
            format!("-{MAX_COMMITS}"),
            format!(":(literal){}", file.display()),
        );
        let ids = run(
            top,
            &["rev-list", "--first-parent", &limit, start, "--", &file],
        );
        let commit = |id| Commit {
            top: top.clone(),
            snapshot: Snapshot::own(top, id, None),
        };
        ids.unwrap_or_default().lines().map(commit).collect()
    }
}

impl Commit {
    fn new(top: &Path, id: &str) -> Result<Self> {
        let log = Log::local(top, &commit_of(top, "HEAD")?);
        Ok(Commit {
            top: top.into(),
            snapshot: Snapshot::own(top, id, Some(log)),
        })
    }

    pub fn id(&self) -> &str {
        &self.snapshot.commit
    }

    fn within(&self, path: &Path) -> Option<String> {
        let whole = place::join("/", &path.to_string_lossy());
        let inner = Path::new(&whole).strip_prefix(&self.top).ok()?;
        Some(inner.to_string_lossy().into())
    }

    pub fn could_hold(&self, path: &Path) -> bool {
        self.within(path).is_some()
    }

    /// `path` as the commit lists it, with its links followed. `None` outside the checkout.
    fn locate(&self, path: &Path) -> Result<Option<String>> {
        let inner = self.within(path);
        inner.map(|it| self.snapshot.real_folder(&it)).transpose()
    }

    /// Where `path` led at this commit.
    pub fn real_path(&self, path: &Path) -> Result<PathBuf> {
        let inner = self.locate(path)?;
        Ok(inner.map_or(path.into(), |inner| self.top.join(inner)))
    }

    pub fn bytes(&self, file: &Path) -> Result<Option<Vec<u8>>> {
        let (path, listing) = (self.locate(file)?, self.snapshot.listing()?);
        let Some((path, entry)) = path.and_then(|path| listing.get_key_value(&path)) else {
            return Ok(None);
        };
        let files = self.snapshot.read(&[(path.as_str(), entry)])?;
        let content = files[path].content().map(|content| content.to_vec());
        let unreadable = || {
            format!(
                "{} is a link out of the repository; commit the file itself",
                self.name(file)
            )
        };
        content.with_context(unreadable).map(Some)
    }

    pub fn text(&self, file: &Path) -> Result<Option<String>> {
        let unreadable = || format!("{} is not text; save it as UTF-8", self.name(file));
        let text = |bytes: Vec<u8>| decode(&bytes).map(String::from).with_context(unreadable);
        self.bytes(file)?.map(text).transpose()
    }

    /// How messages name a file of this commit.
    pub fn name(&self, file: &Path) -> String {
        let inner = file.strip_prefix(&self.top).unwrap_or(file);
        format!("{:.12}:{}", self.id(), inner.display())
    }

    /// The plain files that lie directly in `folder`.
    pub fn files_in(&self, folder: &Path) -> Result<Tree> {
        let Some(folder) = self.locate(folder)? else {
            return Ok(Tree::new());
        };
        let mut entries = Vec::from_iter(inside(self.snapshot.listing()?, &folder));
        entries.retain(|(name, it)| {
            matches!(it.mode, Mode::File | Mode::Executable) && !name.contains('/')
        });
        self.snapshot.read(&entries)
    }

    /// The skills and plugins in `folder`. `None` outside the checkout.
    pub fn collection(&self, folder: &Path) -> Result<Option<Collection>> {
        let Some(path) = self.locate(folder)? else {
            return Ok(None);
        };
        let origin = Origin::local(OriginKind::Git, &self.top.to_string_lossy()).in_folder(&path);
        let label = self.name(folder);
        let mut revision = Revision::new(self.snapshot.clone(), &origin, &label)?;
        revision.keeps_links = true;
        Collection::possibly_empty(Box::new(revision), &label, &name_of(folder)).map(Some)
    }

    /// All that `folder` held, if anything.
    pub fn content(&self, folder: &Path) -> Result<Option<Skill>> {
        let (path, listing) = (self.locate(folder)?, self.snapshot.listing()?);
        if path.is_none_or(|path| inside(listing, &path).next().is_none()) {
            return Ok(None);
        }
        let freeze = |all: Collection| all.freeze_folder("", &|_| false);
        self.collection(folder)?.map(freeze).transpose()
    }
}
