//! Finds the files that a word of a document points to.

use std::collections::BTreeMap;

use crate::model::{file_name, folder_of};
use crate::skill::{Skill, resolve_link};

pub struct Finder<'a> {
    skill: &'a Skill,
    by_name: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Finder<'a> {
    pub fn new(skill: &'a Skill) -> Self {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in skill.files.keys() {
            by_name
                .entry(file_name(path))
                .or_default()
                .push(path.as_str());
        }
        Finder { skill, by_name }
    }

    pub fn files_named(&self, from: &str, word: &str) -> Vec<&'a str> {
        match self.by_name.get(file_name(word)) {
            Some(candidates) => {
                let beside = resolve_link(from, word);
                let mut exact = candidates.clone();
                exact.retain(|path| beside.as_deref() == Some(path) || word.ends_with(path));
                if exact.is_empty() {
                    candidates.clone()
                } else {
                    exact
                }
            }
            // Punctuation such as `//` would lead to the document's own folder.
            None if word.contains(['.', '/']) && word.contains(char::is_alphanumeric) => {
                self.files_in_folder(from, word)
            }
            None => Vec::new(),
        }
    }

    /// A folder, or a pattern within one, points to all that it holds.
    fn files_in_folder(&self, from: &str, word: &str) -> Vec<&'a str> {
        let folder = if word.ends_with('/') || word.contains('*') {
            folder_of(word.split('*').next().unwrap_or_default())
        } else {
            word
        };
        let from_top = folder.trim_start_matches(['.', '/']).to_owned();
        let mut found = Vec::new();
        for folder in resolve_link(from, folder).into_iter().chain([from_top]) {
            let prefix = format!("{folder}/");
            let later = self
                .skill
                .files
                .range(prefix.clone()..)
                .map(|(path, _)| path.as_str());
            found.extend(later.take_while(|path| path.starts_with(&prefix)));
        }
        found
    }
}
