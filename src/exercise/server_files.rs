//! Which of a skill's files belong to its MCP servers.

use std::collections::BTreeSet;

use super::subject::Subject;
use crate::model::matching::is_within;
use crate::model::{file_name, place};
use crate::skill::{Skill, language};
use crate::surface::DeclaredServer;

#[derive(Default)]
pub struct ServerFiles<'a> {
    /// What a declaration starts. A plain run of it shows what the server does when its input ends.
    pub entries: BTreeSet<&'a str>,
    /// What those import. It runs as a part of the server.
    pub modules: BTreeSet<&'a str>,
}

impl<'a> ServerFiles<'a> {
    pub fn of(subject: &'a Subject) -> Self {
        let (skill, reading) = (subject.new, &subject.new_reading);
        let script = |path: &str| {
            let (path, _) = skill.files.get_key_value(path)?;
            language::of(skill, path).map(|_| path.as_str())
        };
        let named = reading.servers.iter().flat_map(|it| own_paths(skill, it));
        let mut files = ServerFiles {
            entries: named.filter_map(|path| script(&path)).collect(),
            ..ServerFiles::default()
        };
        let mut pending = Vec::from_iter(files.entries.iter().copied());
        while let Some(user) = pending.pop() {
            let used = reading.uses.get(user).into_iter().flatten();
            // A Python package's `__main__` is another way into the same server.
            let other_way = (file_name(user) == "__init__.py")
                .then(|| script(&user.replace("__init__.py", "__main__.py")));
            for path in used.filter_map(|it| script(it)).chain(other_way.flatten()) {
                if !files.entries.contains(path) && files.modules.insert(path) {
                    pending.push(path);
                }
            }
        }
        files
    }
}

/// The file or folder of the skill that `word` names. The skill's own folder is the empty path.
pub fn own_path(skill: &Skill, word: &str) -> Option<String> {
    let path = place::join(place::SKILL, &place::without_skill_link(word, place::SKILL));
    let own = path.strip_prefix(place::SKILL)?.trim_start_matches('/');
    let exists = own.is_empty() || skill.files.keys().any(|file| is_within(file, own));
    (exists && !word.is_empty() && is_within(&path, place::SKILL)).then(|| own.into())
}

/// The files and folders of the skill that a declaration names.
pub fn own_paths(skill: &Skill, declared: &DeclaredServer) -> Vec<String> {
    let texts = declared.words.iter().chain(declared.variables.values());
    let words = texts
        .chain(&declared.folder)
        .flat_map(|text| text.split([' ', '=', '"', '\'', ';', ':']))
        .filter(|word| word.contains(['/', '.']));
    words.filter_map(|word| own_path(skill, word)).collect()
}
