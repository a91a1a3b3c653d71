//! Reads skills out of git as committed: nothing is ever checked out.

pub mod base;
mod base_choice;
mod cached;
mod checkout;
mod forge;
mod history;
mod links;
pub mod objects;
mod own;
mod program;
pub mod refs;
mod remote;
mod revision;
mod snapshot;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

pub use self::checkout::Checkout;
use self::history::Log;
pub use self::own::{Branch, Commit, OwnRepository};
use self::program::{commit_of, run};
pub use self::remote::Remote;
pub use self::revision::{Revision, submodules_in};
pub use self::snapshot::Snapshot;
use super::address;
use super::paths::{inside, join};
use super::spec::Spec;
use crate::skill::collection::Collection;
use crate::skill::folder::name_of;
use crate::skill::submodules::Submodules;
use crate::skill::{Origin, OriginKind};

/// With a `spec`, only the files that it lists are taken, and checked.
pub fn fetch(origin: &Origin, label: &str, spec: Option<Spec>) -> Result<Collection> {
    let (snapshot, origin) = snapshot_of(origin)?;
    let mut revision = Revision::new(snapshot, &origin, label)?;
    revision.spec = spec;
    revision.into_collection(&origin)
}

/// The content of the files in the folder of `origin` that are `wanted`, by their paths within it. Links are left out.
pub fn files_at(
    origin: &Origin,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<BTreeMap<String, Vec<u8>>> {
    let (snapshot, origin) = snapshot_of(origin)?;
    let entries = inside(snapshot.listing()?, origin.folder())
        .filter(|(name, entry)| wanted(name) && entry.mode != objects::Mode::Submodule);
    let files = snapshot.read(&Vec::from_iter(entries))?.into_iter();
    Ok(files
        .filter_map(|(name, node)| Some((name, node.content()?.to_vec())))
        .collect())
}

fn snapshot_of(origin: &Origin) -> Result<(Arc<Snapshot>, Origin)> {
    let remote = Arc::new(Remote::open(origin)?);
    let origin = with_whole_ref(origin, &remote);
    let mut commit = remote.resolve(origin.revision())?;
    // An id that was given may be a tag's.
    if remote.refs.commit_of(origin.revision()).is_none() {
        remote.require_commit(&commit)?;
        commit = commit_of(remote.folder()?, &commit)?;
    }
    Ok((Snapshot::fetched(&remote, &origin, &commit), origin))
}

/// A forge's URL does not say where a ref with a slash in its name ends, and where the folder starts.
fn with_whole_ref(origin: &Origin, remote: &Remote) -> Origin {
    let whole = join(origin.revision(), origin.folder());
    let ends = whole.match_indices('/').map(|(end, _)| end);
    for end in ends.chain([whole.len()]) {
        let (reference, folder) = whole.split_at(end);
        if end >= origin.revision().len() && remote.refs.commit_of(reference).is_some() {
            return Origin {
                reference: origin.reference.as_ref().map(|_| reference.into()),
                ..origin.in_folder(folder.trim_start_matches('/'))
            };
        }
    }
    origin.clone()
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
    let origin = Origin {
        reference: Some(reference.into()),
        path,
        ..Origin::local(OriginKind::Git, &top)
    };
    address::check(&origin)?;
    let commit = commit_of(folder, reference)
        .with_context(|| format!("--against {reference} is no commit here; fetch it first"))?;
    // The working tree has no history of its own, so this one goes on to where that stands.
    let head = commit_of(folder, "HEAD").ok();
    let log = head.map(|head| Log::local(Path::new(&top), &head));
    let mut revision = Revision::new(
        Snapshot::own(Path::new(&top), &commit, log),
        &origin,
        &label,
    )?;
    revision.keeps_links = true;
    Collection::possibly_empty(Box::new(revision), &label, &name_of(folder))
}

/// The submodules in a folder of a working tree, whether or not they are checked out.
pub fn submodules_in_checkout(folder: &Path) -> Result<Submodules> {
    let mut submodules = submodules_in(&objects::list_tracked(folder)?, "");
    for (path, state) in &mut submodules.0 {
        let only_it = format!(":(literal){path}");
        let changes = [
            "diff",
            "--name-only",
            "--ignore-submodules=none",
            "--",
            &only_it,
        ];
        if !run(folder, &changes)?.is_empty() {
            *state += " with changes that are not staged";
        }
    }
    Ok(submodules)
}
