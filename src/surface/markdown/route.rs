//! Goes from the documents that an agent loads to all that they point to.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use skillgate_catalogue::languages::Role;
use skillgate_catalogue::markdown::MARKDOWN;
use skillgate_runner::Node;

use super::finder::Finder;
use super::page::{Page, Standing};
use crate::model::account::{Cause, LineKind};
use crate::model::matching::name_matches;
use crate::model::{extension, file_name};
use crate::skill::language::{self, Language};
use crate::skill::{Skill, link_escapes};
use crate::surface::binaries::{self, Content};
use crate::surface::collector::{Collector, Voice};
use crate::surface::document::{Document, is_document};
use crate::surface::grants::{self, Components, Inline};

const MAX_DOCUMENT_BYTES: usize = 4 << 20;

struct Route<'r, 'a> {
    out: &'r mut Collector<'a>,
    finder: Finder<'a>,
    reached: BTreeSet<&'r str>,
    pending: Vec<&'r str>,
    /// The text of all scripts.
    code: OnceCell<String>,
}

pub fn read<'r>(out: &'r mut Collector, components: &'r Components) {
    let skill = out.skill;
    let loaded = components.documents.keys().map(String::as_str);
    let mut route = Route {
        out,
        finder: Finder::new(skill),
        reached: loaded.clone().collect(),
        pending: loaded.collect(),
        code: OnceCell::new(),
    };
    for inline in &components.inline {
        route.read_inline(inline);
    }
    while let Some(path) = route.pending.pop() {
        match components.documents.get(path) {
            Some(header) => route.read_file(path, Standing::Loaded, Some(header)),
            None if is_document(path) || is_plain_instructions(skill, path) => {
                route.read_file(path, Standing::PointedTo, None)
            }
            None => {}
        }
    }
    for path in skill.files.keys() {
        match components.loadable.get(path) {
            _ if !is_document(path) || route.reached.contains(path.as_str()) => {}
            Some(header) => route.read_file(path, Standing::Loadable, Some(header)),
            None if is_reference(path) => route.read_file(path, Standing::Shelved, None),
            None => route.read_file(path, Standing::Stray, None),
        }
    }
    route.note_scripts_without_a_language();
}

impl<'r, 'a: 'r> Route<'r, 'a> {
    fn read_inline(&mut self, inline: &Inline) {
        let document = self.read_text(
            &inline.file,
            &inline.text,
            Standing::Loaded,
            Some(inline.line),
        );
        self.follow(&inline.file, &document);
    }

    fn read_file(&mut self, path: &str, standing: Standing, header: Option<&str>) {
        let skill = self.out.skill;
        let text = match text_of(skill, path) {
            Ok(text) => text,
            // A link out of the skill is a finding.
            Err(_) if !standing.is_reached() || link_escapes(&skill.files, path) => return,
            Err(_) if is_opaque_program(skill, path) => return,
            Err(cause) => return self.out.unreadable(path, cause),
        };
        let document = self.read_text(path, &text, standing, None);
        if extension(path).is_empty() {
            self.page(path, standing, None).read_unmarked(&text);
        }
        self.out.enter_file(path, Voice::Command);
        if is_document(path) || !self.is_named_by_a_script(path) {
            self.out.claim_file(LineKind::Prose);
        }
        if let Some(format) = header {
            self.warn_of_broken_header(path, &document);
            grants::read_header(self.out, format, &text, &document.header);
        }
        if standing.is_reached() {
            self.follow(path, &document);
        }
    }

    fn read_text(
        &mut self,
        path: &str,
        text: &str,
        standing: Standing,
        at_line: Option<u32>,
    ) -> Arc<Document> {
        let document = self.out.cache.document(text);
        self.page(path, standing, at_line).read(&document);
        document
    }

    fn page<'p>(
        &'p mut self,
        path: &'p str,
        standing: Standing,
        at_line: Option<u32>,
    ) -> Page<'p, 'a> {
        Page {
            out: self.out,
            path,
            standing,
            at_line,
        }
    }

    /// Such a file may be a list that the script goes by, so it is left to be checked as data too.
    fn is_named_by_a_script(&self, path: &str) -> bool {
        let skill = self.out.skill;
        let all_code = || {
            let scripts = skill
                .files
                .keys()
                .filter(|file| language::of(skill, file).is_some());
            scripts.filter_map(|script| skill.text(script)).collect()
        };
        self.code.get_or_init(all_code).contains(file_name(path))
    }

    fn warn_of_broken_header(&mut self, path: &str, document: &Document) {
        if let Some((line, cause)) = &document.header.problem {
            self.out.reading.warnings.push(format!(
                "{path}:{line}: the header is not valid YAML ({cause}). Agents still \
                load such a file, so it was read key by key."
            ));
        }
    }

    fn follow(&mut self, path: &str, document: &Document) {
        let references = self.out.reading.references.entry(path.into()).or_default();
        for name in &document.names {
            for named in self.finder.files_named(path, name) {
                if named != path && references.insert(named.into()) && self.reached.insert(named) {
                    self.pending.push(named);
                }
            }
        }
    }

    /// A shell runs a text file with no `#!` line as a script of its own.
    fn note_scripts_without_a_language(&mut self) {
        let (skill, reading) = (self.out.skill, &mut self.out.reading);
        let invoked = reading
            .invocations
            .iter()
            .filter(|it| it.is_instruction)
            .map(|it| it.script.as_str());
        let is_executable = |path: &&str| {
            matches!(
                skill.files.get(*path),
                Some(Node::File {
                    executable: true,
                    ..
                })
            )
        };
        for path in invoked.chain(self.reached.iter().copied().filter(is_executable)) {
            if is_unnamed_kind(skill, path) && skill.text(path).is_some() {
                reading
                    .disguised
                    .entry(path.into())
                    .or_insert(Language::Shell);
            }
        }
    }
}

pub fn text_of<'a>(skill: &'a Skill, path: &str) -> Result<Cow<'a, str>, Cause> {
    match skill.text(path).ok_or(Cause::NotText)? {
        text if text.len() > MAX_DOCUMENT_BYTES => Err(Cause::TooLarge(MAX_DOCUMENT_BYTES >> 20)),
        // Markdown also ends a line at a carriage return alone.
        text if text.contains('\r') => Ok(text.replace('\r', "\n").into()),
        text => Ok(text),
    }
}

/// Whether a file that is no Markdown is instructions all the same, once the agent is pointed to it.
fn is_plain_instructions(skill: &Skill, path: &str) -> bool {
    language::described(path).is_some_and(|language| language.role == Role::Prose)
        && !is_exempt(path)
        || is_unnamed_kind(skill, path)
}

/// Neither its name nor its first line says what it is.
fn is_unnamed_kind(skill: &Skill, path: &str) -> bool {
    !file_name(path).contains('.')
        && language::described(path).is_none()
        && language::of(skill, path).is_none()
        && !is_exempt(path)
}

/// A binary with no suffix is there to be run, and is a finding.
fn is_opaque_program(skill: &Skill, path: &str) -> bool {
    let is_opaque =
        |content| matches!(binaries::classify(path, content, false), Content::Opaque(_));
    extension(path).is_empty()
        && skill.text(path).is_none()
        && skill.content(path).is_some_and(is_opaque)
}

fn is_reference(path: &str) -> bool {
    let mut folders = path.rsplit('/').skip(1);
    folders.any(|name| MARKDOWN.reference_folders.has(name))
}

fn is_exempt(path: &str) -> bool {
    let lower = path.to_lowercase();
    MARKDOWN
        .not_instructions
        .any(|pattern| name_matches(pattern, &lower))
}
