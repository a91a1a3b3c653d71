//! Works out which commit a change is to be compared with, and fetches what a shallow clone lacks of it.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use skillgate_catalogue::formats::{CiSystem, FORMATS};

use super::program::{commit_of, is_shallow, run};
use crate::input;
use crate::model::matching::name_matches;

const REMOTE: &str = "origin";
/// How many more commits a shallow clone is given at each try.
const DEEPENINGS: [u32; 3] = [50, 500, 50_000];

/// What the change is to be merged into.
pub struct Target {
    pub commit: String,
    /// How it was named.
    pub label: String,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// `named`, or else what the CI system says, or else the first parent of a merge commit.
pub fn target(top: &Path, named: Option<&str>) -> Result<Target> {
    let found = |commit, label: &str| Target {
        commit,
        label: label.into(),
    };
    if let Some(named) = named {
        return Ok(found(resolve(top, named)?, named));
    }
    let head = commit_of(top, "HEAD").context("this checkout has no commit; make one")?;
    let first_parent = first_parent_of_merge(top)?;
    for system in &FORMATS.ci {
        // A change may itself end in a merge, whose first parent is its own work. Only the system's merge counts.
        if let Some(parent) = first_parent.as_ref().filter(|_| has_merged(system, &head)) {
            return Ok(found(resolve(top, parent)?, "HEAD^1"));
        }
        if let Some(branch) = variable(&system.target) {
            let branch = branch.trim_start_matches("refs/heads/");
            return Ok(found(newest_of(top, branch)?, branch));
        }
        if let Some(commit) = commit_before(system) {
            return Ok(found(resolve(top, &commit)?, &commit));
        }
    }
    let parent = first_parent.context(
        "nothing names the base: HEAD is no merge commit, and no CI system's variable is set; give --base REF",
    )?;
    Ok(found(resolve(top, &parent)?, "HEAD^1"))
}

fn has_merged(system: &CiSystem, head: &str) -> bool {
    let says_so = |(name, patterns): &(String, Vec<String>)| {
        let value = variable(name).unwrap_or_default();
        patterns.iter().any(|it| name_matches(it, &value))
    };
    let built = system.commit.as_deref().and_then(variable);
    system.merge.as_ref().is_some_and(says_so) && built.as_deref() == Some(head)
}

/// A new branch has none, which the systems write as zeros.
fn commit_before(system: &CiSystem) -> Option<String> {
    let in_event = || {
        let event = input::read_json(variable(system.event.as_ref()?)?.as_ref())?;
        let mut keys = system.event_keys.iter();
        keys.find_map(|key| event.pointer(key)?.as_str().map(String::from))
    };
    let commit = system.before.as_deref().and_then(variable);
    commit
        .or_else(in_event)
        .filter(|id| id.bytes().any(|digit| digit != b'0'))
}

/// Read from the commit itself, since a shallow clone hides its parents.
fn first_parent_of_merge(top: &Path) -> Result<Option<String>> {
    let commit = run(top, &["cat-file", "commit", "HEAD"])?;
    let headers = commit.lines().take_while(|line| !line.is_empty());
    let parents = Vec::from_iter(headers.filter_map(|line| line.strip_prefix("parent ")));
    Ok((parents.len() > 1).then(|| parents[0].into()))
}

fn fetch(top: &Path, reference: &str) -> Result<String> {
    let mut words = vec!["fetch", "--quiet", "--no-tags"];
    // A depth would make a whole clone shallow.
    words.extend(is_shallow(top).then_some("--depth=1"));
    words.extend(["--", REMOTE, reference]);
    run(top, &words)?;
    commit_of(top, "FETCH_HEAD")
}

/// Gives a shallow clone more of the history of `commits`. Returns whether it could.
pub fn deepen(top: &Path, commits: &[&str], by: u32) -> bool {
    let by = format!("--deepen={by}");
    let start = ["fetch", "--quiet", "--no-tags", &by, "--", REMOTE];
    is_shallow(top) && run(top, &[&start, commits].concat()).is_ok()
}

fn resolve(top: &Path, reference: &str) -> Result<String> {
    let here = || commit_of(top, reference);
    let fetched = |_| {
        if reference.contains(['~', '^']) {
            deepen(top, &[&commit_of(top, "HEAD")?], DEEPENINGS[0]);
            return here();
        }
        anyhow::ensure!(!reference.contains(':'), "that is no name of a commit");
        fetch(top, reference.strip_prefix("origin/").unwrap_or(reference))
    };
    here().or_else(fetched).with_context(|| missing(reference))
}

/// A runner may keep a clone between jobs, so its own copy of the branch comes second.
fn newest_of(top: &Path, branch: &str) -> Result<String> {
    let kept = |error| commit_of(top, &format!("refs/remotes/{REMOTE}/{branch}")).or(Err(error));
    let newest = fetch(top, &format!("refs/heads/{branch}")).or_else(kept);
    newest.with_context(|| missing(branch))
}

fn missing(reference: &str) -> String {
    format!(
        "the base {reference} is not in this clone, and could not be fetched from {REMOTE}; \
         correct --base, or clone with more history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
    )
}

/// The last commit that HEAD shares with `target`. `None` if the clone cannot be made to show one.
pub fn fork_point(top: &Path, target: &str) -> Result<Option<String>> {
    if first_parent_of_merge(top)?.as_deref() == Some(target) {
        return Ok(Some(target.into()));
    }
    let head = commit_of(top, "HEAD")?;
    let shared = || run(top, &["merge-base", target, &head]).ok();
    for by in DEEPENINGS {
        if shared().is_some() || !deepen(top, &[target, &head], by) {
            break;
        }
    }
    Ok(shared())
}
