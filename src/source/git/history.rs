//! The commits that lead from one version of a skill to the next.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};

use super::forge::Forge;
use super::program::{is_shallow, run_offline};
use super::refs::is_object_id;
use super::remote::Remote;
use crate::model::text::excerpt;
use crate::model::upstream::{Commit, Extent, Upstream};
use crate::skill::{History, Origin};

const MAX_COMMITS: usize = 50;
const MAX_SUBJECT_CHARACTERS: usize = 200;
const MAX_AUTHOR_CHARACTERS: usize = 80;
/// How many more generations each further fetch asks for.
const DEEPENINGS: [u32; 2] = [64, 1_024];

/// A repository's history up to one commit, which all of its skills share.
pub struct Log {
    store: Store,
    tip: String,
}

enum Store {
    /// A checkout of this machine, which is read where it lies.
    Local(PathBuf),
    Remote {
        remote: Arc<Remote>,
        /// Those that are left. `None` once one has failed, so that no other skill waits for the same.
        deepenings: Mutex<Option<&'static [u32]>>,
    },
}

/// A commit, and the time in seconds at which it says that it was made.
pub struct Dated {
    pub commit: String,
    pub date: i64,
}

impl Log {
    pub fn local(repository: &Path, tip: &str) -> Arc<Log> {
        Arc::new(Log {
            store: Store::Local(repository.into()),
            tip: tip.into(),
        })
    }

    /// The clone may hold no more than `tip`. The rest is fetched when it is asked for.
    pub fn remote(remote: Arc<Remote>, tip: &str) -> Arc<Log> {
        let deepenings = Mutex::new(Some(&DEEPENINGS[..]));
        Arc::new(Log {
            store: Store::Remote { remote, deepenings },
            tip: tip.into(),
        })
    }

    /// What the branch itself has been at since `old`, the oldest first.
    pub fn states_since(&self, old: Option<&str>) -> Result<Vec<Dated>> {
        self.reach_back(old)?;
        let not_old = old.map(|old| format!("^{old}"));
        let mut arguments = vec![
            "rev-list",
            "--ignore-missing",
            "--first-parent",
            "--reverse",
        ];
        arguments.extend(["--timestamp", &self.tip]);
        arguments.extend(not_old.as_deref().into_iter().chain(["--"]));
        let mut states = Vec::new();
        for (date, commit) in self
            .read(&arguments)?
            .lines()
            .filter_map(|it| it.split_once(' '))
        {
            let (commit, date) = (commit.into(), date.parse().unwrap_or(i64::MAX));
            states.push(Dated { commit, date });
        }
        Ok(states)
    }

    pub fn of_folder(self: &Arc<Self>, folder: &str) -> Arc<dyn History> {
        Arc::new(FolderLog {
            log: self.clone(),
            folder: folder.into(),
        })
    }

    fn repository(&self) -> Result<&Path> {
        match &self.store {
            Store::Local(repository) => Ok(repository),
            Store::Remote { remote, .. } => remote.folder(),
        }
    }

    fn read(&self, arguments: &[&str]) -> Result<String> {
        run_offline(self.repository()?, arguments)
    }

    fn forge(&self) -> Option<Forge> {
        match &self.store {
            Store::Remote { remote, .. } => Forge::of(&remote.address),
            Store::Local(_) => Forge::of(&self.read(&["config", "remote.origin.url"]).ok()?),
        }
    }

    /// How much of the way from `old` is at hand.
    fn extent(&self, old: &str) -> Extent {
        let is_ancestor = self.read(&["merge-base", "--is-ancestor", old, &self.tip]);
        if is_ancestor.is_err() {
            return Extent::Disconnected;
        }
        // Where a shallow history is cut off, a commit seems to have no parent.
        let range = format!("{old}..{}", self.tip);
        let cuts = self.read(&["rev-list", "--max-parents=0", &range, "--"]);
        match cuts {
            Ok(cuts) if cuts.is_empty() || !self.repository().is_ok_and(is_shallow) => {
                Extent::Whole
            }
            _ => Extent::Newest,
        }
    }

    /// Fetches, without the content of files, until the way from `old` is whole or the bound is reached.
    fn reach_back(&self, old: Option<&str>) -> Result<Extent> {
        let at_hand = || old.map_or(Extent::Disconnected, |old| self.extent(old));
        let Store::Remote { remote, deepenings } = &self.store else {
            return Ok(at_hand());
        };
        let mut left = deepenings.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let extent = at_hand();
            if extent == Extent::Whole {
                return Ok(extent);
            }
            let [generations, rest @ ..] = left.context("an earlier fetch failed")? else {
                return Ok(extent);
            };
            let fetched = remote.deepen(&self.tip, *generations);
            *left = fetched.is_ok().then_some(rest);
            fetched?;
        }
    }

    /// One more than is shown, if there are as many.
    fn commits(&self, old: &str, folders: &[&str], forge: Option<&Forge>) -> Result<Vec<Commit>> {
        let (limit, not_old) = (format!("-{}", MAX_COMMITS + 1), format!("^{old}"));
        let mut arguments = vec![
            "--literal-pathspecs",
            "rev-list",
            "--ignore-missing",
            "--min-parents=1",
            "--date-order",
            "--encoding=UTF-8",
            "--format=%H%x00%aI%x00%an%x00%s",
            &limit,
            &self.tip,
            &not_old,
            "--",
        ];
        if !folders.contains(&"") {
            arguments.extend(folders);
        }
        let mut commits = Vec::new();
        for line in self.read(&arguments)?.lines() {
            if let [id, date, author, subject] = line.splitn(4, '\0').collect::<Vec<_>>()[..] {
                commits.push(Commit {
                    id: id.into(),
                    subject: excerpt(subject, MAX_SUBJECT_CHARACTERS),
                    author: excerpt(author, MAX_AUTHOR_CHARACTERS),
                    date: date.into(),
                    url: forge.map(|forge| forge.commit(id)),
                });
            }
        }
        Ok(commits)
    }
}

struct FolderLog {
    log: Arc<Log>,
    folder: String,
}

impl FolderLog {
    fn list(
        &self,
        old: &str,
        former_folder: Option<&str>,
        forge: Option<&Forge>,
    ) -> Result<(Vec<Commit>, Extent)> {
        let mut extent = self.log.reach_back(Some(old))?;
        let folders = [&self.folder, former_folder.unwrap_or(&self.folder)];
        let mut commits = self.log.commits(old, &folders, forge)?;
        if commits.len() > MAX_COMMITS && extent == Extent::Whole {
            extent = Extent::Newest;
        }
        commits.truncate(MAX_COMMITS);
        Ok((commits, extent))
    }
}

impl History for FolderLog {
    fn commits(&self, after: Option<&str>) -> Vec<String> {
        let after = after.filter(|it| is_object_id(it));
        let (limit, not_old) = (format!("-{MAX_COMMITS}"), after.map(|it| format!("^{it}")));
        let mut arguments = vec![
            "--literal-pathspecs",
            "rev-list",
            "--ignore-missing",
            &limit,
        ];
        arguments.push(&self.log.tip);
        arguments.extend(not_old.as_deref().into_iter().chain(["--"]));
        arguments.extend(Some(self.folder.as_str()).filter(|it| !it.is_empty()));
        let listed = self
            .log
            .reach_back(after)
            .and_then(|_| self.log.read(&arguments));
        listed.unwrap_or_default().lines().map(Into::into).collect()
    }

    fn since(&self, old: Option<&Origin>) -> Option<Upstream> {
        let tip = &self.log.tip;
        let commit = old.and_then(|origin| origin.commit.as_deref());
        // It may come from a lockfile, which other people write.
        let Some(commit) = commit.filter(|commit| is_object_id(commit)) else {
            return Some(Upstream {
                url: Some(self.log.forge()?.folder(tip, &self.folder)),
                commits: Vec::new(),
                extent: Extent::First,
            });
        };
        if commit == tip {
            return None;
        }
        let forge = self.log.forge();
        let former_folder = old.and_then(|origin| origin.path.as_deref());
        let (commits, extent) = self
            .list(commit, former_folder, forge.as_ref())
            .inspect_err(|error| tracing::debug!("cannot read the history: {error:#}"))
            .unwrap_or((Vec::new(), Extent::Unavailable));
        Some(Upstream {
            url: forge.map(|forge| forge.comparison(commit, tip)),
            commits,
            extent,
        })
    }
}
