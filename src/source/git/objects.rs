//! Reads listings and objects out of a repository on this machine.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use skillgate_runner::Node;

use super::program::{offline, run, run_offline};
use crate::skill::limits::{Budget, read_counted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub mode: Mode,
    pub id: String,
}

/// Every file, by its path.
pub type Listing = BTreeMap<String, Entry>;

impl Entry {
    fn new(mode: &str, id: &str) -> Self {
        let mode = match mode {
            "100755" => Mode::Executable,
            "120000" => Mode::Link,
            "160000" => Mode::Submodule,
            _ => Mode::File,
        };
        Entry {
            mode,
            id: id.into(),
        }
    }

    pub fn node(&self, content: Vec<u8>) -> Node {
        match self.mode {
            Mode::Link => Node::Link {
                target: String::from_utf8_lossy(&content).into(),
            },
            mode => Node::File {
                content: content.into(),
                executable: mode == Mode::Executable,
            },
        }
    }
}

pub fn list_commit(repository: &Path, commit: &str) -> Result<Listing> {
    let text = run(repository, &["ls-tree", "-r", "-z", "--full-tree", commit])?;
    let mut listing = Listing::new();
    for (facts, path) in text.split('\0').filter_map(|line| line.split_once('\t')) {
        let [mode, _, id] = facts.split(' ').collect::<Vec<_>>()[..] else {
            bail!("git listed {facts:?}")
        };
        ensure!(is_safe(path), "path_traversal: it holds {path:?}");
        let earlier = listing.insert(path.into(), Entry::new(mode, id));
        ensure!(
            earlier.is_none(),
            "duplicate_entry: it holds {path:?} twice"
        );
    }
    Ok(listing)
}

/// What git tracks in a folder of a working tree, by paths relative to that folder.
pub fn list_tracked(folder: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    for line in run_offline(folder, &["ls-files", "--stage", "-z"])?.split('\0') {
        if let Some((facts, path)) = line.split_once('\t')
            && let [mode, id, _] = facts.split(' ').collect::<Vec<_>>()[..]
            && is_safe(path)
        {
            listing.insert(path.into(), Entry::new(mode, id));
        }
    }
    Ok(listing)
}

fn is_safe(path: &str) -> bool {
    let is_special =
        |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
    !path.split('/').any(is_special)
}

/// The content of each object, given as a name for messages and an id. Together they may be no larger than a skill.
pub(super) fn read(git: impl Fn() -> Command, objects: &[(&str, &str)]) -> Result<Vec<Vec<u8>>> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let mut budget = Budget::default();
    ask_for_each(git(), "--batch-check", objects, |name, size, _| {
        budget.spend(name, size)
    })?;
    ask_for_each(git(), "--batch", objects, |name, size, answers| {
        let content = read_counted(name, &mut *answers, size)?;
        // A line feed ends each answer, so this fails for one that was cut short.
        answers.read_exact(&mut [0])?;
        Ok(content)
    })
}

/// `take` is given each object's name and size, and whatever else `git cat-file` says of it in this `mode`.
fn ask_for_each<T>(
    mut git: Command,
    mode: &str,
    objects: &[(&str, &str)],
    mut take: impl FnMut(&str, u64, &mut dyn Read) -> Result<T>,
) -> Result<Vec<T>> {
    let mut child = git
        .args(["cat-file", &format!("{mode}=%(objectsize)")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut requests, answers) = pipes.context("git has no pipes")?;
    let mut answers = BufReader::new(answers);
    let ask = |(name, id): &(&str, &str)| {
        let mut header = String::new();
        requests.write_all(format!("{id}\n").as_bytes())?;
        answers.read_line(&mut header)?;
        let Ok(size) = header.trim_end().parse() else {
            bail!("the repository lacks the object {id} of {name}");
        };
        take(name, size, &mut answers)
    };
    let taken = objects.iter().map(ask).collect();
    drop((requests, answers));
    child.wait()?;
    taken
}

/// The latest date, in seconds, that these commits and tags give for their own making.
pub fn latest_date(repository: &Path, ids: &[&str]) -> Result<i64> {
    let objects: Vec<_> = ids.iter().map(|id| (*id, *id)).collect();
    let mut dates = Vec::new();
    for content in read(|| offline(repository), &objects)? {
        let text = String::from_utf8_lossy(&content);
        let mut headers = text.lines().take_while(|line| !line.is_empty());
        let maker = headers.find(|it| it.starts_with("committer ") || it.starts_with("tagger "));
        dates.extend(maker.and_then(|line| line.rsplit(' ').nth(1)?.parse::<i64>().ok()));
    }
    dates.into_iter().max().context("it has no date")
}
