//! How statements lie in a folder: `KIND-DIGEST-ID.json`, each with a `.sig` beside it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::problem::Flaw;
use super::ssh;
use super::statement::{Statement, is_digest};
use crate::model::encoding::decode;
use crate::model::short_hash;
use crate::storage;

/// It lies beside the lockfile.
pub const FOLDER_NAME: &str = "skills.reviews";
pub(super) const MAX_BYTES: usize = 1 << 20;
pub(super) const SIGNATURE_ENDING: &str = ".sig";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Review,
    Withdrawal,
}

impl Sort {
    pub fn of(statement: &Statement) -> Sort {
        match statement {
            Statement::Review(_) => Sort::Review,
            Statement::Withdrawal(_) => Sort::Withdrawal,
        }
    }

    fn word(self) -> &'static str {
        ["review", "withdrawal"][self as usize]
    }
}

/// What a file's name says it is, and of which digest.
pub(super) fn promise_of(name: &str) -> Option<(Sort, &str)> {
    let mut parts = name.strip_suffix(".json")?.splitn(3, '-');
    let (word, digest) = (parts.next()?, parts.next()?);
    let sort = [Sort::Review, Sort::Withdrawal]
        .into_iter()
        .find(|it| it.word() == word)?;
    (is_digest(digest) && !name.contains('/')).then_some((sort, digest))
}

/// A statement and its signature, which have not been written yet.
pub struct SignedFile {
    pub name: String,
    pub(super) text: String,
    pub(super) signature: String,
}

impl Statement {
    /// `key` is a private key, or a public one whose private half is in ssh-agent.
    pub fn sign(&self, key: &Path) -> Result<SignedFile> {
        let text = self.to_json()?;
        ensure!(
            text.len() <= MAX_BYTES,
            "the statement would be larger than {} MiB, and nobody could read it; nothing was changed",
            MAX_BYTES >> 20
        );
        let signature = ssh::sign(&text, key)?;
        // The signature holds the key, so two people never write one name.
        let (sort, id) = (Sort::of(self).word(), short_hash(&signature));
        Ok(SignedFile {
            name: format!("{sort}-{}-{id}.json", self.digest()),
            text,
            signature,
        })
    }
}

impl SignedFile {
    /// Each name with its content. The signature is first, so that no reader finds a statement without one.
    fn files(&self) -> [(String, &str); 2] {
        [
            (format!("{}{SIGNATURE_ENDING}", self.name), &self.signature),
            (self.name.clone(), &self.text),
        ]
    }

    /// Writes it and then does `change`. If that fails, the folder is left as it was.
    pub fn write_with<T>(&self, folder: &Path, change: impl FnOnce() -> Result<T>) -> Result<T> {
        ensure!(
            !folder.is_symlink(),
            "{} is a link, which could lead out of the project; make it a folder. Nothing was changed",
            folder.display()
        );
        let (had_folder, mut made) = (folder.exists(), Vec::new());
        let mut write = || -> std::io::Result<()> {
            let _only_writer = storage::lock_folder(folder)?;
            for (name, content) in self.files() {
                let path = folder.join(name);
                made.extend((!path.exists()).then(|| path.clone()));
                storage::replace(&path, content.as_bytes())?;
            }
            Ok(())
        };
        let written = write().with_context(|| {
            format!(
                "cannot write into {}; nothing was changed",
                folder.display()
            )
        });
        written.and_then(|()| change()).inspect_err(|_| {
            made.iter()
                .rev()
                .for_each(|path| drop(fs::remove_file(path)));
            if !had_folder {
                let _ = fs::remove_dir(folder);
            }
        })
    }

    pub(super) fn read(folder: &Path, name: &str) -> Result<Self, Flaw> {
        Ok(SignedFile {
            name: name.into(),
            text: read_as_written(&folder.join(name), "the statement")?,
            signature: read_as_written(
                &folder.join(format!("{name}{SIGNATURE_ENDING}")),
                "its .sig file",
            )?,
        })
    }
}

/// Without the BOM and the CRLF that a checkout or an editor may have added. It is these bytes that are verified and parsed.
fn read_as_written(path: &Path, what: &str) -> Result<String, Flaw> {
    let damaged = |cause: &str| Flaw::Damaged(format!("{what} {cause}"));
    // Opening a pipe would wait for ever.
    match path.symlink_metadata() {
        Ok(data) if data.is_file() => {}
        Ok(_) => return Err(damaged("is no plain file")),
        Err(_) => return Err(damaged("is missing")),
    }
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut content))
        .map_err(|error| Flaw::Unchecked(format!("cannot read {what}: {error}")))?;
    if content.len() > MAX_BYTES {
        return Err(Flaw::Oversized);
    }
    let text = decode(&content).ok_or_else(|| damaged("is not text"))?;
    Ok(text.into())
}
