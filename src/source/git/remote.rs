//! Fetches no more of a repository than is asked for: commits without their past, and files one by one where the
//! server allows that.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::cached::cached;
use super::program::{commit_of, git, output_given, run, run_offline, run_unattended};
use super::refs::{Refs, is_hexadecimal, is_object_id};
use crate::skill::{Origin, without_credentials};
use crate::source::address;
use crate::storage::temporary::TemporaryFolder;

const WITHOUT_FILES: &str = "--filter=blob:none";
/// What git takes for no limit. Unlike `--unshallow`, it is no error in a clone that is whole.
const ANY_DEPTH: &str = "--depth=2147483647";
/// A repository of this machine is served by a git that gets none of our settings.
const LOCAL_SERVER: &str =
    "--upload-pack=git -c uploadpack.allowFilter=true -c core.bigFileThreshold=16m upload-pack";
const DEEPENING_TIME: Duration = Duration::from_secs(20);

pub struct Remote {
    /// With the credentials that the user gave.
    pub address: String,
    pub refs: Refs,
    is_local: bool,
    /// Made when something is first fetched.
    clone: OnceLock<TemporaryFolder>,
    holdings: Mutex<Holdings>,
}

#[derive(Default)]
struct Holdings {
    objects: BTreeSet<String>,
    /// A fetch may bring more than it was asked for.
    may_be_more: bool,
    /// The commits that were asked for.
    commits: Vec<String>,
    has_all_history: bool,
}

impl Remote {
    /// Asks for its branches and tags, and fetches nothing yet.
    pub fn open(origin: &Origin) -> Result<Self> {
        address::check(origin)?;
        let local = origin.local_path();
        let local = local.and_then(|path| Path::new(&path).canonicalize().ok());
        let address = match &local {
            Some(path) => address::file_url(path),
            None => origin.location.clone(),
        };
        // Asked from the root, so that no repository around the working folder has a say.
        let listing = run(Path::new("/"), &["ls-remote", "--", &address])
            .with_context(|| failure(&origin.location))?;
        Ok(Remote {
            address,
            refs: Refs::parse(&listing),
            is_local: local.is_some(),
            clone: OnceLock::new(),
            holdings: Mutex::default(),
        })
    }

    /// The clone. It is not bare, which `safe.bareRepository` could forbid, but nothing is ever checked out in it.
    pub fn folder(&self) -> Result<&Path> {
        let create = || {
            let folder = TemporaryFolder::new()?;
            let format = format!("--object-format={}", self.refs.object_format());
            run(folder.path(), &["init", "--quiet", "--template=", &format])?;
            Ok(folder)
        };
        cached(&self.clone, create).map(TemporaryFolder::path)
    }

    /// The commit that a branch, a tag, an id or something like `main~3` stands for.
    pub fn resolve(&self, reference: &str) -> Result<String> {
        if let Some(commit) = self.refs.commit_of(reference) {
            return Ok(commit.into());
        }
        if is_object_id(reference) {
            return Ok(reference.to_ascii_lowercase());
        }
        let unknown = || {
            format!(
                "{} has no branch, tag or commit {reference}; check the revision",
                without_credentials(&self.address)
            )
        };
        let (start, steps) =
            reference.split_at(reference.find(['~', '^']).unwrap_or(reference.len()));
        let start = self.refs.commit_of(start).unwrap_or(start);
        ensure!(is_hexadecimal(start), unknown());
        self.fetch_history(&mut self.holdings())?;
        commit_of(self.folder()?, &format!("{start}{steps}")).with_context(unknown)
    }

    /// Fetches these commits or tags in one go, with their trees.
    pub fn fetch_commits(&self, ids: &[&str]) -> Result<()> {
        let mut holdings = self.holdings();
        let missing = self.missing(&mut holdings, ids)?;
        self.fetch(&mut holdings, &[WITHOUT_FILES, "--depth=1"], &missing)?;
        holdings.objects.extend(missing.iter().cloned());
        holdings.commits.extend(missing);
        Ok(())
    }

    /// Some servers give only what they advertise, so the history is searched for a commit that is refused.
    pub fn require_commit(&self, commit: &str) -> Result<()> {
        if self.fetch_commits(&[commit]).is_ok() {
            return Ok(());
        }
        let mut holdings = self.holdings();
        self.fetch_history(&mut holdings)?;
        ensure!(
            self.missing(&mut holdings, &[commit])?.is_empty(),
            "{} has no commit {commit}; its history may have been rewritten, so name another revision",
            without_credentials(&self.address)
        );
        Ok(())
    }

    /// Fetches in one go those of these files' contents that are not at hand.
    pub fn fetch_blobs(&self, ids: &[&str]) -> Result<()> {
        let mut holdings = self.holdings();
        let missing = self.missing(&mut holdings, ids)?;
        if self
            .fetch(&mut holdings, &[WITHOUT_FILES], &missing)
            .is_ok()
        {
            holdings.objects.extend(missing);
            return Ok(());
        }
        // A server may leave files out and yet refuse to give one by its id.
        let (depth, wanted) = match holdings.has_all_history {
            true => (ANY_DEPTH, self.everything()),
            false => ("--depth=1", holdings.commits.clone()),
        };
        self.fetch(&mut holdings, &["--refetch", "--no-filter", depth], &wanted)
    }

    /// Fetches more of the past of `tip`. It is worth neither a question nor a long wait.
    pub fn deepen(&self, tip: &str, generations: u32) -> Result<()> {
        let mut holdings = self.holdings();
        if holdings.has_all_history {
            return Ok(());
        }
        holdings.may_be_more = true;
        let deepen = format!("--deepen={generations}");
        let mut arguments = self.fetch_arguments(&[WITHOUT_FILES, &deepen]);
        arguments.push(tip);
        run_unattended(self.folder()?, &arguments, DEEPENING_TIME)
    }

    fn fetch_history(&self, holdings: &mut Holdings) -> Result<()> {
        if !holdings.has_all_history {
            self.fetch(holdings, &[WITHOUT_FILES, ANY_DEPTH], &self.everything())?;
            holdings.has_all_history = true;
        }
        Ok(())
    }

    fn everything(&self) -> Vec<String> {
        let kinds = ["heads", "tags"].map(|kind| format!("+refs/{kind}/*:refs/fetched/{kind}/*"));
        let head = self.refs.commit_of("HEAD").map(String::from);
        kinds.into_iter().chain(head).collect()
    }

    fn holdings(&self) -> MutexGuard<'_, Holdings> {
        self.holdings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn missing(&self, holdings: &mut Holdings, ids: &[&str]) -> Result<Vec<String>> {
        let mut missing: BTreeSet<&str> = ids.iter().copied().collect();
        missing.retain(|id| !holdings.objects.contains(*id));
        if !missing.is_empty() && holdings.may_be_more {
            let all = [
                "cat-file",
                "--batch-all-objects",
                "--batch-check=%(objectname)",
            ];
            let listing = run_offline(self.folder()?, &all)?;
            holdings.objects = listing.lines().map(Into::into).collect();
            holdings.may_be_more = false;
            missing.retain(|id| !holdings.objects.contains(*id));
        }
        Ok(missing.into_iter().map(Into::into).collect())
    }

    fn fetch(&self, holdings: &mut Holdings, options: &[&str], wanted: &[String]) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        holdings.may_be_more = true;
        let arguments = self.fetch_arguments(&[options, &["--stdin"]].concat());
        let input = wanted.join("\n") + "\n";
        output_given(git(self.folder()?).args(arguments), &input)
            .map(drop)
            .with_context(|| failure(&self.address))
    }

    fn fetch_arguments<'a>(&'a self, options: &[&'a str]) -> Vec<&'a str> {
        let mut arguments = vec![
            // To name the commits at hand would tell the server that their files are, too.
            "-c",
            "fetch.negotiationAlgorithm=noop",
            "-c",
            "core.fsync=none",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--no-write-fetch-head",
        ];
        if self.is_local {
            arguments.push(LOCAL_SERVER);
        }
        arguments.extend(options);
        arguments.extend(["--", &self.address]);
        arguments
    }
}

fn failure(location: &str) -> String {
    format!(
        "cannot fetch {}; check the address, the revision and your git credentials",
        without_credentials(location)
    )
}
