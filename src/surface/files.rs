//! Hands each file of a skill to the reader that it needs.

use std::collections::BTreeMap;

use skillgate_runner::Node;

use super::collector::{Collector, Voice};
use super::reading::Reading;
use super::syntax::Cache;
use super::{
    binaries, bytecode, code, embedded, grants, hidden, manifests, markdown, packages, shell,
};
use crate::model::account::Cause;
use crate::model::{Basis, Effect, Kind, Opacity, Surface, file_name, short_hash};
use crate::skill::language::{self, Language};
use crate::skill::{Skill, link_escapes, litter};

pub fn read(skill: &Skill, cache: &Cache) -> Reading {
    let mut out = Collector::new(skill, cache, embedded::read);
    markdown::read(&mut out);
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

/// The effects of one command line that is no part of a skill's files.
pub fn read_command(skill: &Skill, words: &[String]) -> Surface {
    let cache = Cache::default();
    let mut out = Collector::new(skill, &cache, embedded::read);
    shell::run_program(&mut out, words, None);
    out.reading.surface
}

fn read_file(out: &mut Collector, path: &str, node: &Node) {
    let opaque = |out: &mut Collector, what, content: &[u8], basis, detail: &str| {
        out.opaque_file(what, path, content, basis, detail);
    };
    grants::read_bin_entry(out);
    let content = match node {
        Node::Link { target } if link_escapes(&out.skill.files, path) => {
            return opaque(
                out,
                Opacity::Link,
                target.as_bytes(),
                Basis::Source,
                &format!("it leads out of the skill, to {target}"),
            );
        }
        Node::File { content, .. } => content,
        _ => return,
    };
    if out.skill.litter.contains_key(path) && !litter::is_in_git(path) {
        let source = out.skill.source_of_cache(path);
        return match source.map(|source| bytecode::check(file_name(path), content, source)) {
            Some(bytecode::Verdict::Unlike) => opaque(
                out,
                Opacity::Bytecode,
                content,
                Basis::Source,
                "it is not what its source compiles to",
            ),
            Some(bytecode::Verdict::Stale) => opaque(
                out,
                Opacity::Bytecode,
                content,
                Basis::Mentioned,
                "it is out of date, so Python ignores it",
            ),
            _ => {}
        };
    }
    let text = out.skill.text(path);
    if let Some(what) = binaries::opaque_kind(path, content, text.is_some()) {
        return opaque(
            out,
            what,
            content,
            Basis::Source,
            &format!("{} bytes, SHA-256 {}", content.len(), short_hash(content)),
        );
    }
    let Some(text) = text.filter(|_| !binaries::is_media(content)) else {
        return;
    };
    for hidden in hidden::invisible_characters(&text) {
        out.hidden(
            &hidden,
            if hidden.is_stray {
                Basis::Mentioned
            } else {
                Basis::Source
            },
        );
    }
    let pointed_to = match grants::is_settings_file(path) {
        true => grants::read_settings(out, &text),
        false => manifests::read(out).map(|()| Vec::new()),
    };
    match pointed_to {
        Ok(files) => {
            for file in files
                .into_iter()
                .filter(|file| !grants::is_settings_file(file))
            {
                out.enter_file(&file, Voice::Script);
                if let Err(cause) =
                    grants::read_settings(out, &out.skill.text(&file).unwrap_or_default())
                {
                    out.unreadable(&file, Cause::Invalid(cause));
                }
            }
        }
        Err(cause) => out.unreadable(path, Cause::Invalid(cause)),
    }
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
