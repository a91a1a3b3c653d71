//! Gets the two versions of a pinned skill that the gate compares.

use std::path::Path;

use anyhow::Result;
use skillgate_catalogue::layout::LAYOUT;

use super::books::{self, Entry};
use crate::lock::Pin;
use crate::lock::condition::Condition;
use crate::lock::file::LockPath;
use crate::skill::plugin::Marketplace;
use crate::skill::{Origin, PointerKind, Skill};
use crate::source::base::{Base, Commit};
use crate::source::{self, upstream::Wanted};

/// Where content is to be had that is in no commit of the project.
pub trait Sources: Sync {
    /// Fails if the policy does not allow its source.
    fn admit(&self, lock: &LockPath, pin: &Pin) -> Result<()>;

    /// Exactly what `pin` pins.
    fn pinned(&self, lock: &LockPath, name: &str, pin: &Pin) -> Result<Skill>;

    /// What its source has.
    fn published(&self, lock: &LockPath, name: &str, pin: &Pin, wanted: Wanted) -> Result<Skill>;
}

/// What the pin's folder holds now.
pub fn installed(base: &Base, entry: &Entry) -> Result<Option<Skill>> {
    let Some(folder) = &entry.folder else {
        return Ok(None);
    };
    let shown = pathdiff::diff_paths(folder, std::env::current_dir()?);
    let shown = Path::new(".").join(shown.as_ref().unwrap_or(folder));
    let mut content = Condition::of(entry.pin, &shown)?.content().cloned();
    if let Some(skill) = content
        .as_mut()
        .filter(|_| folder.starts_with(&base.start.top))
    {
        // No digest covers the commit of a submodule that is not checked out.
        let submodules = source::submodules_in_checkout(folder)?;
        skill.provenance.hidden.extend(submodules.within(""));
    }
    Ok(content)
}

/// What `commit` has in the pin's folder, read as the pin's content is.
pub fn committed(commit: &Commit, entry: &Entry) -> Result<Option<Skill>> {
    let Some(folder) = &entry.folder else {
        return Ok(None);
    };
    let Some(mut skill) = commit.content(folder)? else {
        return Ok(None);
    };
    // A working tree does not show whether a file is a pointer.
    let hidden = &mut skill.provenance.hidden;
    hidden.retain(|it| it.kind == PointerKind::Submodule);
    let Some(plugin) = entry.pin.plugin.clone() else {
        return Ok(Some(skill));
    };
    for above in folder
        .ancestors()
        .filter(|_| skill.digest != entry.pin.sha256)
    {
        let text = commit.text(&above.join(&LAYOUT.plugins.marketplace))?;
        let listing = text.and_then(|text| Marketplace::parse(&text).ok());
        if let Some(listing) = listing.filter(|it| Some(&it.name) == plugin.marketplace.as_ref()) {
            let listed = listing.entry(&plugin.name).ok().flatten();
            return Ok(Some(skill.into_plugin(plugin, listed)));
        }
    }
    Ok(Some(skill.into_plugin(plugin, None)))
}

/// Files that were no skill and no plugin have never been through the gate.
pub fn is_loadable(content: &Skill) -> bool {
    let has = |file: &str| content.files.contains_key(file);
    content.main_file().is_some()
        || LAYOUT.plugins.manifests.any(has)
        || LAYOUT.plugins.markers.any(has)
}

/// The content of a pin of the base, where the base's own files are absent or have drifted from it.
pub fn accepted(base: &Base, sources: &dyn Sources, entry: &Entry) -> Result<Skill> {
    let lock = &entry.book.lock;
    sources
        .pinned(lock, entry.name, entry.pin)
        .or_else(|error| {
            let commits = base.earlier_commits(&lock.file).into_iter();
            let mut versions = commits.filter_map(|it| committed(&it, entry).ok().flatten());
            versions
                .find(|it| it.digest == entry.pin.sha256)
                .ok_or(error)
        })
}

/// The pin that the base's own line of commits once had for the content of `entry`.
pub fn once_pinned(base: &Base, entry: &Entry) -> Option<Pin> {
    let file = &entry.book.lock.file;
    let commits = base.earlier_commits(file).into_iter();
    let lockfiles = commits.filter_map(|it| books::read_at(&it, file).ok().flatten());
    let mut pins = lockfiles.filter_map(|mut it| it.skills.remove(entry.name));
    pins.find(|pin| pin.sha256 == entry.pin.sha256)
}

/// `skill`, with what its pin says of it beyond its files. The review then weighs a change of that as it does in `update`.
pub fn as_pinned(mut skill: Skill, subject: &str, pin: &Pin) -> Skill {
    skill.name = subject.into();
    skill.provenance.signer = pin.signer.clone();
    skill.provenance.declared = pin.declared.clone();
    skill.provenance.dependencies = pin.dependencies.clone();
    skill.provenance.plugin = pin.plugin.clone();
    skill
}

/// `origin` without the version that was taken from it: where updates come from.
pub fn followed(origin: &Origin) -> Origin {
    let mut origin = Origin {
        commit: None,
        ..origin.clone()
    };
    if let Some(files) = origin.plugin.as_mut().and_then(|it| it.files.as_mut()) {
        // The marketplace's entry names that version anew at each update.
        (files.commit, files.reference) = (None, None);
    }
    origin
}
