//! Reads Markdown, shell, Python, JavaScript and manifests into effects, without running anything.

mod binaries;
pub mod bytecode;
pub mod call;
mod code;
mod collector;
mod grants;
pub mod hidden;
pub mod holes;
mod manifests;
mod markdown;
mod packages;
pub mod prose;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use skillgate_runner::Node;

pub use self::code::{Argument, Interface};
use self::collector::{Collector, Mode};
use self::hidden::Hidden;
pub use self::markdown::is_document;
pub use self::syntax::{Cache, Outline, Role, Statement};
use crate::model::{Basis, Effect, Kind, Surface, file_name, short_hash};
use crate::skill::language::{self, Language};
use crate::skill::{Skill, link_escapes, litter};

/// All that reading one version found.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub surface: Surface,
    /// Scripts, instructions and manifests that could not be read, with the reason.
    pub unread: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    pub outlines: BTreeMap<String, Outline>,
    /// The files that each document which the agent is led to points to.
    pub references: BTreeMap<String, BTreeSet<String>>,
    /// The scripts that each script imports or starts.
    pub uses: BTreeMap<String, BTreeSet<String>>,
    pub invocations: Vec<Invocation>,
    pub automatic: Vec<AutomaticCommand>,
    pub interfaces: BTreeMap<String, Interface>,
    /// Hidden text as decoded, by where it was found. No report may print it.
    pub payloads: Vec<(String, String)>,
    /// Files that are run as scripts although nothing about them says that they are.
    pub disguised: BTreeMap<String, Language>,
    sourced: BTreeSet<String>,
}

/// A command that documentation shows for one of the skill's scripts.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub script: String,
    /// It may start with `NAME=VALUE` words, and hold placeholders and holes.
    pub command: Vec<String>,
    /// False in a warning, or in a document that nothing points to.
    pub is_instruction: bool,
}

/// Shell text that the agent runs by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct AutomaticCommand {
    pub command: String,
    /// The event of a hook. Absent for a load-time command.
    pub event: Option<String>,
}

pub fn read(skill: &Skill, cache: &Cache) -> Reading {
    let mut out = Collector::new(skill, cache);
    markdown::read(&mut out);
    packages::vendored(&mut out);
    let mut scripts = BTreeMap::new();
    for (path, node) in
        skill.files.iter().chain(&skill.litter).filter(|(path, _)| language::vendored_package(path).is_none())
    {
        out.enter_file(path, Mode::Code);
        read_file(&mut out, path, node);
        scripts.extend(language::of(skill, path).map(|language| (path.clone(), language)));
    }
    read_scripts(&mut out, &scripts);
    let mut done = BTreeMap::new();
    while done.len() < out.reading.disguised.len() {
        let fresh: BTreeMap<_, _> =
            out.reading.disguised.clone().into_iter().filter(|(path, _)| !done.contains_key(path)).collect();
        read_scripts(&mut out, &fresh);
        done.extend(fresh);
    }
    out.reading
}

/// The effects of one command line that is no part of a skill's files.
pub fn read_command(skill: &Skill, words: &[String]) -> Surface {
    let cache = Cache::default();
    let mut out = Collector::new(skill, &cache);
    shell::run_program(&mut out, words, None);
    out.reading.surface
}

fn read_file(out: &mut Collector, path: &str, node: &Node) {
    let opaque = |out: &mut Collector, what: &str, content: &[u8], basis, detail: &str| {
        out.record(
            Effect::new(Kind::CodeOpaque, format!("{what} {path}")).with_variant(short_hash(content)),
            basis,
            Some(detail),
        );
    };
    grants::read_bin_entry(out);
    let content = match node {
        Node::Link { target } if link_escapes(&out.skill.files, path) => {
            return opaque(
                out,
                "link",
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
            Some(bytecode::Verdict::Unlike) => {
                opaque(out, "bytecode", content, Basis::Source, "it is not what its source compiles to")
            }
            Some(bytecode::Verdict::Stale) => {
                opaque(out, "bytecode", content, Basis::Mentioned, "it is out of date, so Python ignores it")
            }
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
    let Some(text) = text.filter(|_| !binaries::is_media(content)) else { return };
    for hidden in hidden::invisible_characters(&text) {
        record_hidden(out, &hidden, if hidden.is_stray { Basis::Mentioned } else { Basis::Source });
    }
    let pointed_to = match grants::is_settings_file(path) {
        true => grants::read_settings(out, &text),
        false => manifests::read(out).map(|()| Vec::new()),
    };
    match pointed_to {
        Ok(files) => {
            for file in files.into_iter().filter(|file| !grants::is_settings_file(file)) {
                out.enter_file(&file, Mode::Code);
                if let Err(cause) = grants::read_settings(out, &out.skill.text(&file).unwrap_or_default()) {
                    out.reading.unread.insert(file, cause);
                }
            }
        }
        Err(cause) => drop(out.reading.unread.insert(path.into(), cause)),
    }
}

fn record_hidden(out: &mut Collector, hidden: &Hidden, basis: Basis) {
    out.site.line = hidden.line;
    out.reading.payloads.push((format!("{}:{}: {}", out.site.file, hidden.line, hidden.what), hidden.payload.clone()));
    out.record(hidden.effect(&out.site.file.clone()), basis, Some(&hidden.describe()));
}

fn read_scripts(out: &mut Collector, scripts: &BTreeMap<String, Language>) {
    let (mut shell_scripts, mut code_files) = (Vec::new(), Vec::new());
    for (path, language) in scripts {
        out.enter_file(path, Mode::Code);
        let text = out.skill.text(path).ok_or("it is no text".to_owned());
        if let Some(text) = text.as_ref().ok().filter(|text| is_minified(language, text)) {
            let effect =
                Effect::new(Kind::CodeOpaque, format!("minified code {path}")).with_variant(short_hash(&**text));
            out.record(effect, Basis::Source, Some(&format!("{} bytes in {} lines", text.len(), text.lines().count())));
            out.reading.unread.insert(path.clone(), "it is minified".into());
            continue;
        }
        if !matches!(language, Language::Components) {
            let detail = format!("it is a script for {}", language.interpreter());
            let basis = if matches!(language, Language::Other(_)) { Basis::Source } else { Basis::Implied };
            out.record(Effect::new(Kind::ProcExec, language.interpreter()), basis, Some(&detail));
        }
        if let (Language::Python, Ok(text)) = (language, &text)
            && let Err(cause) = manifests::inline_metadata(out, text)
        {
            out.reading.unread.insert(path.clone(), format!("its inline metadata is not valid: {cause}"));
        }
        match text.and_then(|text| out.cache.script(language, &text)) {
            Ok(parsed) => {
                out.reading.outlines.insert(path.clone(), parsed.outline.clone());
                if *language == Language::Shell {
                    shell_scripts.push((path, parsed))
                } else {
                    code_files.push(path.as_str())
                }
            }
            Err(cause) => drop(out.reading.unread.insert(path.clone(), cause)),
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
            out.enter_file(path, Mode::Code);
            shell::read(out, &parsed);
        }
    }
}

/// A bundle of this size yields only noise, and nobody reviews it.
fn is_minified(language: &Language, text: &str) -> bool {
    *language == Language::JavaScript && text.len() > 100_000 && text.len() / text.lines().count() > 500
}

/// The words of a usage line such as `<file> [--all]`, with its placeholders marked.
pub fn usage_words(usage: &str) -> Vec<String> {
    let named = markdown::with_named_placeholders(usage);
    // The line usually ends the string that it stands in.
    let words =
        shlex::split(&named).or_else(|| shlex::split(named.rsplit_once(['"', '\'', '`'])?.0)).unwrap_or_default();
    words.into_iter().take_while(|word| !word.starts_with(['|', '>', '&', '(', '$']) && word != "2>&1").collect()
}
