//! Follows redirections and here-documents.

use tree_sitter::Node;

use super::{FIELD, Shell, Texts};
use crate::model::{Kind, extension};
use crate::skill::language::Language;
use crate::surface::holes::{self, hole};
use crate::surface::syntax::{children, fields, line_of};

impl<'c, 'a> Shell<'c, 'a> {
    pub(super) fn redirected(&mut self, node: Node, input: Option<&str>) -> Texts {
        let (mut input, mut outputs, mut continuation, mut first_line) =
            (input.map(str::to_owned), Vec::new(), Vec::new(), None);
        let mut redirects = fields(node, "redirect");
        redirects.extend(children(node).into_iter().filter(|child| {
            child.kind() == "herestring_redirect" && !fields(node, "redirect").contains(child)
        }));
        while let Some(redirect) = redirects.pop() {
            self.out.move_to(line_of(redirect));
            input = self.redirect(redirect).or(input);
            if redirect.kind() == "heredoc_redirect" {
                // The grammar puts the rest of the line inside the here-document's node.
                redirects.extend(fields(redirect, "redirect"));
                continuation.extend(
                    children(redirect)
                        .into_iter()
                        .filter(|child| child.kind() == "pipeline")
                        .chain(fields(redirect, "right")),
                );
                first_line = Some(self.out.site.line + 1);
            }
            outputs.extend(
                redirect
                    .child_by_field_name("destination")
                    .map(|destination| self.text(destination)),
            );
        }
        let mut printed = node
            .child_by_field_name("body")
            .map_or(Vec::new(), |body| self.statement(body, input.as_deref()));
        if self.text(node).ends_with(" >&2") {
            printed.clear();
        }
        // A script that is written out is read as if it ran.
        let language = outputs.iter().find_map(|output| {
            Language::of_extension(&extension(output.trim_matches(['"', '\''])))
        });
        if let (Some(language @ (Language::Shell | Language::Python)), Some(text), Some(_)) =
            (language, &input, first_line)
        {
            self.out.embedded(&language, text, first_line);
        }
        continuation.into_iter().fold(printed, |printed, rest| {
            self.statement(rest, printed.first().map(String::as_str))
        })
    }

    /// Returns what it feeds to the command, if anything.
    pub(super) fn redirect(&mut self, node: Node) -> Option<String> {
        if node.kind() != "file_redirect" {
            let is_literal = children(node).iter().any(|child| {
                child.kind() == "heredoc_start" && self.text(*child).contains(['"', '\'', '\\'])
            });
            let content = children(node).into_iter().rfind(|child| {
                node.kind() == "herestring_redirect" || child.kind() == "heredoc_body"
            })?;
            return if is_literal {
                Some(self.text(content))
            } else {
                self.word(content).into_iter().next()
            };
        }
        let operator = node
            .children(&mut node.walk())
            .find(|child| !child.is_named())
            .map_or("", |child| child.kind());
        let destination = node.child_by_field_name("destination")?;
        let paths = self.word(destination);
        for path in paths
            .iter()
            .filter(|_| destination.kind() != "process_substitution")
        {
            match path
                .strip_prefix("/dev/tcp/")
                .or_else(|| path.strip_prefix("/dev/udp/"))
            {
                Some(address) => self.out.host(&address.replacen('/', ":", 1)),
                None => self.out.path(
                    if operator.contains('>') {
                        Kind::FsWrite
                    } else {
                        Kind::FsRead
                    },
                    &path.replace(FIELD, " "),
                ),
            }
        }
        (operator == "<").then(|| {
            if paths.concat().contains(holes::DOWNLOAD) {
                holes::DOWNLOAD
            } else {
                hole("file")
            }
            .into()
        })
    }
}
