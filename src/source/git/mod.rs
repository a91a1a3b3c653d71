//! Reads skills out of git as committed: nothing is ever checked out.

mod download;
mod forge;
mod history;
mod program;
mod revision;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use self::download::download;
use self::history::Log;
use self::program::{commit_of, run};
use self::revision::{Revision, SUBMODULE_MODE};
use super::address;
use super::spec::Spec;
use crate::model::file_name;
use crate::skill::collection::Collection;
use crate::skill::folder::name_of;
use crate::skill::submodules::Submodules;
use crate::skill::{Origin, OriginKind};
use crate::storage::temporary::TemporaryFolder;

/// With a `spec`, only the files that it lists are taken, and checked.
pub fn fetch(origin: &Origin, label: &str, spec: Option<Spec>) -> Result<Collection> {
    address::check(origin)?;
    let folder = Arc::new(TemporaryFolder::new()?);
    let mut origin = origin.clone();
    let local = Path::new(&origin.location)
        .canonicalize()
        .ok()
        .map(|path| format!("file://{}", path.display()));
    let failure = format!(
        "cannot fetch {}; check the address, the revision and your git credentials",
        origin.without_credentials().location
    );
    let commit = download(
        folder.path(),
        &local.unwrap_or(origin.location.clone()),
        &mut origin,
    )
    .context(failure)?;
    let label = label.replace(&origin.location, &origin.without_credentials().location);
    let name = origin
        .path
        .as_deref()
        .map_or(
            file_name(origin.location.trim_end_matches('/')).trim_end_matches(".git"),
            file_name,
        )
        .to_owned();
    let log = match origin.local_path() {
        Some(path) => Log::local(Path::new(path), &commit),
        None => Log::remote(folder.clone(), &origin.location, &commit),
    };
    origin.commit = Some(commit);
    let mut revision = Revision::list(folder.path().into(), Some(folder), origin, &label)?;
    revision.log = Some(log);
    revision.spec = spec;
    Collection::new(Box::new(revision), &label, &name)
}

/// The folder of a working tree as it was at `reference`. It is empty if the folder did not exist then.
pub fn open_revision(folder: &Path, reference: &str) -> Result<Collection> {
    let label = format!("{}@{reference}", folder.display());
    let locate = |what| {
        run(folder, &["rev-parse", what]).with_context(|| {
            format!(
                "--against needs {} to be in a git checkout",
                folder.display()
            )
        })
    };
    let (top, prefix) = (locate("--show-toplevel")?, locate("--show-prefix")?);
    let path = Some(prefix.trim_end_matches('/').to_owned()).filter(|path| !path.is_empty());
    let mut origin = Origin {
        reference: Some(reference.into()),
        path,
        ..Origin::local(OriginKind::Git, &top)
    };
    address::check(&origin)?;
    origin.commit = Some(
        commit_of(folder, reference)
            .with_context(|| format!("--against {reference} is no commit here; fetch it first"))?,
    );
    let mut revision = Revision::list(top.clone().into(), None, origin, &label)?;
    // The working tree has no history of its own, so this one goes on to where that stands.
    let head = commit_of(folder, "HEAD").ok();
    revision.log = head.map(|head| Log::local(Path::new(&top), &head));
    Collection::possibly_empty(Box::new(revision), &label, &name_of(folder))
}

/// The submodules in a folder of a working tree, whether or not they are checked out.
pub fn submodules_in_checkout(folder: &Path) -> Result<Submodules> {
    let mut submodules = Submodules::default();
    for line in run(folder, &["ls-files", "--stage", "-z"])?.split('\0') {
        if let Some((facts, path)) = line.split_once('\t')
            && let [SUBMODULE_MODE, commit, _] = facts.split(' ').collect::<Vec<_>>()[..]
        {
            let only_it = format!(":(literal){path}");
            let changes = [
                "diff",
                "--name-only",
                "--ignore-submodules=none",
                "--",
                &only_it,
            ];
            let state = match run(folder, &changes)?.as_str() {
                "" => commit.into(),
                _ => format!("{commit} with changes that are not staged"),
            };
            submodules.0.insert(path.into(), state);
        }
    }
    Ok(submodules)
}
