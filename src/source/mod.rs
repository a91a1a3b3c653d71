//! Opens what a user names as a source: a folder, an archive, a package, a git repository or a spec.

mod address;
pub mod archive;
mod container;
mod git;
mod memory;
mod paths;
pub mod plugin;
mod published;
pub mod spec;
mod trust;
pub mod upstream;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use self::address::parse as parse_address;
pub use self::git::base;
pub use self::git::{Branch, Commit, OwnRepository};
pub use self::git::{files_at, open_revision, submodules_in_checkout};
use self::memory::Memory;
use self::spec::Spec;
pub use self::trust::Trust;
use crate::model::{extension, file_name};
use crate::skill::collection::{Collection, Folder};
use crate::skill::{AllowedSources, Origin, OriginKind, Provenance, folder, is_main_file};

/// A folder is read as it lies, with its links as links.
pub fn open(source: &str, trust: &Trust) -> Result<Collection> {
    open_origin(&origin_of(source)?, source, trust)
}

/// For a skill that is to be placed elsewhere, where a link into the rest of its checkout would dangle.
pub fn open_to_copy(source: &str, trust: &Trust) -> Result<Collection> {
    open_origin_to_copy(&origin_of(source)?, source, trust)
}

fn open_origin_to_copy(origin: &Origin, label: &str, trust: &Trust) -> Result<Collection> {
    if origin.kind != OriginKind::Folder {
        return open_origin(origin, label, trust);
    }
    trust.admit(origin, label)?;
    let path = Path::new(&origin.location);
    let store = git::Checkout(Folder(path.into()));
    Collection::new(Box::new(store), &origin.location, &folder::name_of(path))
}

/// Also of where `origin` is known to lead: a spec's repository, and that of a plugin's files. Nothing is fetched.
pub fn ensure_allowed(origin: &Origin, sources: &AllowedSources) -> Result<()> {
    sources.admit(origin)?;
    if let Some(files) = origin.plugin.as_ref().and_then(|it| it.files.as_ref()) {
        sources.admit(files)?;
    }
    // A spec that cannot be read leads nowhere, and is reported by whoever opens it.
    if origin.kind == OriginKind::Spec
        && let Ok(repository) = Spec::load(origin.location.as_ref()).and_then(|it| it.repository())
    {
        sources.admit(&repository)?;
    }
    Ok(())
}

/// For what is to be pinned where it lies. A folder is then the skill itself, and no source.
pub fn ensure_allowed_in_place(source: &str, sources: &AllowedSources) -> Result<()> {
    let origin = origin_of(source)?;
    match origin.kind {
        OriginKind::Folder => Ok(()),
        _ => ensure_allowed(&origin, sources),
    }
}

fn origin_of(source: &str) -> Result<Origin> {
    let path = Path::new(source);
    Ok(match fs::metadata(path) {
        Ok(found) if found.is_dir() => Origin::local(OriginKind::Folder, source),
        Ok(_)
            if path
                .file_name()
                .is_some_and(|name| is_main_file(&name.to_string_lossy())) =>
        {
            Origin::local(
                OriginKind::Folder,
                &path.with_file_name(".").to_string_lossy(),
            )
        }
        Ok(_) if matches!(extension(source).as_str(), "yaml" | "yml") => {
            Origin::local(OriginKind::Spec, source)
        }
        Ok(_) => Origin::local(OriginKind::Archive, source),
        Err(_) if let Some(package) = published::parse(source)? => package,
        Err(error) => address::parse(source)?
            .with_context(|| format!("cannot read {source}: {error}; check the path"))?,
    })
}

/// `label` is how messages name it.
pub fn open_origin(origin: &Origin, label: &str, trust: &Trust) -> Result<Collection> {
    let path = Path::new(&origin.location);
    trust.admit(origin, label)?;
    match origin.kind {
        OriginKind::Folder => Collection::in_folder(path),
        OriginKind::Git => git::fetch(origin, label, None),
        OriginKind::Spec => {
            let spec = Spec::load(path)?;
            let repository = spec.repository()?;
            trust.sources.admit(&repository)?;
            git::fetch(&repository, &origin.location, Some(spec))
        }
        OriginKind::Package => {
            open_published(origin, label).with_context(|| format!("cannot use {label}"))
        }
        OriginKind::Archive => {
            open_archive(origin, label, trust).with_context(|| format!("cannot use {label}"))
        }
    }
}

fn open_archive(origin: &Origin, label: &str, trust: &Trust) -> Result<Collection> {
    let mut files = archive::read(Path::new(&origin.location))?;
    let stem = file_name(&origin.location);
    let mut name = [".tar.gz", ".tgz", ".tar", ".zip", ".skill"]
        .iter()
        .find_map(|ending| stem.strip_suffix(ending))
        .unwrap_or(stem)
        .to_owned();
    while let Some((wrapper, inner)) = archive::unwrap(&files) {
        (name, files) = (wrapper, inner);
    }
    let mut provenance = Provenance {
        origin: Some(origin.clone()),
        ..Provenance::default()
    };
    if container::is_container(&files) {
        (name, files) = container::open(&files, trust, &mut provenance)?;
    } else {
        ensure!(
            !trust.require_signature,
            "signatures_required: it is a plain archive, which has no signature"
        );
        archive::refuse_escaping_links(&files)?;
    }
    Collection::new(
        Box::new(Memory {
            files,
            label: label.into(),
            provenance,
        }),
        label,
        &name,
    )
}

fn open_published(origin: &Origin, label: &str) -> Result<Collection> {
    let (taken, name, files) = published::fetch(origin)?;
    let store = Memory {
        files,
        label: format!("{}@{}", taken.location, taken.revision()),
        provenance: Provenance {
            origin: Some(taken),
            ..Provenance::default()
        },
    };
    Collection::new(Box::new(store), label, &name)
}
