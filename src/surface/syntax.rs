//! Parses source with tree-sitter, within bounds, and once for each distinct text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{ControlFlow, RangeInclusive};
use std::rc::Rc;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::code::{self, Expr};
use super::markdown::Document;
use crate::model::sha256;
use crate::skill::language::Language;

const MAX_SOURCE_BYTES: usize = 4 << 20;
/// The readers recurse this deep at most.
const MAX_DEPTH: u32 = 400;
const MAX_PARSE_TIME: Duration = Duration::from_secs(3);

pub struct Parsed {
    pub text: String,
    pub body: Body,
    pub outline: Outline,
}

pub enum Body {
    Shell(Tree),
    Code(Expr),
}

/// What coverage needs to know about a script.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// In source order, so that of those which hold a line the last is the innermost.
    pub statements: Vec<Statement>,
    /// Lines that the grammar could not make sense of.
    pub gaps: Vec<RangeInclusive<u32>>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub lines: RangeInclusive<u32>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Action,
    /// An import or a definition, which runs even if the script dies right after.
    Declaration,
    /// A comment or a docstring.
    Remark,
}

/// The error says why the text cannot be read.
type ParseResult = Result<Rc<Parsed>, String>;

/// Shared by the two versions of a skill, so that an unchanged file is parsed once.
#[derive(Default)]
pub struct Cache {
    scripts: RefCell<HashMap<(Language, String), ParseResult>>,
    documents: RefCell<HashMap<String, Rc<Document>>>,
    parser: RefCell<Parser>,
}

impl Cache {
    pub fn script(&self, language: &Language, text: &str) -> ParseResult {
        let mut scripts = self.scripts.borrow_mut();
        scripts
            .entry((language.clone(), sha256(text)))
            .or_insert_with(|| self.parse(language, text).map(Rc::new))
            .clone()
    }

    pub fn document(&self, text: &str) -> Rc<Document> {
        self.documents.borrow_mut().entry(sha256(text)).or_insert_with(|| Rc::new(Document::parse(text))).clone()
    }

    #[cfg(test)]
    pub fn parses(&self) -> usize {
        self.scripts.borrow().len() + self.documents.borrow().len()
    }

    fn parse(&self, language: &Language, text: &str) -> Result<Parsed, String> {
        let grammar = match language {
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::Shell => tree_sitter_bash::LANGUAGE,
            Language::JavaScript => tree_sitter_javascript::LANGUAGE,
            Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Language::Components => tree_sitter_typescript::LANGUAGE_TSX,
            Language::Other(interpreter) => return Err(format!("scripts for {interpreter} cannot be read")),
        };
        if text.len() > MAX_SOURCE_BYTES {
            return Err(format!("it is larger than the {} MiB that are read", MAX_SOURCE_BYTES >> 20));
        }
        // Python and JavaScript end a line, and so a comment, at characters where the grammars do not.
        let text = match language {
            Language::Shell => text.replace('\0', ""),
            _ => text.replace('\r', "\n"),
        };
        let mut parser = self.parser.borrow_mut();
        parser.reset();
        parser.set_language(&grammar.into()).map_err(|error| error.to_string())?;
        let started = Instant::now();
        let mut in_time =
            |_: &_| if started.elapsed() < MAX_PARSE_TIME { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let options = ParseOptions::new().progress_callback(&mut in_time);
        let tree = parser.parse_with_options(
            &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
            None,
            Some(options),
        );
        let tree = tree.ok_or("parsing it took too long")?;
        let outline = outline(&tree).ok_or_else(|| format!("it is nested more than {MAX_DEPTH} levels deep"))?;
        let body = match language {
            Language::Shell => Body::Shell(tree),
            Language::Python => Body::Code(code::python::lower(tree.root_node(), &text)),
            _ => Body::Code(code::javascript::lower(tree.root_node(), &text)),
        };
        Ok(Parsed { text, body, outline })
    }
}

/// `None` if the tree is too deep.
fn outline(tree: &Tree) -> Option<Outline> {
    let (mut outline, mut cursor, mut depth) = (Outline::default(), tree.walk(), 0);
    loop {
        let node = cursor.node();
        let lines = || line_of(node)..=node.end_position().row as u32 + 1;
        if node.is_error() || node.is_missing() {
            outline.gaps.push(lines());
        } else if let Some(role) = node.is_named().then(|| role(node)).flatten() {
            outline.statements.push(Statement { lines: lines(), role });
        }
        if cursor.goto_first_child() {
            depth += 1;
            (depth <= MAX_DEPTH).then_some(())?;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(outline);
            }
            depth -= 1;
        }
    }
}

fn role(node: Node) -> Option<Role> {
    Some(match node.kind() {
        "expression_statement" if node.named_child(0).is_some_and(|only| only.kind() == "string") => Role::Remark,
        "global_statement" | "nonlocal_statement" | "interface_declaration" | "type_alias_declaration" => Role::Remark,
        "function_definition" | "class_definition" | "function_declaration" | "class_declaration" | "decorator" => {
            Role::Declaration
        }
        "import_statement" | "import_from_statement" | "future_import_statement" => Role::Declaration,
        "command"
        | "variable_assignment"
        | "declaration_command"
        | "test_command"
        | "elif_clause"
        | "except_clause" => Role::Action,
        "lexical_declaration" | "variable_declaration" => Role::Action,
        kind if kind.ends_with("_statement") => Role::Action,
        _ => return None,
    })
}

pub fn line_of(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn fields<'tree>(node: Node<'tree>, name: &str) -> Vec<Node<'tree>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

pub fn text_of<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// Resolves the backslash escapes that Python, JavaScript and `$'…'` have in common.
pub fn unescape(raw: &str) -> String {
    let (mut text, mut rest) = (String::with_capacity(raw.len()), raw);
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let Some(first) = escape.chars().next() else { return text };
        let after = &escape[first.len_utf8()..];
        let digits =
            |source: &str, most, radix| source.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let (code, radix, remainder) = match first {
            'u' if after.starts_with('{') => {
                after[1..].split_once('}').map_or(("", 16, after), |(code, tail)| (code, 16, tail))
            }
            'x' | 'u' | 'U' => {
                let (code, tail) = after.split_at(digits(
                    after,
                    if first == 'x' {
                        2
                    } else if first == 'u' {
                        4
                    } else {
                        8
                    },
                    16,
                ));
                (code, 16, tail)
            }
            '0'..='7' => {
                let (code, tail) = escape.split_at(digits(escape, 3, 8));
                (code, 8, tail)
            }
            _ => ("", 16, after),
        };
        match (u32::from_str_radix(code, radix).ok().and_then(char::from_u32), first) {
            (Some(character), _) => text.push(character),
            (_, 'n') => text.push('\n'),
            (_, 't') => text.push('\t'),
            (_, 'r') => text.push('\r'),
            (_, '\n') => {}
            (_, '\\' | '\'' | '"' | '`' | '/' | '$') => text.push(first),
            _ => text.extend(['\\', first]),
        }
        rest = remainder;
    }
    text + rest
}
