//! Files that declare packages or the commands of a package manager.

use std::collections::HashMap;

use serde_json::Value;

use super::collector::{Collector, Voice};
use super::packages::{from_source, is_default_index, required};
use crate::model::Ecosystem;
use crate::model::names::is_url;
use crate::model::{file_name, folder_of, listed, place};
use crate::skill::header;
use crate::skill::language::Language;

const MAX_MAKE_VALUE_BYTES: usize = 256;
const NODE_DEPENDENCY_KEYS: &str =
    "dependencies devDependencies optionalDependencies peerDependencies overrides resolutions";

/// Reads the current file if it is a manifest. The error says why it could not be.
pub fn read(out: &mut Collector) -> Result<(), String> {
    let (skill, path) = (out.skill, out.site.file.clone());
    let text = || skill.text(&path).unwrap_or_default();
    match file_name(&path) {
        "package.json" => package_json(out, &text(), &header::parse_json(&*text())?),
        "pyproject.toml" | "Pipfile" | "uv.toml" => python_project(out, &text(), &text())?,
        "package-lock.json" | "yarn.lock" | "pnpm-lock.yaml" | ".npmrc" | ".yarnrc"
        | ".yarnrc.yml" => foreign_indexes(out, Ecosystem::NODE, &text()),
        "environment.yml" | "environment.yaml" => conda_environment(out, &text()),
        "uv.lock" | "poetry.lock" | "pip.conf" => foreign_indexes(out, Ecosystem::PYTHON, &text()),
        "Makefile" | "makefile" | "GNUmakefile" => makefile(out, &text()),
        name if (name.contains("requirements") || path.contains("requirements/"))
            && (name.ends_with(".txt") || name.ends_with(".in")) =>
        {
            requirements(out, &text(), true);
        }
        _ => {}
    }
    Ok(())
}

/// Points the evidence at the first line that holds `needle`.
pub fn locate(out: &mut Collector, text: &str, needle: &str) {
    let needle = needle
        .lines()
        .next()
        .unwrap_or_default()
        .split('"')
        .next()
        .unwrap_or_default();
    out.site.line = text
        .find(needle)
        .map_or(1, |offset| text[..offset].matches('\n').count() as u32 + 1);
}

fn makefile(out: &mut Collector, text: &str) {
    out.site.voice = Voice::Command;
    let assignments = text
        .lines()
        .filter(|line| !line.starts_with(['\t', '#']))
        .filter_map(|line| line.split_once('='));
    let variables: HashMap<_, _> = assignments
        .map(|(name, value)| (name.trim_end_matches([':', '?', ' ']), value.trim()))
        .collect();
    for (line, recipe) in (1..)
        .zip(text.lines())
        .filter_map(|(line, text)| Some((line, text.strip_prefix('\t')?)))
    {
        let recipe = recipe.trim_start_matches(['@', '-']).replace("$$", "$");
        let mut pieces = recipe.split("$(");
        let start = pieces.next().unwrap_or_default().to_owned();
        let command = pieces.fold(start, |command, piece| {
            let known = piece.split_once(')').and_then(|(name, rest)| {
                Some((
                    variables.get(name).filter(|value| {
                        !value.contains('$') && value.len() <= MAX_MAKE_VALUE_BYTES
                    })?,
                    rest,
                ))
            });
            known.map_or_else(
                || format!("{command}$(: {piece}"),
                |(value, rest)| format!("{command}{value}{rest}"),
            )
        });
        out.embedded(&Language::Shell, command.trim_end_matches('\\'), Some(line));
    }
}

/// One that is not valid YAML declares nothing that conda would install.
fn conda_environment(out: &mut Collector, text: &str) {
    let document = header::parse_yaml(text).unwrap_or_default();
    let entries = document["dependencies"].as_array().into_iter().flatten();
    let with_pips = entries.flat_map(|entry| {
        entry["pip"]
            .as_array()
            .map_or(std::slice::from_ref(entry), Vec::as_slice)
    });
    for requirement in with_pips.filter_map(Value::as_str) {
        locate(out, text, requirement);
        required(
            out,
            Ecosystem::PYTHON,
            requirement.rsplit("::").next().unwrap_or(requirement),
        );
    }
}

fn requirements(out: &mut Collector, text: &str, follows_includes: bool) {
    for (number, line) in (1..).zip(text.lines()) {
        out.site.line = number;
        let line = line.split(" #").next().unwrap_or_default().trim();
        match line
            .strip_prefix('-')
            .and_then(|option| option.split_once([' ', '=']))
        {
            Some(("e" | "-editable", requirement)) => required(out, Ecosystem::PYTHON, requirement),
            Some(("r" | "-requirement", other)) if follows_includes && !is_url(other.trim()) => {
                let (skill, outer) = (out.skill, out.site.clone());
                if let Some(file) = out.own_file(other.trim()) {
                    out.enter_file(&file, outer.voice);
                    requirements(out, &skill.text(&file).unwrap_or_default(), false);
                }
                out.site = outer;
            }
            Some((_, index)) if is_url(index.trim()) => {
                from_source(out, Ecosystem::PYTHON, "*", index)
            }
            _ => required(out, Ecosystem::PYTHON, line),
        }
    }
}

fn package_json(out: &mut Collector, text: &str, manifest: &Value) {
    let entries = |key: &str| {
        manifest[key]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name, value.as_str()?)))
    };
    for (name, version) in NODE_DEPENDENCY_KEYS
        .split_ascii_whitespace()
        .flat_map(entries)
    {
        locate(out, text, name);
        required(out, Ecosystem::NODE, &format!("{name}@{version}"));
    }
    // Overrides nest, and pnpm keeps its own.
    let mut nested = vec![&manifest["overrides"], &manifest["pnpm"]["overrides"]];
    while let Some(overrides) = nested.pop() {
        for (name, entry) in overrides.as_object().into_iter().flatten() {
            match entry.as_str() {
                Some(source) if source.contains(':') => {
                    required(out, Ecosystem::NODE, &format!("{name}@{source}"))
                }
                _ => nested.push(entry),
            }
        }
    }
    out.site.folder = Some(format!("{}/{}", place::SKILL, folder_of(&out.site.file)));
    for (_, command) in entries("scripts") {
        locate(out, text, command);
        out.embedded(&Language::Shell, command, None);
    }
}

/// The `# /// script` block of a Python file.
pub fn inline_metadata(out: &mut Collector, source: &str) -> Result<(), String> {
    let block = source
        .lines()
        .skip_while(|line| line.trim_end() != "# /// script")
        .skip(1)
        .take_while(|line| line.trim_end() != "# ///");
    let document: String = block
        .map_while(|line| line.strip_prefix('#'))
        .flat_map(|line| [line, "\n"])
        .collect();
    if document.is_empty() {
        Ok(())
    } else {
        python_project(out, source, &document)
    }
}

fn python_project(out: &mut Collector, source: &str, document: &str) -> Result<(), String> {
    let table: Value = toml::from_str(document).map_err(|error| error.message().to_owned())?;
    python_table(out, source, "", &table, false);
    Ok(())
}

/// Every tool has its own layout, but all keep packages under a key that says so.
fn python_table(out: &mut Collector, source: &str, key: &str, value: &Value, lists_packages: bool) {
    let lists_packages = lists_packages
        || key.contains("dependenc")
        || listed("requires sources packages dev-packages", key) && !value.is_array()
        || key == "requires";
    match value {
        Value::String(text) if is_url(text) && (key.contains("index") || key == "url") => {
            locate(out, source, text);
            from_source(out, Ecosystem::PYTHON, "*", text);
        }
        Value::Array(items) => {
            for item in items {
                match item.as_str().filter(|_| lists_packages) {
                    Some(requirement) => {
                        locate(out, source, requirement);
                        required(out, Ecosystem::PYTHON, requirement);
                    }
                    None => python_table(out, source, key, item, false),
                }
            }
        }
        Value::Object(entries) if key != "urls" => {
            for (name, entry) in entries {
                let origin = ["git", "url", "index", "source"]
                    .iter()
                    .find_map(|key| entry[key].as_str());
                if !lists_packages || entry.is_array() || name == "python" {
                    python_table(out, source, name, entry, lists_packages);
                    continue;
                }
                locate(out, source, name);
                match origin {
                    Some(origin) => from_source(out, Ecosystem::PYTHON, name, origin),
                    None if entry["path"].is_null() && name != "find" => {
                        required(out, Ecosystem::PYTHON, name)
                    }
                    None => {}
                }
            }
        }
        _ => {}
    }
}

/// A lockfile pins what the manifest declares, so only a download from elsewhere is news.
fn foreign_indexes(out: &mut Collector, ecosystem: Ecosystem, text: &str) {
    for (number, line) in (1..).zip(text.lines()) {
        let is_source = [
            "resolved",
            "registry",
            "Registry",
            "tarball",
            "index-url",
            "url = ",
            "git = ",
        ]
        .iter()
        .any(|key| line.contains(key));
        for url in line
            .split(['"', '\'', ' ', '='])
            .filter(|word| is_source && is_url(word) && !is_default_index(word))
        {
            out.site.line = number;
            from_source(
                out,
                ecosystem,
                "*",
                &url.split('/').take(3).collect::<Vec<_>>().join("/"),
            );
        }
    }
}
