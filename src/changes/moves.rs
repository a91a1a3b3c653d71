//! Finds where a file that is new under its name lay before.

use std::collections::{BTreeMap, HashSet};

use crate::model::{extension, file_name};
use crate::skill::{Skill, language};

/// Past this many pairs of files, only their names and hashes are compared.
const MAX_COMPARISONS: usize = 2_500;

/// The old path for each new one that has one.
pub fn find(old: &Skill, new: &Skill) -> BTreeMap<String, String> {
    let only_in = |ours: &'_ Skill, theirs: &Skill| -> Vec<String> {
        let paths = ours.files.keys();
        let own = paths.filter(|path| !theirs.files.contains_key(*path));
        own.cloned().collect()
    };
    let mut moves = Moves {
        old,
        new,
        gone: only_in(old, new),
        fresh: only_in(new, old),
        found: BTreeMap::new(),
    };
    moves.match_by(|skill, path| format!("{} {}", skill.hashes[path], file_name(path)));
    moves.match_by(|skill, path| skill.hashes[path].clone());
    moves.match_by_likeness();
    moves.match_by(|_, path| file_name(path).split('.').next().unwrap_or_default().into());
    moves.found
}

struct Moves<'a> {
    old: &'a Skill,
    new: &'a Skill,
    gone: Vec<String>,
    fresh: Vec<String>,
    found: BTreeMap<String, String>,
}

/// A name can turn text into code, so a file that changes its sort is a new file.
fn sort_of(skill: &Skill, path: &str) -> String {
    match (language::of(skill, path), language::described(path)) {
        (Some(language), _) => format!("{language:?}"),
        (None, Some(described)) => described.title.clone(),
        (None, None) => extension(path),
    }
}

impl Moves<'_> {
    fn match_by(&mut self, key: impl Fn(&Skill, &str) -> String) {
        let mut by_key: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for path in self.gone.drain(..).rev() {
            let key = (key(self.old, &path), sort_of(self.old, &path));
            by_key.entry(key).or_default().push(path);
        }
        for path in std::mem::take(&mut self.fresh) {
            let key = (key(self.new, &path), sort_of(self.new, &path));
            match by_key.get_mut(&key).and_then(Vec::pop) {
                Some(former) => drop(self.found.insert(path, former)),
                None => self.fresh.push(path),
            }
        }
        self.gone = by_key.into_values().flatten().collect();
    }

    /// Two files are alike if they share at least half of their lines. The closest pairs go first.
    fn match_by_likeness(&mut self) {
        if self.gone.len() * self.fresh.len() > MAX_COMPARISONS {
            return;
        }
        let describe = |skill: &Skill, path: &String| {
            let text = skill.text(path).unwrap_or_default();
            let lines = text.lines().map(str::trim).filter(|line| line.len() > 3);
            let lines: HashSet<String> = lines.map(Into::into).collect();
            (path.clone(), sort_of(skill, path), lines)
        };
        let gone: Vec<_> = self.gone.iter().map(|it| describe(self.old, it)).collect();
        let mut pairs = Vec::new();
        for (path, sort, lines) in self.fresh.iter().map(|it| describe(self.new, it)) {
            for (former, _, former_lines) in gone.iter().filter(|former| former.1 == sort) {
                let shared = lines.intersection(former_lines).count();
                let percent = shared * 100 / lines.len().max(former_lines.len()).max(1);
                if percent >= 50 {
                    pairs.push((std::cmp::Reverse(percent), path.clone(), former));
                }
            }
        }
        pairs.sort();
        for (_, path, former) in pairs {
            if self.fresh.contains(&path) && self.gone.contains(former) {
                self.fresh.retain(|other| *other != path);
                self.gone.retain(|other| other != former);
                self.found.insert(path, former.clone());
            }
        }
    }
}
