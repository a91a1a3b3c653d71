//! Valid inputs under the names that a command asks for.

use skillgate_runner::{Node, Tree};

use super::checkout::checkout;
use crate::model::matching::is_within;
use crate::model::{extension, file_name, listed};
use crate::skill::Skill;

macro_rules! samples {
    ($($extensions:literal $file:literal,)*) => {
        &[$(($extensions, include_bytes!(concat!("../../scenarios/samples/", $file))),)*]
    };
}

/// The first is for every other extension.
const SAMPLES: &[(&str, &[u8])] = samples![
    "txt log" "sample.txt",
    "md markdown mdx" "sample.md",
    "json excalidraw sarif har" "sample.json",
    "jsonl ndjson" "sample.jsonl",
    "csv tsv" "sample.csv",
    "yaml yml" "sample.yaml",
    "toml" "sample.toml",
    "xml drawio" "sample.xml",
    "html htm" "sample.html",
    "svg" "sample.svg",
    "py" "sample.py",
    "js mjs ts jsx tsx" "sample.js",
    "png jpg jpeg gif webp image" "sample.png",
    "pdf" "sample.pdf",
    "docx" "sample.docx",
    "xlsx" "sample.xlsx",
    "pptx" "sample.pptx",
    "zip" "sample.zip",
];
pub const JSON: &str = include_str!("../../scenarios/samples/sample.json");
const FOLDER_FILES: [&str; 5] = ["SKILL.md", "notes.txt", "data.json", "data.csv", "main.py"];

pub fn is_known_extension(extension: &str) -> bool {
    SAMPLES
        .iter()
        .any(|(extensions, _)| listed(extensions, extension))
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
        file_name(path) == file_name(name) && !listed("SKILL.md README.md", file_name(name))
    });
    match own.or_else(|| {
        same_type().find(|(path, _)| is_sample(path) && !listed("py js md sh", &wanted))
    }) {
        Some((_, node)) => node.clone(),
        None => built_in(name),
    }
}

pub fn built_in(name: &str) -> Node {
    let (_, content) = SAMPLES
        .iter()
        .find(|(extensions, _)| listed(extensions, &extension(name)))
        .unwrap_or(&SAMPLES[0]);
    Node::file(*content)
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

/// A folder that also passes for a skill, since many skills work on skills, and for a repository if it is named so.
pub fn put_folder(workspace: &mut Tree, path: &str) {
    let mut files: Tree = FOLDER_FILES
        .iter()
        .map(|name| ((*name).into(), built_in(name)))
        .collect();
    if file_name(path).contains("repo") && !file_name(path).contains("report") {
        files = checkout(&files);
    }
    files
        .into_iter()
        .for_each(|(name, node)| put(workspace, &format!("{path}/{name}"), node));
}
