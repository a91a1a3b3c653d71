//! Hands each file of a skill to the reader that it needs.

use std::collections::BTreeMap;

use skillgate_catalogue::languages::Role;
use skillgate_runner::Node;

use super::binaries::{self, Content};
use super::collector::{Collector, Voice};
use super::document::is_document;
use super::reading::Reading;
use super::syntax::{Cache, Prepared, Source};
use super::{
    bytecode, code, data, embedded, grants, hidden, manifests, markdown, notebook, packages, shell,
};
use crate::model::account::{Cause, LineKind};
use crate::model::inventory::Inventory;
use crate::model::{Basis, Effect, Kind, Opacity, Surface, extension, file_name, short_hash};
use crate::skill::language::{self, Language};
use crate::skill::{Skill, declared, link_escapes, litter};

/// Parses the scripts and documents of `skills`, on all cores.
pub fn parse_all<'a>(skills: impl IntoIterator<Item = &'a Skill>) -> Prepared {
    Prepared::of(skills.into_iter().flat_map(|skill| {
        let paths = skill.files.keys();
        paths.filter_map(move |path| source_at(skill, path))
    }))
}

fn source_at<'a>(skill: &'a Skill, path: &str) -> Option<Source<'a>> {
    let Some(language) = language::of(skill, path) else {
        let text = is_document(path).then(|| markdown::text_of(skill, path).ok())?;
        return text.map(|text| (None, text));
    };
    let text = skill.text(path)?;
    (!is_minified(&language, &text)).then_some((Some(language), text))
}

pub fn read(skill: &Skill, cache: &Cache) -> Reading {
    let mut out = Collector::new(skill, cache, embedded::read);
    let components = grants::read(&mut out);
    markdown::read(&mut out, &components);
    packages::vendored(&mut out);
    let mut scripts = BTreeMap::new();
    for (path, node) in skill
        .files
        .iter()
        .chain(&skill.litter)
        .filter(|(path, _)| language::vendored_package(path).is_none())
    {
        out.enter_file(path, Voice::Script);
        read_file(&mut out, path, node);
        scripts.extend(language::of(skill, path).map(|language| (path.clone(), language)));
    }
    for declaration in declared::read(skill).0 {
        if Some(declaration.file.as_str()) != skill.main_file() {
            out.enter_file(&declaration.file, Voice::Script);
            out.claim_file(LineKind::Read);
        }
    }
    read_scripts(&mut out, &scripts);
    let mut done = BTreeMap::new();
    while done.len() < out.reading.disguised.len() {
        let fresh: BTreeMap<_, _> = out
            .reading
            .disguised
            .clone()
            .into_iter()
            .filter(|(path, _)| !done.contains_key(path))
            .collect();
        read_scripts(&mut out, &fresh);
        done.extend(fresh);
    }
    out.reading
}

/// For a caller that has no [`Reading`] of the skill.
pub fn inventory(skill: &Skill) -> Inventory {
    read(skill, &Cache::default()).inventory
}

/// The effects of one command line that is no part of a skill's files.
pub fn read_command(skill: &Skill, words: &[String]) -> Surface {
    let cache = Cache::default();
    let mut out = Collector::new(skill, &cache, embedded::read);
    shell::run_program(&mut out, words, None);
    out.reading.surface
}

/// What text that is handed to the agent tells it, where that text is no part of a skill's files.
pub fn read_instructions(text: &str) -> Reading {
    // The indentation of a docstring would make a sample of it, and the heading keeps it from being a header.
    let lines: Vec<_> = text.lines().map(str::trim_start).collect();
    let document = Node::file(format!("#\n\n{}\n", lines.join("\n")));
    let skill = Skill {
        files: [("SKILL.md".into(), document)].into(),
        ..Skill::default()
    };
    read(&skill, &Cache::default())
}

fn read_file(out: &mut Collector, path: &str, node: &Node) {
    grants::read_bin_entry(out);
    let skill = out.skill;
    if let Node::Link { target } = node
        && link_escapes(&skill.files, path)
    {
        let detail = format!("it leads out of the skill, to {target}");
        return out.opaque_file(
            Opacity::Link,
            path,
            target.as_bytes(),
            Basis::Source,
            &detail,
        );
    }
    let Some(content) = skill.content(path) else {
        return;
    };
    if skill.litter.contains_key(path) && !litter::is_in_git(path) {
        return check_cache(out, path, content);
    }
    let text = skill.text(path);
    match binaries::classify(path, content, text.is_some()) {
        Content::Text => read_text(out, path, &text.unwrap_or_default()),
        Content::Media => out.claim_file(LineKind::Inert),
        Content::Opaque(what) => {
            let detail = format!("{} bytes, SHA-256 {}", content.len(), short_hash(content));
            out.opaque_file(what, path, content, Basis::Source, &detail);
        }
    }
}

/// Python runs a cache in place of its source.
fn check_cache(out: &mut Collector, path: &str, content: &[u8]) {
    let source = out.skill.source_of_cache(path);
    let (basis, detail) = match source
        .map(|source| bytecode::check(file_name(path), content, source))
    {
        Some(bytecode::Verdict::Unlike) => (Basis::Source, "it is not what its source compiles to"),
        Some(bytecode::Verdict::Stale) => {
            (Basis::Mentioned, "it is out of date, so Python ignores it")
        }
        _ => return,
    };
    out.opaque_file(Opacity::Bytecode, path, content, basis, detail);
}

/// Scripts are left for later, since they are read together.
fn read_text(out: &mut Collector, path: &str, text: &str) {
    for hidden in hidden::invisible_characters(text) {
        let basis = if hidden.is_stray {
            Basis::Mentioned
        } else {
            Basis::Source
        };
        out.hidden(&hidden, basis);
    }
    let is_script = language::of(out.skill, path).is_some();
    let compiled = language::described(path).filter(|it| it.role == Role::Code && !is_script);
    if let Some(language) = compiled {
        out.unreadable(path, Cause::Language(language.title.clone()));
    } else if extension(path) == "ipynb" {
        if let Err(cause) = notebook::read(out, text) {
            out.unreadable(path, cause);
        }
    } else if data::is_licence(path) {
        out.claim_file(LineKind::Inert);
    }
    manifests::read(out, text);
}

fn read_scripts(out: &mut Collector, scripts: &BTreeMap<String, Language>) {
    let (mut shell_scripts, mut code_files) = (Vec::new(), Vec::new());
    for (path, language) in scripts {
        out.enter_file(path, Voice::Script);
        let text = out.skill.text(path).ok_or(Cause::NotText);
        if let Some(text) = text
            .as_ref()
            .ok()
            .filter(|text| is_minified(language, text))
        {
            let detail = format!("{} bytes in {} lines", text.len(), text.lines().count());
            out.opaque_file(
                Opacity::Minified,
                path,
                text.as_bytes(),
                Basis::Source,
                &detail,
            );
            continue;
        }
        if !matches!(language, Language::Components) {
            let detail = format!("it is a script for {}", language.interpreter());
            let basis = if matches!(language, Language::Other(_)) {
                Basis::Source
            } else {
                Basis::Implied
            };
            out.record(
                Effect::new(Kind::ProcExec, language.interpreter()),
                basis,
                Some(&detail),
            );
        }
        if let (Language::Python, Ok(text)) = (language, &text)
            && let Err(cause) = manifests::inline_metadata(out, text)
        {
            out.unreadable(
                path,
                Cause::Invalid(format!("in its inline metadata, {cause}")),
            );
        }
        match text.and_then(|text| out.cache.script(language, &text)) {
            Ok(parsed) => {
                out.reading
                    .outlines
                    .insert(path.clone(), parsed.outline.clone());
                if *language == Language::Shell {
                    shell_scripts.push((path, parsed))
                } else {
                    code_files.push(path.as_str())
                }
            }
            Err(cause) => out.unreadable(path, cause),
        }
    }
    code::read_files(out, &code_files);
    // A library is read as part of the script that sources it, which sets its variables; so it must come later.
    let sourcing: String = shell_scripts
        .iter()
        .flat_map(|(_, parsed)| parsed.text.lines())
        .filter(|line| line.contains("source ") || line.trim_start().starts_with(". "))
        .collect();
    shell_scripts.sort_by_key(|(path, _)| sourcing.contains(file_name(path)));
    for (path, parsed) in shell_scripts {
        if !out.reading.sourced.contains(path) {
            out.enter_file(path, Voice::Script);
            shell::read(out, &parsed);
        }
    }
}

/// A bundle of this size yields only noise, and nobody reviews it.
fn is_minified(language: &Language, text: &str) -> bool {
    *language == Language::JavaScript
        && text.len() > 100_000
        && text.len() / text.lines().count() > 500
}
