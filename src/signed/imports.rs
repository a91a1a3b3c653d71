//! Other teams' statements: a folder is read where it lies, and a repository's is kept in the cache.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::files::{FOLDER_NAME, MAX_BYTES, SIGNATURE_ENDING, Sort, promise_of};
use crate::model::sha256;
use crate::policy::ReviewPolicy;
use crate::skill::{Origin, without_credentials};
use crate::{host, source, storage};

pub(super) enum Import {
    Folder(PathBuf),
    Git(Box<Origin>),
}

fn sort_of(name: &str) -> Option<Sort> {
    let statement = name.strip_suffix(SIGNATURE_ENDING).unwrap_or(name);
    promise_of(statement).map(|(sort, _)| sort)
}

fn cache() -> Option<PathBuf> {
    Some(host::cache_folder()?.join("reviews"))
}

/// The files of the kept reviews that `policy` does not import. No withdrawal is among them: another project's
/// `run` and hook would take the withdrawn content again.
pub fn kept_reviews(policy: &ReviewPolicy) -> Vec<PathBuf> {
    let folder_of = |written: &String| Import::parse(written, &policy.folder).ok()?.folder().ok();
    let used = Vec::from_iter(policy.import.iter().filter_map(folder_of));
    let is_review = |file: &PathBuf| {
        let name = file.file_name().and_then(|it| it.to_str());
        name.and_then(sort_of) == Some(Sort::Review)
    };
    let folders = cache().into_iter().flat_map(host::paths_in);
    let unused = folders.filter(|it| !used.contains(it));
    unused.flat_map(host::paths_in).filter(is_review).collect()
}

impl Import {
    /// `base` is the policy's folder. There is no `OWNER/REPO` here: a missing folder must not turn into an address.
    pub fn parse(written: &str, base: &Path) -> Result<Self> {
        let location = written.split('#').next().unwrap_or_default();
        let is_remote = location
            .split('/')
            .next()
            .is_some_and(|it| it.contains(':'));
        let address = match is_remote {
            true => written.into(),
            false if written.contains('#') => base.join(written).to_string_lossy().into_owned(),
            false => return Ok(Import::Folder(base.join(written))),
        };
        let origin = source::parse_address(&address)?;
        let mut origin =
            origin.context("it is no repository; write GIT-URL#REF:PATH, or a folder")?;
        origin.path.get_or_insert(FOLDER_NAME.into());
        Ok(Import::Git(Box::new(origin)))
    }

    /// Where its statements are on this machine.
    pub fn folder(&self) -> Result<PathBuf> {
        match self {
            Import::Folder(folder) => Ok(folder.clone()),
            Import::Git(origin) => {
                let cache = cache().context("neither HOME nor XDG_CACHE_HOME is set")?;
                let location = without_credentials(&origin.location);
                let id = sha256([&location, origin.revision(), origin.folder()].join("\0"));
                Ok(cache.join(id))
            }
        }
    }

    /// If it fails, the kept withdrawals stay and the kept reviews go, since they may have been withdrawn meanwhile.
    pub fn refresh(&self) -> Result<()> {
        let Import::Git(origin) = self else {
            return Ok(());
        };
        let folder = self.folder()?;
        let fetch = || {
            let files = source::files_at(origin, &|name| sort_of(name).is_some())?;
            ensure!(
                !files.is_empty(),
                "it has no statement in {}; check the path",
                origin.folder()
            );
            mirror(&files, &folder)
                .with_context(|| format!("cannot write into {}", folder.display()))
        };
        fetch().inspect_err(|_| remove_from(&folder, |name| sort_of(name) == Some(Sort::Review)))
    }
}

fn mirror(files: &BTreeMap<String, Vec<u8>>, folder: &Path) -> std::io::Result<()> {
    let _only_writer = storage::lock_folder(folder)?;
    // In this order a signature is there before its statement.
    for (name, content) in files.iter().rev() {
        // One byte too many is enough to refuse it by.
        let (path, content) = (
            folder.join(name),
            &content[..content.len().min(MAX_BYTES + 1)],
        );
        if !fs::read(&path).is_ok_and(|kept| kept == content) {
            storage::replace(&path, content)?;
        }
    }
    remove_from(folder, |name| !files.contains_key(name));
    Ok(())
}

fn remove_from(folder: &Path, is_stale: impl Fn(&str) -> bool) {
    for entry in host::entries(folder) {
        if is_stale(&entry.file_name().to_string_lossy()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
