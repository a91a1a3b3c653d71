//! Follows redirections and here-documents.

use std::rc::Rc;

use super::state::{FIELD, Shell, Texts};
use super::stream::{Stream, Streams};
use crate::model::{Kind, extension};
use crate::skill::language::Language;
use crate::surface::syntax::{Node, children, fields, line_of};

/// What the redirections of one statement come to.
#[derive(Default)]
struct Redirections<'tree> {
    input: Option<Stream>,
    /// The files that get its standard output.
    outputs: Texts,
    /// That of a here-document.
    first_line: Option<u32>,
    /// The grammar puts the rest of a here-document's line inside its node.
    continuation: Vec<Node<'tree>>,
    /// And the words that follow a redirection inside that.
    late_words: Vec<Texts>,
}

impl Shell<'_, '_> {
    pub(super) fn redirected(&mut self, node: Node, input: Option<&Stream>) -> Streams {
        let mut found = Redirections {
            input: input.cloned(),
            ..Redirections::default()
        };
        let body = node.child_by_field_name("body");
        for redirect in children(node) {
            if Some(redirect) != body {
                self.gather(redirect, &mut found);
            }
        }
        if let Some(command) = body.and_then(last_command) {
            let place = (Rc::as_ptr(&self.script), command.id());
            self.late_words.insert(place, found.late_words);
        }
        let input = found.input.as_ref();
        let mut printed = match body {
            Some(body) => self.statement(body, input),
            None => Vec::from_iter(input.cloned()),
        };
        if let Some(text) = Stream::joined(printed.clone()).filter(|_| !found.outputs.is_empty()) {
            text.lose(self.out);
            for output in &found.outputs {
                self.out.note_written(output, &text.text);
            }
        }
        if self.text(node).ends_with(" >&2") {
            printed.clear();
        }
        // A script that is written out is read as if it ran.
        let mut outputs = found.outputs.iter();
        let language = outputs.find_map(|output| Language::of_extension(&extension(output)));
        if let (Some(language @ (Language::Shell | Language::Python)), Some(input), Some(_)) =
            (language, input, found.first_line)
        {
            self.out.embedded(&language, &input.text, found.first_line);
        }
        for rest in found.continuation {
            printed = self.statement(rest, Stream::joined(printed).as_ref());
        }
        printed
    }

    fn gather<'tree>(&mut self, node: Node<'tree>, found: &mut Redirections<'tree>) {
        self.out.move_to(line_of(node));
        if node.kind() == "file_redirect" {
            self.file_redirect(node, found);
        } else {
            found.input = self.here_text(node).or(found.input.take());
        }
        let destinations = fields(node, "destination").into_iter().skip(1);
        for word in destinations.chain(fields(node, "argument")) {
            found.late_words.push(self.word(word));
        }
        if node.kind() == "heredoc_redirect" {
            self.out.move_to(line_of(node));
            found.first_line = Some(self.out.site.line + 1);
            let pipes = children(node).into_iter();
            let pipes = pipes.filter(|child| child.kind() == "pipeline");
            found.continuation.extend(pipes);
            found.continuation.extend(fields(node, "right"));
            for inner in fields(node, "redirect") {
                self.gather(inner, found);
            }
        }
    }

    /// Returns what it feeds to the command, if anything.
    pub(super) fn redirect(&mut self, node: Node) -> Option<Stream> {
        let mut found = Redirections::default();
        self.gather(node, &mut found);
        found.input
    }

    fn here_text(&mut self, node: Node) -> Option<Stream> {
        let parts = children(node);
        let is_quoted = |part: &Node| {
            part.kind() == "heredoc_start" && self.text(*part).contains(['"', '\'', '\\'])
        };
        let is_literal = parts.iter().any(is_quoted);
        let is_content =
            |part: &Node| node.kind() == "herestring_redirect" || part.kind() == "heredoc_body";
        let content = parts.into_iter().rfind(is_content)?;
        if is_literal {
            return Some(Stream::of(self.text(content)));
        }
        if content.kind() == "heredoc_body" {
            self.run_backquoted(content);
        }
        Stream::joined(self.word(content).into_iter().map(Stream::of).collect())
    }

    /// The grammar does not look for backquotes in a here-document. In documentation they are mostly Markdown's.
    fn run_backquoted(&mut self, body: Node) {
        if self.out.in_documentation() {
            return;
        }
        let text = self.text(body).replace("\\\\", "").replace("\\`", "");
        for command in text.split('`').skip(1).step_by(2) {
            self.run_here(command);
        }
    }

    fn file_redirect(&mut self, node: Node, found: &mut Redirections) {
        let Some(destination) = node.child_by_field_name("destination") else {
            return;
        };
        let operator = node.all_children().find(|it| !it.is_named());
        let operator = operator.map_or("", |operator| operator.kind());
        if destination.kind() == "process_substitution" {
            let printed = Stream::joined(self.statement(destination, None));
            if operator == "<" {
                found.input = printed.or(Some(Stream::unknown("file")));
            }
            return;
        }
        let paths = self.word(destination).into_iter();
        let paths: Texts = paths.map(|path| path.replace(FIELD, " ")).collect();
        for path in &paths {
            let address = path.strip_prefix("/dev/tcp/");
            match address.or(path.strip_prefix("/dev/udp/")) {
                Some(address) => self.out.host(&address.replacen('/', ":", 1)),
                None if operator.contains('>') => self.out.path(Kind::FsWrite, path),
                None => self.out.path(Kind::FsRead, path),
            }
        }
        let descriptor = node.child_by_field_name("descriptor");
        if operator == "<" {
            let content =
                |path: &String| Stream::of_file(self.out, path).unwrap_or(Stream::unknown("file"));
            found.input = Stream::joined(paths.iter().map(content).collect());
        } else if operator.ends_with('>') && descriptor.is_none_or(|it| self.text(it) == "1") {
            found.outputs.extend(paths);
        }
    }
}

fn last_command(node: Node) -> Option<Node> {
    match node.kind() {
        "command" => Some(node),
        "pipeline" | "list" | "negated_command" => last_command(children(node).pop()?),
        _ => None,
    }
}
