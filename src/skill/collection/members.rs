//! Tells from a source's list of files which of its folders are skills and plugins.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_catalogue::layout::LAYOUT;

use crate::model::{file_name, folder_of};
use crate::skill::is_main_file;

const PLUGIN_ENDING: &str = ".plugin";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Skill,
    /// All that a folder with a plugin's manifest holds besides its skills.
    Plugin,
    /// What an agent takes from a folder that has no such manifest.
    PluginParts,
    /// A git submodule, which may be either.
    Submodule,
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Unique within its collection.
    pub name: String,
    /// Empty if the source is this one skill.
    pub path: String,
    pub(super) role: Role,
}

impl Member {
    pub fn is_plugin(&self) -> bool {
        matches!(self.role, Role::Plugin | Role::PluginParts)
    }

    pub fn folder_name(&self) -> &str {
        match self.path.as_str() {
            "" if self.is_plugin() => self.name.strip_suffix(PLUGIN_ENDING).unwrap_or(&self.name),
            "" => &self.name,
            path => file_name(path),
        }
    }

    /// The path in the source of one of its files.
    pub(super) fn path_of(&self, relative: &str) -> String {
        match self.path.as_str() {
            "" => relative.into(),
            folder => format!("{folder}/{relative}"),
        }
    }
}

/// A member goes by its folder's name, or by its path if that name is taken twice. The top is called `top_name`.
pub fn find(paths: &[String], top_name: &str) -> Vec<Member> {
    let (mut members, mut uses) = (Vec::new(), BTreeMap::<String, usize>::new());
    for (path, role) in roles(paths) {
        let stem = if path.is_empty() {
            top_name
        } else {
            file_name(path)
        };
        let ending = if role == Role::Skill {
            ""
        } else {
            PLUGIN_ENDING
        };
        let name = format!("{stem}{ending}");
        *uses.entry(name.clone()).or_default() += 1;
        members.push(Member {
            name,
            path: path.into(),
            role,
        });
    }
    for member in &mut members {
        if uses[&member.name] > 1 && !member.path.is_empty() {
            member.name = member.path.clone();
        }
    }
    members
}

fn roles(paths: &[String]) -> BTreeMap<&str, Role> {
    let is_skipped = |part: &str| LAYOUT.skipped.in_sources.has(part);
    let paths: Vec<_> = paths
        .iter()
        .filter(|path| !path.split('/').any(is_skipped))
        .collect();
    let skills: BTreeSet<_> = paths
        .iter()
        .filter(|path| is_main_file(file_name(path)))
        .map(|path| folder_of(path))
        .collect();
    let mut roles = BTreeMap::new();
    for path in paths {
        if let Some(folder) = LAYOUT
            .plugins
            .manifests
            .iter()
            .find_map(|end| above(path, end))
        {
            roles.insert(folder, Role::Plugin);
        } else if let Some(folder) = LAYOUT
            .plugins
            .markers
            .iter()
            .find_map(|end| above(path, end))
        {
            roles.entry(folder).or_insert(Role::PluginParts);
        }
    }
    roles.extend(skills.iter().map(|folder| (*folder, Role::Skill)));
    // Whatever lies in a skill is reviewed with it.
    roles.retain(|folder, _| !ancestors(folder).any(|outer| skills.contains(outer)));
    roles
}

/// The folder in which `path` is `end`.
fn above<'a>(path: &'a str, end: &str) -> Option<&'a str> {
    match path.strip_suffix(end)? {
        "" => Some(""),
        folder => folder.strip_suffix('/'),
    }
}

/// The folders above `path`, the top included.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |folder| {
        (!folder.is_empty()).then(|| folder_of(folder))
    })
    .skip(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for example in &LAYOUT.examples {
            let members = find(&example.files, "top");
            let names: Vec<_> = members.into_iter().map(|member| member.name).collect();
            assert_eq!(names, example.members);
        }
    }
}
