//! Which files and lines differ between two versions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use similar::{DiffOp, TextDiff};

use super::Skill;
use super::language::{self, Language};
use crate::model::{extension, file_name};

/// Past this a diff is less minimal, but still right.
const DIFF_TIME: Duration = Duration::from_millis(300);
const CONTEXT_LINES: usize = 3;

#[derive(Debug, Default)]
pub struct Change {
    pub in_old: bool,
    pub in_new: bool,
    /// Where the same content lay before, if it only moved.
    pub moved_from: Option<String>,
    /// The language in the new version, if it is a script.
    pub language: Option<Language>,
    /// Differences in the text, with their context. Empty if the file is binary, or only its mode or encoding changed.
    pub hunks: Vec<Vec<DiffOp>>,
    /// Lines of the new version that the old one lacks, counted from 1.
    pub lines: BTreeSet<u32>,
    pub is_binary: bool,
}

#[derive(Debug, Default)]
pub struct Changes(pub BTreeMap<String, Change>);

impl Changes {
    pub fn between(old: Option<&Skill>, new: &Skill) -> Self {
        let nothing = Skill::default();
        let old = old.unwrap_or(&nothing);
        let is_gone = |path: &&String| !new.files.contains_key(*path);
        let gone: BTreeMap<_, _> = old
            .hashes
            .iter()
            .filter(|(path, _)| is_gone(path))
            .map(|(path, hash)| (hash, path))
            .collect();
        let paths: BTreeSet<_> = old.files.keys().chain(new.files.keys()).collect();
        let describe = |path: &String| {
            let (in_old, in_new) = (old.files.contains_key(path), new.files.contains_key(path));
            let moved_from = new
                .hashes
                .get(path)
                .and_then(|hash| gone.get(hash))
                .filter(|_| !in_old)
                .map(|from| (*from).clone());
            let (before, after) = (
                old.text(moved_from.as_ref().unwrap_or(path)),
                new.text(path),
            );
            let is_binary = in_old && before.is_none() || in_new && after.is_none();
            let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
            let hunks = TextDiff::configure()
                .timeout(DIFF_TIME)
                .diff_lines(&*before, &*after)
                .grouped_ops(CONTEXT_LINES);
            let inserted = hunks
                .iter()
                .flatten()
                .filter(|operation| !matches!(operation, DiffOp::Equal { .. }));
            let lines = inserted
                .flat_map(DiffOp::new_range)
                .map(|index| index as u32 + 1)
                .collect();
            Change {
                in_old,
                in_new,
                moved_from,
                language: language::of(new, path),
                hunks,
                lines,
                is_binary,
            }
        };
        let differing = paths
            .into_iter()
            .filter(|path| old.files.get(*path) != new.files.get(*path));
        Changes(
            differing
                .map(|path| (path.clone(), describe(path)))
                .collect(),
        )
    }

    /// The old path of each script that moved, or that changed only its folder or its extension.
    pub fn former_names(&self) -> BTreeMap<String, String> {
        let identity = |path: &str| {
            (
                file_name(path).split('.').next().map(str::to_owned),
                Language::of_extension(&extension(path)),
            )
        };
        let gone: HashMap<_, _> = self
            .0
            .iter()
            .filter(|(_, change)| !change.in_new)
            .map(|(path, _)| (identity(path), path))
            .collect();
        let added = self
            .0
            .iter()
            .filter(|(_, change)| !change.in_old && change.language.is_some());
        added
            .filter_map(|(path, change)| {
                Some((
                    path.clone(),
                    change
                        .moved_from
                        .as_ref()
                        .or(gone.get(&identity(path)).copied())?
                        .clone(),
                ))
            })
            .collect()
    }

    /// The scripts whose text is new or changed.
    pub fn scripts(&self) -> impl Iterator<Item = (&str, &Language)> {
        let differs = |change: &Change| {
            change.is_binary || !change.hunks.is_empty() || change.moved_from.is_some()
        };
        self.0
            .iter()
            .filter(move |(_, change)| differs(change))
            .filter_map(|(path, change)| Some((path.as_str(), change.language.as_ref()?)))
    }
}
