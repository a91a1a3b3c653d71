//! Finds what trusted keys have said about a digest. Only `refresh` uses the network.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use super::files::{FOLDER_NAME, SignedFile, Sort, promise_of};
use super::imports::Import;
use super::problem::{Flaw, Problem};
use super::ssh::{Keys, Signer};
use super::statement::{Review, Statement, Withdrawal};
use crate::policy::ReviewPolicy;
use crate::skill::without_credentials;

pub struct Ledger {
    keys: Keys,
    shelves: Vec<Shelf>,
    /// The folders and imports that could not be listed.
    pub unreachable: Vec<Problem>,
}

/// One folder of statements.
struct Shelf {
    folder: PathBuf,
    /// As the policy has it. Absent for the project's own folder.
    import: Option<String>,
    names: BTreeSet<String>,
}

/// A statement whose signature counts.
#[derive(Clone, Debug)]
pub struct Trusted<T> {
    pub statement: T,
    pub signer: Signer,
    /// The file's name.
    pub file: String,
    /// The import that it came from, if any.
    pub import: Option<String>,
}

pub struct Found<T> {
    pub trusted: Vec<Trusted<T>>,
    /// The files that are named for this digest and do not count.
    pub problems: Vec<Problem>,
}

/// The files that say whose word counts in `project`, and what they have said.
pub fn files_of_trust(
    project: &Path,
    policy: &ReviewPolicy,
) -> impl Iterator<Item = PathBuf> + use<> {
    let mut files = Vec::from_iter(policy.key_files());
    files.push(project.join(FOLDER_NAME));
    files.into_iter()
}

fn unreachable(place: &str, error: &anyhow::Error) -> Problem {
    Problem {
        place: without_credentials(place),
        flaw: Flaw::Unreachable(format!("{error:#}")),
    }
}

impl Shelf {
    fn list(folder: PathBuf, import: Option<String>) -> io::Result<Self> {
        let mut names = BTreeSet::new();
        for entry in fs::read_dir(&folder)? {
            names.extend(
                entry?
                    .file_name()
                    .into_string()
                    .ok()
                    .filter(|it| promise_of(it).is_some()),
            );
        }
        Ok(Shelf {
            folder,
            import,
            names,
        })
    }

    fn imported(written: &str, base: &Path) -> Result<Self> {
        let import = Import::parse(written, base)?;
        Shelf::list(import.folder()?, Some(without_credentials(written))).context(match import {
            Import::Folder(_) => "check its path, which is relative to the policy",
            Import::Git(_) => "it has not been fetched; run `skillgate sync`",
        })
    }
}

impl Ledger {
    /// `project` is the lockfile's folder. It lists names, and reads no file.
    pub fn open(project: &Path, policy: &ReviewPolicy) -> Self {
        let mut ledger = Ledger {
            keys: Keys {
                signers: policy.signers.as_ref().map(|it| policy.folder.join(it)),
                revoked: policy
                    .revoked_keys
                    .as_ref()
                    .map(|it| policy.folder.join(it)),
            },
            shelves: Vec::new(),
            unreachable: Vec::new(),
        };
        match Shelf::list(project.join(FOLDER_NAME), None) {
            Ok(shelf) => ledger.shelves.push(shelf),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => ledger.unreachable.push(Problem {
                place: FOLDER_NAME.into(),
                flaw: Flaw::Unchecked(format!("cannot list the folder: {error}")),
            }),
        }
        for written in &policy.import {
            match Shelf::imported(written, &policy.folder) {
                Ok(shelf) => ledger.shelves.push(shelf),
                Err(error) => ledger.unreachable.push(unreachable(written, &error)),
            }
        }
        ledger
    }

    /// Fetches the git imports into the cache, for ledgers that are opened after it. Returns each import that cannot be had.
    pub fn refresh(policy: &ReviewPolicy) -> Vec<Problem> {
        let refresh = |written: &String| {
            let fetched = Import::parse(written, &policy.folder).and_then(|it| it.refresh());
            let listed = fetched.and_then(|()| Shelf::imported(written, &policy.folder));
            listed.err().map(|error| unreachable(written, &error))
        };
        policy.import.iter().filter_map(refresh).collect()
    }

    pub fn has_signers(&self) -> bool {
        self.keys.signers.is_some()
    }

    /// Whether any file is named as one, which spares a caller from working out digests.
    pub fn has_withdrawals(&self) -> bool {
        let mut names = self.shelves.iter().flat_map(|it| &it.names);
        names.any(|it| matches!(promise_of(it), Some((Sort::Withdrawal, _))))
    }

    /// Who has signed this, if their key counts here.
    pub fn signer_of(&self, signed: &SignedFile) -> Result<Signer, Flaw> {
        self.keys.signer_of(&signed.text, &signed.signature)
    }

    /// No review counts without signers, and none of content that is withdrawn.
    pub fn reviews_of(&self, digest: &str) -> Found<Review> {
        let mut found = self.find(Sort::Review, digest, |statement| match statement {
            Statement::Review(review) => Some(review),
            Statement::Withdrawal(_) => None,
        });
        if !found.trusted.is_empty()
            && let Some(withdrawal) = self.withdrawal_of(digest).trusted.first()
        {
            found
                .problems
                .extend(found.trusted.drain(..).map(|review| Problem {
                    place: review.file,
                    flaw: Flaw::Withdrawn(withdrawal.signer.name.clone()),
                }));
        }
        found
    }

    /// Without signers, any intact withdrawal in the project's own folder counts: it can only take trust away.
    pub fn withdrawal_of(&self, digest: &str) -> Found<Withdrawal> {
        self.find(Sort::Withdrawal, digest, |statement| match statement {
            Statement::Withdrawal(withdrawal) => Some(withdrawal),
            Statement::Review(_) => None,
        })
    }

    fn find<T>(&self, sort: Sort, digest: &str, narrow: fn(Statement) -> Option<T>) -> Found<T> {
        let (mut trusted, mut problems) = (Vec::<Trusted<T>>::new(), Vec::new());
        let digest = digest.to_ascii_lowercase();
        for shelf in &self.shelves {
            let needs_signers = sort == Sort::Review || shelf.import.is_some();
            let examine = |name: &String| {
                if needs_signers && !self.has_signers() {
                    return Err(Flaw::NoSigners);
                }
                let signed = SignedFile::read(&shelf.folder, name)?;
                let statement = Statement::parse(&signed.text)
                    .map_err(|error| Flaw::Damaged(format!("{error:#}")))?;
                let signer = match self.signer_of(&signed) {
                    // Or withdrawn content would come back on the day that a key runs out.
                    Err(Flaw::Expired(key)) if sort == Sort::Withdrawal => Signer {
                        name: key.clone(),
                        key,
                    },
                    other => other?,
                };
                let promised = Some(statement)
                    .filter(|it| it.digest() == digest)
                    .and_then(narrow);
                Ok(Trusted {
                    statement: promised.ok_or(Flaw::Replayed)?,
                    signer,
                    file: name.clone(),
                    import: shelf.import.clone(),
                })
            };
            for name in shelf
                .names
                .iter()
                .filter(|it| promise_of(it) == Some((sort, &digest)))
            {
                match examine(name) {
                    Ok(copy)
                        if trusted
                            .iter()
                            .any(|it| it.file == copy.file && it.signer == copy.signer) => {}
                    Ok(statement) => trusted.push(statement),
                    Err(flaw) => problems.push(Problem {
                        place: format!("{}/{name}", shelf.import.as_deref().unwrap_or(FOLDER_NAME)),
                        flaw,
                    }),
                }
            }
        }
        Found { trusted, problems }
    }
}
