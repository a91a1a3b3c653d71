//! The packages of a Python project, of a script's own metadata, and of a conda environment.

use serde_json::Value;
use skillgate_catalogue::manifests::MANIFESTS;

use super::evidence::locate;
use crate::model::Ecosystem;
use crate::model::account::LineKind;
use crate::model::inventory::{Need, Registry, Requirement, Wanted};
use crate::model::names::is_url;
use crate::skill::header;
use crate::skill::language::Language;
use crate::surface::collector::Collector;
use crate::surface::document::Lines;
use crate::surface::layout::{Layout, Node};
use crate::surface::packages::{from_source, list, required};

pub fn read_project(out: &mut Collector, text: &str) -> Result<(), String> {
    table(
        out,
        text,
        "",
        &header::parse_toml(text)?,
        false,
        Need::Declared,
    );
    claim_inert_lines(out, text);
    Ok(())
}

/// The `# /// script` block of a Python file.
pub fn inline_metadata(out: &mut Collector, source: &str) -> Result<(), String> {
    let after_opener = source
        .lines()
        .skip_while(|line| line.trim_end() != "# /// script")
        .skip(1);
    let block = after_opener.take_while(|line| line.trim_end() != "# ///");
    let lines: Vec<_> = block.map_while(|line| line.strip_prefix('#')).collect();
    table(
        out,
        source,
        "",
        &header::parse_toml(&lines.join("\n"))?,
        false,
        Need::Declared,
    );
    Ok(())
}

pub fn read_conda(out: &mut Collector, text: &str) -> Result<(), String> {
    let value = header::parse_yaml(text).map_err(|error| error.to_string())?;
    let layout = Layout::of(text, 0);
    let environment = Node::top(&value, &layout);
    for entry in environment.get("dependencies").items() {
        for item in entry.get("pip").items().into_iter().chain([entry]) {
            if let Some(requirement) = item.value.as_str().and_then(|it| it.rsplit("::").next()) {
                out.site.line = item.line;
                let is_for_pip = entry.value.is_object();
                required(
                    out,
                    Ecosystem::PYTHON,
                    requirement,
                    is_for_pip.then_some(Need::Declared),
                );
            }
        }
    }
    for channel in environment.get("channels").items() {
        if let Some(url) = channel.value.as_str().filter(|name| is_url(name)) {
            out.site.line = channel.line;
            from_source(out, Ecosystem::PYTHON, "*", url);
        }
    }
    Ok(())
}

/// Every tool has its own layout, but all keep packages under a key that says so.
fn table(
    out: &mut Collector,
    source: &str,
    key: &str,
    value: &Value,
    is_in_packages: bool,
    need: Need,
) {
    let need = match &MANIFESTS.python {
        known if known.optional.has(key) => Need::Optional,
        known if known.development.has(key) => Need::Development,
        known if known.constraints.has(key) => Need::Constraint,
        _ => need,
    };
    let lists_packages = is_in_packages
        || key.contains("dependenc")
        || key == "requires"
        || MANIFESTS.python.package_tables.has(key) && !value.is_array();
    match value {
        _ if MANIFESTS.python.command_tables.has(key) && !lists_packages => {
            commands(out, source, value)
        }
        Value::String(text)
            if is_url(text) && (key.contains("index") || key == "url" || key == "find-links") =>
        {
            locate(out, source, text);
            from_source(out, Ecosystem::PYTHON, "*", text);
        }
        Value::Array(items) => {
            for item in items {
                match item.as_str().filter(|_| lists_packages) {
                    Some(requirement) => {
                        locate(out, source, requirement);
                        required(out, Ecosystem::PYTHON, requirement, Some(need));
                    }
                    None => table(out, source, key, item, false, need),
                }
            }
        }
        Value::Object(entries) if key != "urls" => {
            for (name, entry) in entries {
                if lists_packages && !entry.is_array() && name != "python" {
                    locate(out, source, name);
                    package(out, name, entry, need);
                } else {
                    table(out, source, name, entry, lists_packages, need);
                }
            }
        }
        _ => {}
    }
}

/// A value with no blank names a function of the project's own.
fn commands(out: &mut Collector, source: &str, value: &Value) {
    match value {
        Value::String(command) if command.contains(' ') => {
            locate(out, source, command);
            out.embedded(&Language::Shell, command, None);
        }
        Value::Array(items) => items.iter().for_each(|item| commands(out, source, item)),
        Value::Object(entries) => {
            for (_, entry) in entries.iter().filter(|(key, _)| *key != "help") {
                commands(out, source, entry);
            }
        }
        _ => {}
    }
}

fn package(out: &mut Collector, name: &str, entry: &Value, need: Need) {
    let listed = |wanted| Requirement::new(Registry::Pypi, name, wanted, need);
    match MANIFESTS
        .python
        .origins
        .iter()
        .find_map(|key| entry[key].as_str())
    {
        Some(origin) => {
            list(out, listed(Wanted::Elsewhere(origin.into())));
            from_source(out, Ecosystem::PYTHON, name, origin)
        }
        None if entry["path"].is_null() && name != "find" => {
            let version = entry.as_str().or(entry["version"].as_str());
            list(out, listed(in_table(version.unwrap_or_default())));
            required(out, Ecosystem::PYTHON, name, None)
        }
        None => {}
    }
}

/// Pipenv writes PEP 440. Poetry also has a bare version, `^` and `~`, which pip does not take.
fn in_table(version: &str) -> Wanted {
    let lowest = version.trim_start_matches(['^', '~']);
    let numbers: Vec<u64> = lowest.split('.').map_while(|it| it.parse().ok()).collect();
    let last = numbers.len().saturating_sub(1);
    let raised = match version.chars().next() {
        _ if numbers.is_empty() => return Wanted::parse(Registry::Pypi, version),
        Some('^') => numbers.iter().position(|it| *it > 0).unwrap_or(last),
        Some('~') => last.min(1),
        _ => return Wanted::parse(Registry::Pypi, &format!("=={version}")),
    };
    let kept: String = numbers[..raised]
        .iter()
        .map(|it| format!("{it}."))
        .collect();
    Wanted::Range(format!(
        ">={lowest},<{kept}{}",
        numbers[raised].saturating_add(1)
    ))
}

fn claim_inert_lines(out: &mut Collector, text: &str) {
    let Ok(document) = toml_edit::Document::parse(text) else {
        return;
    };
    let Some(project) = document.get("project").and_then(|it| it.as_table()) else {
        return;
    };
    let lines = Lines::of(text);
    for key in MANIFESTS.python.inert.iter() {
        if let Some(span) = project.get(key).and_then(|item| item.as_value()?.span()) {
            out.claim_lines(lines.at(span.start)..=lines.at(span.end), LineKind::Inert);
        }
    }
}
