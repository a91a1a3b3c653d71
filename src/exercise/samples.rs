//! Valid inputs under the names that a command asks for.

use skillgate_catalogue::inputs::INPUTS;
use skillgate_runner::{Node, Tree};

use crate::model::matching::is_within;
use crate::model::{extension, file_name};
use crate::skill::{Skill, language};

macro_rules! samples {
    ($($extension:literal),*) => {
        &[$(($extension, include_bytes!(concat!("../../scenarios/samples/sample.", $extension))),)*]
    };
}

/// The first is for every other extension.
const SAMPLES: &[(&str, &[u8])] = samples![
    "txt", "md", "json", "jsonl", "csv", "yaml", "toml", "xml", "html", "svg", "py", "js", "png",
    "pdf", "docx", "xlsx", "pptx", "zip"
];
pub const JSON: &str = include_str!("../../scenarios/samples/sample.json");

fn sample_for(extension: &str) -> Option<&'static [u8]> {
    let like = INPUTS
        .alike
        .get(extension)
        .map_or(extension, String::as_str);
    SAMPLES
        .iter()
        .find(|(own, _)| *own == like)
        .map(|(_, content)| *content)
}

pub fn is_known_extension(extension: &str) -> bool {
    sample_for(extension).is_some()
}

/// The extension that a word in a name or a help text stands for.
pub fn extension_named(word: &str) -> Option<String> {
    let extension = INPUTS.file_types.get(word).map_or(word, String::as_str);
    is_known_extension(extension).then(|| extension.into())
}

/// A sample of the skill's own if it has one of this name, or one of this type that is called a sample.
pub fn file(name: &str, skill: &Skill) -> Node {
    let wanted = extension(name);
    let is_sample = |path: &str| {
        ["sample", "example", "fixture"]
            .iter()
            .any(|word| path.contains(word))
            && !path.contains("expected")
            && !path.contains("output")
    };
    let same_type = || {
        skill.files.iter().filter(|(path, node)| {
            extension(path) == wanted
                && node
                    .content()
                    .is_some_and(|content| content.len() < 1 << 20)
        })
    };
    let own = same_type().find(|(path, _)| {
        file_name(path) == file_name(name) && !matches!(file_name(name), "SKILL.md" | "README.md")
    });
    match own.or_else(|| {
        same_type().find(|(path, _)| {
            is_sample(path) && wanted != "md" && language::of(skill, path).is_none()
        })
    }) {
        Some((_, node)) => node.clone(),
        None => built_in(name),
    }
}

pub fn built_in(name: &str) -> Node {
    Node::file(sample_for(&extension(name)).unwrap_or(SAMPLES[0].1))
}

/// Adds `node` unless something is in its way.
pub fn put(workspace: &mut Tree, path: &str, node: Node) {
    let collides = |(existing, kind): (&String, &Node)| {
        is_within(existing, path) || is_within(path, existing) && *kind != Node::Folder
    };
    if !path.is_empty()
        && path.len() < 200
        && !path.contains('\0')
        && !workspace.iter().any(collides)
    {
        workspace.insert(path.into(), node);
    }
}
