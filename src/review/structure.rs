//! How a skill's files hang together, and which other skills it points to.

use std::collections::BTreeSet;

use super::outline::{Structure, StructureEntry};
use crate::model::file_name;
use crate::skill::Skill;
use crate::surface::{Reading, is_document};

/// `neighbours` are the names of the other skills in the same source.
pub fn of(skill: &Skill, reading: &Reading, neighbours: &[&str]) -> Structure {
    let children = |file: &str| {
        [&reading.references, &reading.uses]
            .into_iter()
            .filter_map(|edges| edges.get(file))
            .flatten()
            .collect::<BTreeSet<_>>()
    };
    let roots = skill
        .main_file()
        .into_iter()
        .chain(reading.references.keys().map(String::as_str));
    let (mut referenced, mut seen) = (Vec::new(), BTreeSet::new());
    for root in roots {
        let mut pending: Vec<_> = seen.insert(root).then_some((root, 0)).into_iter().collect();
        while let Some((file, depth)) = pending.pop() {
            referenced.push(StructureEntry {
                file: file.into(),
                depth,
            });
            let fresh: Vec<_> = children(file)
                .into_iter()
                .filter(|child| skill.files.contains_key(*child) && seen.insert(child.as_str()))
                .collect();
            pending.extend(
                fresh
                    .into_iter()
                    .rev()
                    .map(|child| (child.as_str(), depth + 1)),
            );
        }
    }
    let instructions: String = seen
        .iter()
        .filter(|file| is_document(file))
        .filter_map(|file| skill.text(file))
        .collect();
    let points_to = |name: &&&str| {
        let name = file_name(name);
        [
            format!("../{name}/"),
            format!("skills/{name}/"),
            format!("`{name}` skill"),
            format!(" {name} skill"),
            format!(":{name}`"),
            format!("`/{name}`"),
        ]
        .iter()
        .any(|spelling| instructions.contains(spelling))
    };
    Structure {
        orphans: skill
            .files
            .keys()
            .filter(|file| !seen.contains(file.as_str()))
            .cloned()
            .collect(),
        skills: neighbours
            .iter()
            .filter(|name| **name != skill.name)
            .filter(points_to)
            .map(|name| (*name).into())
            .collect(),
        referenced,
    }
}
