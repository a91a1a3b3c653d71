//! Finds the files that an agent obeys, and reads them.

use std::collections::BTreeSet;

use serde_json::Value;
use skillgate_catalogue::agents::{AGENTS, Files, Format, Within};
use skillgate_catalogue::manifests::MANIFESTS;

use super::components::Components;
use super::walk::{Manifest, Scope, Unlisted, Walk};
use crate::model::account::{Cause, LineKind};
use crate::model::matching::name_matches;
use crate::model::{extension, file_name, folder_of};
use crate::skill::header::{self, Header};
use crate::skill::{Skill, is_main_file, language};
use crate::surface::collector::{Collector, Voice};
use crate::surface::document::is_document;
use crate::surface::layout::{Layout, Node};

const MAX_MANIFEST_BYTES: usize = 4 << 20;

/// Reads every manifest, and those that they name.
pub fn read(out: &mut Collector) -> Components {
    let (finder, mut components) = (Finder::new(out.skill), Components::default());
    out.reading.restrictions.entry(String::new()).or_default();
    let mut pending = Vec::new();
    for path in own_files(out.skill) {
        pending.extend(
            finder
                .manifest(path)
                .or_else(|| loadable_manifest(out.skill, path)),
        );
        if let Some(format) = finder.header_of(path) {
            components.documents.insert(path.into(), format);
        } else if out.skill.main_file().is_none() && is_document(path) && !is_for_people(path) {
            components.loadable.insert(path.into(), "header");
        }
    }
    read_all(out, &mut components, pending);
    components
}

fn read_all(out: &mut Collector, components: &mut Components, mut pending: Vec<Manifest>) {
    let mut done = BTreeSet::new();
    while let Some(manifest) = pending.pop() {
        if done.insert((manifest.path.clone(), manifest.format, manifest.unlisted)) {
            pending.extend(read_manifest(out, components, &manifest));
        }
    }
}

/// A marketplace's entry, which is reviewed apart from its plugin, can name any file of it for hooks or servers.
fn loadable_manifest(skill: &Skill, path: &str) -> Option<Manifest> {
    let may_be_named =
        extension(path) == "json" && skill.main_file().is_none() && !is_for_people(path);
    may_be_named.then(|| Manifest {
        path: path.into(),
        format: "components",
        root: String::new(),
        unlisted: Unlisted::Foreign,
    })
}

fn is_for_people(path: &str) -> bool {
    let lower = path.to_lowercase();
    is_sample(path)
        || MANIFESTS
            .for_people
            .any(|pattern| name_matches(pattern, &lower))
}

fn is_sample(path: &str) -> bool {
    folder_of(path)
        .split('/')
        .any(|part| MANIFESTS.sample_folders.has(part))
}

/// The header of the current file, whose text is `text`.
pub fn read_header(out: &mut Collector, format: &str, text: &str, header: &Header) {
    let path = out.site.file.to_string();
    let (value, layout) = (
        Value::Object(header.fields.clone()),
        header_layout(text, header),
    );
    let scope = Scope {
        format: Format::named(format),
        owner: String::new(),
        subject: if is_main_file(&path) {
            String::new()
        } else {
            path.clone()
        },
        root: folder_of(&path).into(),
        unlisted: Unlisted::Note,
    };
    let mut components = Components::default();
    let mut walk = Walk::new(out, &mut components);
    walk.note_subject(&scope);
    walk.table(&scope, Node::top(&value, &layout));
    walk.claim_inert_lines();
    let named = walk.pointed_to;
    read_all(out, &mut components, named);
}

fn header_layout(text: &str, header: &Header) -> Layout {
    let lines_before = text[..header.yaml.start].matches('\n').count() as u32;
    Layout::of(&text[header.yaml.clone()], lines_before)
}

/// Returns the manifests that it names.
fn read_manifest(
    out: &mut Collector,
    components: &mut Components,
    manifest: &Manifest,
) -> Vec<Manifest> {
    let is_obeyed = manifest.unlisted != Unlisted::Foreign;
    out.enter_file(&manifest.path, Voice::Script);
    let (value, layout) = match parse(out.skill, &manifest.path) {
        Ok(parsed) => parsed,
        Err(cause) => {
            if is_obeyed {
                out.unreadable(&manifest.path, cause);
            }
            return Vec::new();
        }
    };
    let scope = Scope {
        format: Format::named(manifest.format),
        owner: String::new(),
        subject: String::new(),
        root: manifest.root.clone(),
        unlisted: manifest.unlisted,
    };
    let mut walk = Walk::new(out, components);
    walk.top(&scope, Node::top(&value, &layout));
    if is_obeyed {
        walk.claim_inert_lines();
        let rest = if walk.is_all_inert() {
            LineKind::Inert
        } else {
            LineKind::Read
        };
        walk.out.claim_file(rest);
    }
    walk.pointed_to
}

fn parse(skill: &Skill, path: &str) -> Result<(Value, Layout), Cause> {
    let text = skill.text(path).ok_or(Cause::NotText)?;
    if text.len() > MAX_MANIFEST_BYTES {
        return Err(Cause::TooLarge(MAX_MANIFEST_BYTES >> 20));
    }
    let (parsed, is_placed) = match extension(path).as_str() {
        "toml" => (header::parse_toml(&text), false),
        "yaml" | "yml" => (
            header::parse_yaml(&text).map_err(|error| error.to_string()),
            true,
        ),
        _ => (header::parse_json(&*text), true),
    };
    let value = parsed.map_err(Cause::Invalid)?;
    Ok((
        value,
        if is_placed {
            Layout::of(&text, 0)
        } else {
            Layout::default()
        },
    ))
}

fn own_files(skill: &Skill) -> impl Iterator<Item = &str> {
    let paths = skill.files.keys().map(String::as_str);
    paths.filter(|path| language::vendored_package(path).is_none())
}

struct Finder<'a> {
    plugins: BTreeSet<&'a str>,
}

impl<'a> Finder<'a> {
    fn new(skill: &'a Skill) -> Self {
        let mut finder = Finder {
            plugins: BTreeSet::new(),
        };
        if skill.main_file().is_none() {
            finder.plugins.insert("");
        }
        for path in own_files(skill) {
            for files in all_manifests().filter(|files| files.marks_plugin) {
                let root = finder.root_of(path, files);
                finder.plugins.extend(root);
            }
        }
        finder
    }

    fn manifest(&self, path: &str) -> Option<Manifest> {
        if is_sample(path) {
            return None;
        }
        let manifest = |files: &'static Files, root: &str, unlisted| Manifest {
            path: path.into(),
            format: &files.format,
            root: root.into(),
            unlisted,
        };
        for files in all_manifests() {
            if let Some(root) = self.root_of(path, files) {
                return Some(manifest(files, root, Unlisted::Grant));
            }
        }
        let files = all_manifests().find(|files| files.lookalikes.has(file_name(path)))?;
        Some(manifest(files, folder_of(path), Unlisted::Foreign))
    }

    fn header_of(&self, path: &str) -> Option<&'static str> {
        let mut all = AGENTS.all().flat_map(|agent| &agent.documents);
        let files = all.find(|files| is_document(path) && self.root_of(path, files).is_some())?;
        Some(&files.format)
    }

    /// The folder from which `path` is one of `files`.
    fn root_of<'p>(&self, path: &'p str, files: &Files) -> Option<&'p str> {
        let lower = path.to_ascii_lowercase();
        let starts = std::iter::once(0).chain(path.match_indices('/').map(|(index, _)| index + 1));
        for start in starts {
            let root = path[..start].trim_end_matches('/');
            let is_in_place = match files.within {
                Within::Any => true,
                Within::Top => root.is_empty(),
                Within::Plugin => self.plugins.contains(root),
            };
            if is_in_place
                && files
                    .paths
                    .any(|pattern| name_matches(pattern, &lower[start..]))
            {
                return Some(root);
            }
        }
        None
    }
}

fn all_manifests() -> impl Iterator<Item = &'static Files> {
    AGENTS.all().flat_map(|agent| &agent.manifests)
}
