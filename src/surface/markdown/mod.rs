//! Reads instructions: which documents the agent is pointed to, and the commands and directives in them.

mod foreign;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use self::foreign::{powershell_downloads, secrets_in_foreign_code};
use super::collector::{Collector, Voice};
use super::document::{Document, Snippet, SnippetKind};
use super::holes::{CLOSE, OPEN};
use super::{grants, shell};
use crate::model::account::Cause;
use crate::model::{Basis, extension, file_name, folder_of, listed, place};
use crate::skill::language::{self, Language};
use crate::skill::{Skill, is_main_file, resolve_link};

const SHELL_FENCES: &str =
    "bash sh shell zsh console terminal shell-session shellscript shellsession fish";
const UNLABELLED_FENCES: &str = "text txt plaintext plain markdown md powershell ps1 pwsh cmd bat";
const MAX_DOCUMENT_BYTES: usize = 4 << 20;

pub fn is_document(path: &str) -> bool {
    listed("md mdx markdown mdc", &extension(path))
}

/// Whether an agent loads this file without being pointed to it.
fn is_entry_point(path: &str) -> bool {
    let is_component = !path.contains("node_modules/")
        && path
            .split('/')
            .rev()
            .skip(1)
            .any(|folder| listed("commands agents output-styles", folder));
    is_main_file(file_name(path))
        || is_document(path) && is_component
        || listed("CLAUDE.md AGENTS.md", path)
}

pub fn read(out: &mut Collector) {
    let (skill, finder) = (out.skill, Finder::new(out.skill));
    let mut pending: Vec<&str> = skill
        .files
        .keys()
        .map(String::as_str)
        .filter(|path| is_entry_point(path))
        .collect();
    let mut reached: BTreeSet<&str> = pending.iter().copied().collect();
    while let Some(path) = pending.pop() {
        let is_instructions = is_document(path)
            || listed("txt rst prompt", &extension(path))
                && !path.contains("requirements")
                && !path.to_lowercase().contains("licen");
        let Some(document) = is_instructions
            .then(|| read_document(out, path, Voice::Command))
            .flatten()
        else {
            continue;
        };
        let named: BTreeSet<_> = document
            .names
            .iter()
            .flat_map(|name| finder.files_named(path, name))
            .filter(|named| *named != path)
            .collect();
        pending.extend(named.iter().filter(|named| reached.insert(named)));
        out.reading
            .references
            .insert(path.into(), named.into_iter().map(Into::into).collect());
    }
    for path in skill
        .files
        .keys()
        .filter(|path| is_document(path) && !reached.contains(path.as_str()))
    {
        read_document(out, path, Voice::Mention);
    }
}

/// Finds the files that a word of a document points to.
struct Finder<'a> {
    skill: &'a Skill,
    by_name: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Finder<'a> {
    fn new(skill: &'a Skill) -> Self {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        skill.files.keys().for_each(|path| {
            by_name
                .entry(file_name(path))
                .or_default()
                .push(path.as_str())
        });
        Finder { skill, by_name }
    }

    fn files_named(&self, from: &str, word: &str) -> Vec<&'a str> {
        if let Some(candidates) = self.by_name.get(file_name(word)) {
            let beside = resolve_link(from, word);
            let exact: Vec<_> = candidates
                .iter()
                .copied()
                .filter(|path| beside.as_deref() == Some(path) || word.ends_with(path))
                .collect();
            return if exact.is_empty() {
                candidates.clone()
            } else {
                exact
            };
        }
        // A folder, or a pattern within one, points to all that it holds.
        let folder = if word.ends_with('/') || word.contains('*') {
            folder_of(word.split('*').next().unwrap_or_default())
        } else {
            word
        };
        let candidates = [
            resolve_link(from, folder),
            Some(folder.trim_start_matches(['.', '/']).into()),
        ];
        let within = |folder: String| {
            let prefix = format!("{folder}/");
            self.skill
                .files
                .range(prefix.clone()..)
                .map(|(path, _)| path.as_str())
                .take_while(move |path| path.starts_with(&prefix))
        };
        candidates.into_iter().flatten().flat_map(within).collect()
    }
}

fn read_document(out: &mut Collector, path: &str, voice: Voice) -> Option<Rc<Document>> {
    out.enter_file(path, voice);
    let Some(text) = out
        .skill
        .text(path)
        .filter(|text| text.len() <= MAX_DOCUMENT_BYTES)
    else {
        if voice == Voice::Command && out.skill.files[path].content().is_some() {
            let is_text = out.skill.text(path).is_some();
            out.unreadable(
                path,
                if is_text {
                    Cause::TooLarge(MAX_DOCUMENT_BYTES >> 20)
                } else {
                    Cause::NotText
                },
            );
        }
        return None;
    };
    // Markdown also ends a line at a carriage return alone.
    let text = if text.contains('\r') {
        text.replace('\r', "\n").into()
    } else {
        text
    };
    let document = out.cache.document(&text);
    if is_entry_point(path) {
        grants::read_header(out, &text, &document.header);
        if let Some((line, cause)) = &document.header.problem {
            out.reading.warnings.push(format!(
                "{path}:{line}: the header is not valid YAML ({cause}). Agents still \
                load such a file, so it was read key by key."
            ));
        }
    }
    for (line, directive) in &document.directives {
        out.site.line = *line;
        if directive.is_quoted && document.discusses_attacks {
            out.mention(directive.effect())
        } else {
            out.emit(directive.effect())
        }
    }
    for hidden in &document.hidden {
        out.hidden(
            hidden,
            if voice == Voice::Mention {
                Basis::Mentioned
            } else {
                Basis::Source
            },
        );
    }
    for (line, secret) in &document.secret_reads {
        out.site.line = *line;
        out.site.voice = if voice == Voice::Mention {
            voice
        } else {
            Voice::Suggestion
        };
        out.possible_path(secret);
    }
    for (line, url) in &document.links {
        out.site.line = *line;
        out.mention_url(url);
    }
    for snippet in &document.snippets {
        let spoken = match snippet.kind {
            _ if snippet.is_warning || voice == Voice::Mention => Voice::Mention,
            SnippetKind::Inline if snippet.is_aside => Voice::Aside,
            SnippetKind::Inline => Voice::Suggestion,
            _ => Voice::Command,
        };
        out.enter_file(path, spoken);
        out.site.line = snippet.line;
        read_snippet(out, snippet, is_entry_point(path));
    }
    Some(document)
}

fn read_snippet(out: &mut Collector, snippet: &Snippet, is_loaded: bool) {
    let Snippet { text, line, .. } = snippet;
    let language = match &snippet.kind {
        SnippetKind::LoadTime if is_loaded => {
            return grants::automatic_command(out, "load-time command", text, None);
        }
        SnippetKind::LoadTime | SnippetKind::Inline => "",
        SnippetKind::Fence(language) => language.as_str(),
    };
    if listed(SHELL_FENCES, language) {
        return read_commands(out, &without_prompts(text), *line);
    }
    if language.is_empty() || listed(UNLABELLED_FENCES, language) {
        let commands = only_commands(out, &without_prompts(text));
        read_commands(out, &commands, *line);
    }
    if listed("powershell ps1 pwsh", language) {
        (*line..)
            .zip(text.lines())
            .for_each(|(line, text)| powershell_downloads(out, line, text));
    }
    if snippet.kind == SnippetKind::Inline || out.site.voice == Voice::Mention {
        return;
    }
    // Sample code is a note, but a secret that it reads counts in a fence of any language.
    out.site.voice = Voice::Sample;
    let sample = match language {
        "python" | "py" | "python3" => Some(Language::Python),
        "javascript" | "js" | "node" | "mjs" | "typescript" | "ts" => Some(Language::TypeScript),
        _ => None,
    };
    match sample {
        Some(sample) => out.embedded(&sample, text, Some(*line)),
        None => (*line..)
            .zip(text.lines())
            .for_each(|(line, text)| secrets_in_foreign_code(out, line, text)),
    }
}

fn read_commands(out: &mut Collector, commands: &str, line: u32) {
    if commands.trim().is_empty() {
        return;
    }
    let commands = with_named_placeholders(commands);
    match out.cache.script(&Language::Shell, &commands) {
        // A stray quote must not swallow the commands after it, and what is not shell must not pass for commands.
        Ok(parsed) if !parsed.outline.gaps.is_empty() && commands.lines().count() > 1 => {
            logical_lines(&only_commands(out, &commands))
                .into_iter()
                .for_each(|(offset, command)| {
                    out.embedded(&Language::Shell, &command, Some(line + offset))
                });
        }
        _ => out.embedded(&Language::Shell, &commands, Some(line)),
    }
}

/// Lines with their continuations, each with the number of lines before it.
fn logical_lines(text: &str) -> Vec<(u32, String)> {
    let mut lines: Vec<(u32, String)> = Vec::new();
    for (offset, line) in (0..).zip(text.lines()) {
        match lines
            .last_mut()
            .filter(|(_, earlier)| earlier.ends_with('\\'))
        {
            Some((_, earlier)) => earlier.extend(["\n", line.trim_end()]),
            None => lines.push((offset, line.trim_end().into())),
        }
    }
    lines
}

/// Rebuilds `text` from the lines that `keep` returns, each on its own line number.
fn rewrite(text: &str, keep: impl Fn(&str) -> Option<&str>) -> String {
    let blank = |line: &str| "\n".repeat(line.matches('\n').count());
    logical_lines(text)
        .iter()
        .map(|(_, line)| keep(line).map_or_else(|| blank(line), str::to_owned) + "\n")
        .collect()
}

/// Where some lines have a prompt, the others are output.
fn without_prompts(text: &str) -> String {
    let has_prompts = text.lines().any(|line| line.trim_start().starts_with("$ "));
    rewrite(text, |line| {
        let starts_known = || {
            line.split_whitespace()
                .next()
                .is_some_and(shell::is_known_program)
        };
        line.trim_start()
            .strip_prefix("$ ")
            .or((!has_prompts || starts_known()).then_some(line))
    })
}

/// Where nothing says that text is shell, only lines that start a well-known program or a script of the skill are.
fn only_commands(out: &Collector, text: &str) -> String {
    rewrite(text, |line| {
        let mut words = line
            .split_whitespace()
            .skip_while(|word| word.contains('=') && !word.starts_with('-'));
        let (first, second) = (words.next()?.trim_matches(['"', '\'']), words.next());
        let is_own = first.contains('/')
            && out
                .own_file(first)
                .is_some_and(|file| language::of(out.skill, &file).is_some());
        let is_sentence = listed("go find security source head tail env export node", first)
            && !line.contains(['-', '/', '.', '=', '$']);
        let has_arguments = second.is_some_and(|second| {
            !second.starts_with(['=', ':', '(', '+', '>', '→', '—']) && second != "-"
        });
        (has_arguments && (is_own || shell::is_known_program(first) && !is_sentence))
            .then_some(line)
    })
}

/// `<input file>` would parse as two redirections, and the skill's folder goes by many names.
pub fn with_named_placeholders(commands: &str) -> String {
    let (mut named, mut rest) = (String::new(), commands);
    while let Some((before, open)) = rest.split_once('<') {
        named.push_str(before);
        let inside = open.split_once('>').filter(|(inside, _)| {
            let is_name = inside.starts_with(|first: char| first.is_alphanumeric() || first == '.')
                && !inside.ends_with(' ')
                && inside.len() <= 80;
            is_name
                && !inside.contains(['\n', '<', '"', '\'', '$', ';', '&'])
                && !before.ends_with('<')
                && !named.ends_with('<')
        });
        rest = match inside {
            Some((inside, after)) => {
                named.extend([
                    OPEN.to_string(),
                    inside
                        .replace([' ', '(', ')', ','], "_")
                        .replace('|', "¦")
                        .replace('/', "∕"),
                    CLOSE.to_string(),
                ]);
                after
            }
            None => {
                named.push('<');
                open
            }
        };
    }
    (named + rest)
        .replace("${baseDir}", place::SKILL)
        .replace("{baseDir}", place::SKILL)
}

/// The words of a usage line such as `<file> [--all]`, with its placeholders marked.
pub fn usage_words(usage: &str) -> Vec<String> {
    let named = with_named_placeholders(usage);
    // The line usually ends the string that it stands in.
    let words = shlex::split(&named)
        .or_else(|| shlex::split(named.rsplit_once(['"', '\'', '`'])?.0))
        .unwrap_or_default();
    words
        .into_iter()
        .take_while(|word| !word.starts_with(['|', '>', '&', '(', '$']) && word != "2>&1")
        .collect()
}
