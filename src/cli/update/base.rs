//! Finds the source's version that a pin's content was made from, which is the base of a merge.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;
use skillgate_runner::{Node, Tree};

use crate::cli::console_io::Progress;
use crate::cli::pins::content::{fetch_versions, request_for};
use crate::lock::file::LockPath;
use crate::lock::{Pin, cache, installers};
use crate::model::sha256;
use crate::report::out_folder;
use crate::skill::merge::differing;
use crate::skill::{AllowedSources, OriginKind, Skill};
use crate::source::upstream::{Request, Wanted};

pub struct Base {
    /// `None` if it cannot be had any more.
    pub files: Option<Tree>,
    /// The pinned content, without what an installer wrote into it.
    pub ours: Tree,
}

pub struct Search<'a> {
    pub lock: &'a LockPath,
    pub name: &'a str,
    pub pin: &'a Pin,
    pub sources: &'a AllowedSources,
    pub ours: &'a Skill,
    pub theirs: &'a Skill,
}

impl Search<'_> {
    pub fn base(&self) -> Base {
        let Some(base) = self.find() else {
            return Base {
                files: None,
                ours: self.ours.files.clone(),
            };
        };
        Base {
            ours: installers::without_marks(self.ours, &base),
            files: Some(base.files),
        }
    }

    fn find(&self) -> Option<Skill> {
        let recorded = self.pin.upstream_version();
        let kind = self.pin.source.as_ref().map(|it| it.kind);
        // Such a pin was made of a folder that another tool had installed, and anyone may have edited.
        let is_unproven = kind == Some(OriginKind::Git) && recorded.commit.is_none();
        if self.theirs.digest == self.ours.digest || self.theirs.digest == recorded.sha256 {
            return Some(self.theirs.clone());
        }
        if recorded.sha256 == self.ours.digest && !is_unproven {
            return Some(self.ours.clone());
        }
        // What was accepted may be no edit, but a later version that another tool put there.
        let published = self.published_since(recorded.commit.as_deref());
        let with_digest = |digest: &str| published.iter().find(|it| it.digest == digest).cloned();
        if let Some(unchanged) = with_digest(&self.ours.digest) {
            return Some(unchanged);
        }
        if is_unproven {
            let nearest = published.iter().min_by_key(|it| distance(self.ours, it));
            return with_digest(&recorded.sha256).or(nearest.cloned());
        }
        let digest = self.reported_update().unwrap_or(&recorded.sha256);
        if digest == self.ours.digest {
            return Some(self.ours.clone());
        }
        cache::load(self.name, digest).or_else(|| {
            let fetched = self.at_commits(Vec::from_iter(recorded.commit.clone()));
            fetched.into_iter().next()
        })
    }

    /// The source's versions after `commit`, the newest first.
    fn published_since(&self, commit: Option<&str>) -> Vec<Skill> {
        let history = self.theirs.provenance.history.as_ref();
        self.at_commits(history.map(|it| it.commits(commit)).unwrap_or_default())
    }

    fn at_commits(&self, commits: Vec<String>) -> Vec<Skill> {
        let Ok(recorded) = request_for(self.lock, self.name, self.pin, Wanted::Recorded) else {
            return Vec::new();
        };
        let at = |commit| {
            let mut request: Request = recorded.clone();
            request.origin.commit = Some(commit);
            request
        };
        let progress = Progress::new();
        progress.show(&format!("looking for your changes to {}", self.name));
        let fetched = fetch_versions(&Vec::from_iter(commits.into_iter().map(at)), self.sources);
        fetched.into_iter().flatten().collect()
    }

    /// Earlier releases recorded an update from a folder or an archive just as an accepted edit. Only the report that
    /// the pin was moved on tells them apart, and without it the move counts as an edit.
    fn reported_update(&self) -> Option<&str> {
        if self
            .pin
            .lineage()
            .any(|it| it.recorded_upstream().is_some())
        {
            return None;
        }
        let location = &self.pin.source.as_ref()?.location;
        let source = self.lock.resolve(location);
        let stored = out_folder::stored().into_iter();
        let reports = stored.filter_map(|folder| fs::read(folder.join("report.json")).ok());
        let mut of_source = BTreeSet::new();
        for report in reports {
            let document: Value = serde_json::from_slice(&report).unwrap_or_default();
            let new = document["skills"][0]["new"]["source"].as_str();
            if new.is_some_and(|new| new == location || source == std::path::Path::new(new)) {
                of_source.insert(sha256(&report));
            }
        }
        let is_update = |pin: &&Pin| {
            pin.evidence_sha256
                .as_ref()
                .is_some_and(|it| of_source.contains(it))
        };
        Some(&self.pin.lineage().find(is_update)?.sha256)
    }
}

/// How many lines only one of the two has.
fn distance(one: &Skill, other: &Skill) -> usize {
    fn lines<'a>(skill: &'a Skill, path: &str) -> BTreeSet<&'a [u8]> {
        let content = skill.files.get(path).and_then(Node::content);
        let lines = content.map(|it| it.split(|byte| *byte == b'\n'));
        lines.into_iter().flatten().collect()
    }
    let mut distance = 0;
    for path in differing(&one.files, &other.files) {
        let (left, right) = (lines(one, path), lines(other, path));
        distance += 1 + left.symmetric_difference(&right).count();
    }
    distance
}
