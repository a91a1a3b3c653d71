//! `update --branches`: commits each update on a branch of its own, on top of HEAD.

mod message;
mod proposal;

use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use skillgate_runner::Tree;

pub use self::proposal::Proposal;
use crate::cli::pins::change::{PinChange, Place};
use crate::cli::signing;
use crate::lock::file::LockPath;
use crate::lock::{self, Pin};
use crate::model::sha256;
use crate::skill::{Skill, folder};
use crate::source::{Branch, Commit, OwnRepository};
use crate::storage::temporary::TemporaryFolder;

pub const PREFIX: &str = "skillgate/";

pub struct Branches<'a> {
    lock: &'a LockPath,
    repository: OwnRepository,
    base: String,
    /// The lockfile's folder from the top of the repository, with a final slash unless it is empty.
    home: String,
    lock_name: String,
    /// The lockfile as `base` has it.
    committed: Vec<u8>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum State {
    Created,
    Renewed,
    Unchanged,
    /// It is a person's now, or is checked out.
    Kept,
    Removed,
}

/// What became of a pin's branch.
#[derive(Serialize)]
pub struct Outcome {
    name: String,
    state: State,
    commit: Option<String>,
    previous: Option<String>,
    #[serde(flatten)]
    request: Option<PullRequest>,
}

#[derive(Serialize)]
struct PullRequest {
    id: String,
    title: String,
    description: String,
}

impl Outcome {
    fn of(name: String, state: State, before: Option<&Branch>, commit: Option<String>) -> Self {
        Outcome {
            name,
            state,
            commit,
            previous: before.map(|it| it.id.clone()),
            request: None,
        }
    }

    fn kept(name: String, branch: &Branch) -> Self {
        Outcome::of(name, State::Kept, Some(branch), Some(branch.id.clone()))
    }

    pub fn describe(&self) -> String {
        let what = match self.state {
            State::Created => "is new",
            State::Renewed => "was renewed",
            State::Unchanged => "has this update already",
            State::Kept => {
                "is checked out or has a person's work, and was left as it is; merge or delete it"
            }
            State::Removed => "had nothing left to offer, and was removed",
        };
        format!("The branch {} {what}", self.name)
    }
}

/// Git takes letters of any script, and refuses only some uses of a dot.
fn branch_for(pin: &str) -> String {
    let name = lock::name_for(pin);
    if name.contains("..") || name.ends_with('.') || name.ends_with(".lock") {
        return format!("{PREFIX}{}-{:.8}", name.replace('.', "-"), sha256(pin));
    }
    format!("{PREFIX}{name}")
}

impl<'a> Branches<'a> {
    pub fn open(lock: &'a LockPath) -> Result<Self> {
        let uncommitted = || {
            format!(
                "--branches needs {} in a git repository; commit it first",
                lock.file.display()
            )
        };
        let repository = OwnRepository::around(lock.folder()).with_context(uncommitted)?;
        let base = repository.head().with_context(uncommitted)?;
        let current = repository.current_branch()?;
        ensure!(
            !current.starts_with(PREFIX),
            "{current} is itself an update's branch; switch to the branch that updates are merged into"
        );
        let path = repository.path_of(&lock.file).with_context(uncommitted)?;
        let files = repository.files(&base, &path)?;
        let committed = files.get("").and_then(|it| it.content());
        let (home, lock_name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        Ok(Branches {
            committed: committed.with_context(uncommitted)?.to_vec(),
            home: home.into(),
            lock_name: lock_name.into(),
            lock,
            repository,
            base,
        })
    }

    /// Makes or renews the branch of `proposal`, which offers other files for `place`.
    pub fn propose(&self, proposal: &Proposal, place: Option<&Place>) -> Result<Outcome> {
        let name = branch_for(proposal.name);
        let scratch = TemporaryFolder::new()?;
        let staged = self.stage_lockfile(&scratch, proposal.name, proposal.before)?;
        let existing = self.repository.branch(&name)?;
        if let Some(branch) = existing.as_ref().filter(|it| !self.may_replace(it)) {
            return Ok(Outcome::kept(name, branch));
        }
        let here = self.repository.path_of(&env::current_dir()?);
        let (id, here) = (proposal.id(), here.unwrap_or_default());
        let is_as_proposed = |branch: &&Branch| {
            branch.tip.parents == self.base
                && message::proposal_of(&branch.tip) == Some(&id)
                && !proposal.is_answered
        };
        let (state, commit) = match existing.as_ref().filter(is_as_proposed) {
            Some(branch) => (State::Unchanged, branch.id.clone()),
            None => {
                let mut commit = Commit {
                    tree: self.tree_of(proposal, place, &staged)?,
                    parents: self.base.clone(),
                    message: proposal.message(&name, &here)?,
                };
                if !proposal.is_answered {
                    message::mark(&mut commit, &id);
                }
                let made = self.repository.store(&commit)?;
                let from = existing.as_ref().map(|it| it.id.as_str());
                self.repository.move_branch(&name, from, Some(&made))?;
                (from.map_or(State::Created, |_| State::Renewed), made)
            }
        };
        Ok(Outcome {
            request: Some(PullRequest {
                id,
                title: proposal.title(),
                description: proposal.description(&name, &here)?,
            }),
            ..Outcome::of(name, state, existing.as_ref(), Some(commit))
        })
    }

    /// Removes the branch of a pin that has no update. `None` if there is no such branch.
    pub fn withdraw(&self, name: &str, pin: &Pin) -> Result<Option<Outcome>> {
        let branch_name = branch_for(name);
        let Some(branch) = self.repository.branch(&branch_name)? else {
            return Ok(None);
        };
        self.stage_lockfile(&TemporaryFolder::new()?, name, pin)?;
        if !self.may_replace(&branch) {
            return Ok(Some(Outcome::kept(branch_name, &branch)));
        }
        self.repository
            .move_branch(&branch_name, Some(&branch.id), None)?;
        let outcome = Outcome::of(branch_name, State::Removed, Some(&branch), None);
        Ok(Some(outcome))
    }

    fn may_replace(&self, branch: &Branch) -> bool {
        let is_ours = message::proposal_of(&branch.tip).is_some();
        !branch.is_checked_out && (is_ours || self.repository.has_merged(&self.base, &branch.id))
    }

    /// A copy of the committed lockfile. What is written beside it goes into the commit.
    fn stage_lockfile(&self, scratch: &TemporaryFolder, name: &str, pin: &Pin) -> Result<LockPath> {
        let staged = LockPath {
            file: scratch.path().join("project").join(&self.lock_name),
            scope: self.lock.scope,
        };
        fs::create_dir(staged.folder())?;
        fs::write(&staged.file, &self.committed)?;
        let lockfile = staged.read().context("cannot read HEAD's lockfile")?;
        ensure!(
            lockfile.skills.get(name) == Some(pin),
            "its pin has changes that are not committed; commit or undo them"
        );
        Ok(staged)
    }

    fn tree_of(
        &self,
        proposal: &Proposal,
        place: Option<&Place>,
        staged: &LockPath,
    ) -> Result<String> {
        if let Some(after) = &proposal.after {
            let change = PinChange {
                name: proposal.name,
                before: proposal.before,
                after: after.clone(),
                content: proposal.content,
            };
            signing::along_with(proposal.signed.as_ref(), staged, || {
                change.write(staged, None)
            })?;
        }
        let tracked = self.tracked_folder(place)?;
        if proposal.after.is_none() && tracked.is_none() {
            // With no files to differ from the pin, the commit would be empty and the gate would pass it.
            let mut guard = staged.lock()?;
            if let Some(pin) = guard.lockfile.skills.get_mut(proposal.name) {
                pin.offered = Some(proposal.content.digest.clone());
            }
            guard.save()?;
        }
        let beneath = |start: &str, files: Tree| {
            let named = files.into_iter();
            Tree::from_iter(named.map(|(path, node)| (format!("{start}{path}"), node)))
        };
        let mut files = beneath(&self.home, folder::read(staged.folder())?);
        let Some(folder) = tracked else {
            return self.repository.tree_with(&self.base, None, &files);
        };
        let content = proposal.content;
        files.extend(beneath(&format!("{folder}/"), content.files.clone()));
        let tree = self
            .repository
            .tree_with(&self.base, Some(&folder), &files)?;
        let stored = Skill::new(proposal.name, "", self.repository.files(&tree, &folder)?);
        ensure!(
            stored.files == content.files,
            "git refuses the name of one of its files; update it without --branches"
        );
        Ok(tree)
    }

    /// `None` where a project commits only the lockfile, and leaves the files to `sync`.
    fn tracked_folder(&self, place: Option<&Place>) -> Result<Option<String>> {
        let real = place.map(|it| it.writable(self.lock)).transpose()?;
        let Some(folder) = real.and_then(|it| self.repository.path_of(&it)) else {
            return Ok(None);
        };
        let is_tracked = self.repository.tracks(&self.base, &folder)?;
        Ok(is_tracked.then_some(folder))
    }
}
