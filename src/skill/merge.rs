//! Carries a user's changes over to a new version of a skill, by a three-way merge of files and of lines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use skillgate_runner::{Node, Tree};

use crate::model::encoding::decode;

/// Lining up larger files can take minutes.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The user's version, upstream's new one, and the one that both were made from.
pub struct Versions<'a> {
    /// Without it nobody can tell who changed a file, so each one that differs is a conflict.
    pub base: Option<&'a Tree>,
    pub ours: &'a Tree,
    pub theirs: &'a Tree,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clash {
    SameLines,
    BothAdded,
    NotText,
    RemovedHere,
    RemovedUpstream,
    FileAndFolder,
    NoBase,
}

#[derive(Debug, Serialize)]
pub struct Conflict {
    pub file: String,
    #[serde(rename = "kind")]
    pub clash: Clash,
    /// For a text, both versions between conflict markers.
    #[serde(skip)]
    pub marked: Option<Vec<u8>>,
}

/// What a person chose for a file in conflict.
pub enum Resolution {
    Ours,
    Theirs,
    Content(Vec<u8>),
}

pub struct Merged {
    pub files: Tree,
    /// Those that no resolution settled. While there is one, `files` is incomplete.
    pub conflicts: Vec<Conflict>,
}

impl Versions<'_> {
    pub fn merge(&self, resolutions: &BTreeMap<String, Resolution>) -> Merged {
        let (mut files, mut conflicts) = (Tree::new(), Vec::new());
        for path in BTreeSet::from_iter(self.ours.keys().chain(self.theirs.keys())) {
            match self.merge_file(path) {
                Ok(node) => files.extend(node.map(|node| (path.clone(), node))),
                Err(conflict) => conflicts.push(conflict),
            }
        }
        let mut present = BTreeSet::from_iter(files.keys().cloned());
        present.extend(conflicts.iter().map(|it| it.file.clone()));
        for path in also_folders(&present) {
            conflicts.retain(|it| !Path::new(&it.file).starts_with(path));
            conflicts.push(conflict(path, Clash::FileAndFolder, None));
        }
        conflicts.retain(|conflict| {
            let resolution = resolutions.get(&conflict.file);
            resolution
                .inspect(|it| self.resolve(&conflict.file, it, &mut files))
                .is_none()
        });
        Merged { files, conflicts }
    }

    /// `None` if the file is to be absent.
    fn merge_file(&self, path: &str) -> Result<Option<Node>, Conflict> {
        let base = self.base.and_then(|base| base.get(path));
        let (ours, theirs) = (self.ours.get(path), self.theirs.get(path));
        if let Some(node) = pick(base, ours, theirs) {
            return Ok(node.cloned());
        }
        let clash = |clash| Err(conflict(path, clash, None));
        let (ours, theirs) = match (ours, theirs) {
            (None, _) => return clash(Clash::RemovedHere),
            (_, None) => return clash(Clash::RemovedUpstream),
            (Some(ours), Some(theirs)) => (ours, theirs),
        };
        let (Some(mine), Some(new)) = (ours.content(), theirs.content()) else {
            return clash(Clash::NotText);
        };
        let old = base.and_then(Node::content).map(|it| &it[..]);
        let content = match pick(old, Some(&mine[..]), Some(&new[..])).flatten() {
            Some(content) => content.to_vec(),
            None => merge_lines(old.unwrap_or_default(), mine, new).map_err(|marked| {
                let clash = match (self.base, base, &marked) {
                    (None, ..) => Clash::NoBase,
                    (_, None, _) => Clash::BothAdded,
                    (.., None) => Clash::NotText,
                    _ => Clash::SameLines,
                };
                conflict(path, clash, marked)
            })?,
        };
        Ok(Some(self.file_with(path, content)))
    }

    /// It has the mode of whoever changed that.
    fn file_with(&self, path: &str, content: Vec<u8>) -> Node {
        let runs = |tree: &Tree| matches!(tree.get(path), Some(Node::File { executable, .. }) if *executable);
        let (ours, theirs) = (runs(self.ours), runs(self.theirs));
        Node::File {
            content: content.into(),
            executable: pick(self.base.is_some_and(runs), ours, theirs).unwrap_or(theirs),
        }
    }

    fn resolve(&self, path: &str, resolution: &Resolution, files: &mut Tree) {
        let is_within = |other: &str| Path::new(other).starts_with(path);
        files.retain(|other, _| !is_within(other));
        let side = match resolution {
            Resolution::Ours => self.ours,
            Resolution::Theirs => self.theirs,
            Resolution::Content(content) => {
                files.insert(path.into(), self.file_with(path, content.clone()));
                return;
            }
        };
        let chosen = side.iter().filter(|(other, _)| is_within(other));
        files.extend(chosen.map(|(other, node)| (other.clone(), node.clone())));
    }
}

fn conflict(file: &str, clash: Clash, marked: Option<Vec<u8>>) -> Conflict {
    Conflict {
        file: file.into(),
        clash,
        marked,
    }
}

/// The side that changed. `None` if both did, in different ways.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs {
        Some(theirs)
    } else {
        (theirs == base).then_some(ours)
    }
}

/// The error has the text with conflict markers, unless one of the three is no text.
fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>, Option<Vec<u8>>> {
    let is_text = |content: &[u8]| content.len() <= MAX_TEXT_BYTES && !content.contains(&0);
    if ![base, ours, theirs].into_iter().all(is_text) {
        return Err(None);
    }
    diffy::merge_bytes(base, ours, theirs).map_err(Some)
}

/// The paths that others lie beneath.
fn also_folders(paths: &BTreeSet<String>) -> BTreeSet<&str> {
    let mut folders = BTreeSet::new();
    for path in paths {
        let mut above = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.extend(above.find(|folder| paths.contains(*folder)));
    }
    folders
}

/// Whether a line of `content` still opens or closes a conflict.
pub fn has_markers(content: &[u8]) -> bool {
    let is_marker =
        |line: &str| line.starts_with("<<<<<<< ours") || line.starts_with(">>>>>>> theirs");
    let text = decode(content).unwrap_or_else(|| String::from_utf8_lossy(content));
    text.lines().any(is_marker)
}

/// The files in which two versions differ.
pub fn differing<'a>(one: &'a Tree, other: &'a Tree) -> Vec<&'a str> {
    let paths = BTreeSet::from_iter(one.keys().chain(other.keys())).into_iter();
    let differing = paths.filter(|path| one.get(*path) != other.get(*path));
    differing.map(String::as_str).collect()
}
