//! What is left of a file without its comments, type hints and layout. Two files with equal tokens behave alike.

use std::fmt::Write;
use std::ops::Range;

use super::cache::Parsed;
use super::powershell;
use super::tree::{Node, line_of, text_of};
use crate::skill::language::Language;

/// Follows each token. No source has it where it could be mistaken for that.
const END: char = '\u{FFFF}';

#[derive(Default)]
pub struct Tokens {
    text: String,
    /// The lines that hold a token: the number of each, and where it starts in `text`.
    lines: Vec<(u32, usize)>,
}

impl Tokens {
    pub fn of(parsed: &Parsed, language: &Language) -> Self {
        let mut walk = Walk {
            source: &parsed.text,
            language,
            in_metadata: false,
            token: String::new(),
            tokens: Tokens::default(),
        };
        walk.visit(parsed.tree.root_node(), 0);
        walk.tokens
    }

    /// For a text of which nothing is known: each line that is not blank is a token.
    pub fn of_lines(text: &str) -> Self {
        let mut tokens = Tokens::default();
        for (number, line) in (1..).zip(text.lines()) {
            if !line.trim().is_empty() {
                tokens.push(number, line);
            }
        }
        tokens
    }

    /// A token may span lines, from `first_line` on.
    pub fn push(&mut self, first_line: u32, token: &str) {
        for (line, part) in (first_line..).zip(token.split_inclusive('\n')) {
            if self.last_line().is_none_or(|last| last < line) {
                self.lines.push((line, self.text.len()));
            }
            self.text.push_str(part);
        }
        if !self.lines.is_empty() {
            self.text.push(END);
        }
    }

    pub fn last_line(&self) -> Option<u32> {
        self.lines.last().map(|(line, _)| *line)
    }

    pub fn by_line(&self) -> impl Iterator<Item = &str> {
        self.all().map(|at| self.joined(&(at..at + 1)))
    }

    /// Positions, here and below, count among the lines that hold a token.
    pub fn all(&self) -> Range<u32> {
        0..self.lines.len() as u32
    }

    pub fn joined(&self, positions: &Range<u32>) -> &str {
        let start = |position: u32| {
            let line = self.lines.get(position as usize);
            line.map_or(self.text.len(), |(_, start)| *start)
        };
        &self.text[start(positions.start)..start(positions.end)]
    }

    /// Past the end, this is the last line.
    pub fn line_at(&self, position: u32) -> u32 {
        let entry = self.lines.get(position as usize).or(self.lines.last());
        entry.map_or(1, |(line, _)| *line)
    }
}

/// Writes a tree as its nodes in order, each with its depth, which determines its shape.
struct Walk<'a> {
    source: &'a str,
    language: &'a Language,
    /// Within the comments in which a Python script declares its dependencies.
    in_metadata: bool,
    /// Room for the token that is being written.
    token: String,
    tokens: Tokens,
}

impl Walk<'_> {
    fn visit(&mut self, node: Node, depth: u32) {
        let (line, text) = (line_of(node), text_of(node, self.source));
        if node.kind() == "comment" {
            let is_code =
                *self.language == Language::PowerShell && powershell::is_live(node, self.source);
            if is_code || self.is_live_comment(line, text) {
                self.tokens.push(line, text);
            }
        } else if self.is_docstring(node) || self.is_type_hint(node) {
        } else if self.is_leaf(node) {
            let text = match node.kind() {
                "string_start" => &text.trim_end_matches(['"', '\'']).to_lowercase(),
                keyword if *self.language == Language::PowerShell && !node.is_named() => keyword,
                // Its grammar counts the blanks before a token as part of it.
                _ if *self.language == Language::PowerShell => text.trim_start(),
                _ => text,
            };
            self.push(line, depth, text);
        } else if is_transparent(node) {
            self.visit_children(node, depth);
        } else {
            self.push(line, depth, node.kind());
            self.visit_children(node, depth + 1);
        }
    }

    fn push(&mut self, line: u32, depth: u32, text: &str) {
        self.token.clear();
        _ = write!(self.token, "{depth} {text}");
        self.tokens.push(line, &self.token);
    }

    fn visit_children(&mut self, parent: Node, depth: u32) {
        let (mut covered, mut line) = (parent.start_byte(), line_of(parent));
        for child in parent.all_children() {
            self.keep_uncovered(covered..child.start_byte(), line, depth);
            (covered, line) = (child.end_byte(), *child.lines().end());
            if !self.is_layout(child, parent) {
                self.visit(child, depth);
            }
        }
        self.keep_uncovered(covered..parent.end_byte(), line, depth);
    }

    /// A grammar leaves some text to no node at all.
    fn keep_uncovered(&mut self, bytes: Range<usize>, line: u32, depth: u32) {
        let text = self.source.get(bytes).unwrap_or_default();
        let continuation = match self.language {
            Language::PowerShell => '`',
            _ => '\\',
        };
        if !text
            .trim_matches([' ', '\t', '\n', continuation])
            .is_empty()
        {
            self.push(line, depth, text);
        }
    }

    fn is_live_comment(&mut self, line: u32, text: &str) -> bool {
        if *self.language == Language::Python {
            let was_inside = self.in_metadata;
            self.in_metadata =
                text.trim_end() != "# ///" && (was_inside || text.starts_with("# ///"));
            let names_encoding =
                line <= 2 && (text.contains("coding:") || text.contains("coding="));
            if was_inside || self.in_metadata || names_encoding && !text.contains("utf-8") {
                return true;
            }
        }
        line == 1 && text.starts_with("#!")
    }

    fn is_docstring(&self, node: Node) -> bool {
        *self.language == Language::Python
            && node.kind() == "expression_statement"
            && node
                .only_child()
                .is_some_and(|only| only.kind() == "string")
            && !holds(node, "interpolation")
    }

    /// Python evaluates its hints, so one with a call in it is code.
    fn is_type_hint(&self, node: Node) -> bool {
        match (self.language, node.kind()) {
            (Language::Python, "type") => {
                node.is_named() && !holds(node, "call") && !holds(node, "named_expression")
            }
            (Language::TypeScript | Language::Components, kind) => {
                !node.has_error()
                    && matches!(
                        kind,
                        "type_annotation"
                            | "type_parameters"
                            | "type_arguments"
                            | "interface_declaration"
                            | "type_alias_declaration"
                    )
            }
            _ => false,
        }
    }

    /// Blanks matter inside these, and the grammars do not keep them in nodes.
    fn is_leaf(&self, node: Node) -> bool {
        node.child(0).is_none() && node.parent().is_some()
            || node.is_error()
            || matches!(
                node.kind(),
                "string_content" | "format_specifier" | "template_string"
            )
            || *self.language == Language::Shell
                && matches!(
                    node.kind(),
                    "string" | "concatenation" | "heredoc_body" | "expansion"
                )
            || *self.language == Language::PowerShell
                && (node.kind().ends_with("string_literal") || node.kind() == "command_name")
    }

    /// Whether `node` is punctuation that the shape of the tree makes needless.
    fn is_layout(&self, node: Node, parent: Node) -> bool {
        let next = || {
            let mut later = std::iter::successors(node.next_sibling(), |it| it.next_sibling());
            later.find(|next| next.kind() != "comment")
        };
        if *self.language == Language::Shell {
            return matches!(node.kind(), ";" | "\n") && parent.kind() != "c_style_for_statement";
        }
        if *self.language == Language::PowerShell {
            let is_blank = text_of(node, self.source).trim().is_empty();
            return match node.kind() {
                "command_argument_sep" => is_blank && next().is_none(),
                "command_elements" => is_blank,
                " " | "empty_statement" => true,
                ";" => parent.kind() != "for_statement",
                _ => false,
            };
        }
        match node.kind() {
            "line_continuation" | "string_end" => true,
            "\"" | "'" => parent.kind() == "string",
            "(" | ")" => matches!(
                parent.kind(),
                "parenthesized_expression" | "import_from_statement" | "formal_parameters"
            ),
            ";" => next().is_none() || matches!(parent.kind(), "block" | "module" | "class_body"),
            "," => {
                let ends_list = next().is_none_or(|next| matches!(next.kind(), ")" | "]" | "}"));
                ends_list && parent.kind() != "subscript"
            }
            ":" | "->" => next().is_some_and(|next| self.is_type_hint(next)),
            _ => false,
        }
    }
}

/// These nodes come and go with brackets and type hints.
fn is_transparent(node: Node) -> bool {
    node.parent().is_none()
        || matches!(
            node.kind(),
            "parenthesized_expression"
                | "formal_parameters"
                | "required_parameter"
                | "typed_parameter"
                | "default_parameter"
                | "typed_default_parameter"
        )
}

fn holds(node: Node, kind: &str) -> bool {
    node.subtree().any(|it| it.kind() == kind)
}
