//! The comments that are more than remarks.

use std::sync::LazyLock;

use regex::Regex;

use super::commands::import;
use super::lowering::{Lowering, at};
use crate::surface::syntax::ir::Expr;
use crate::surface::syntax::lowering::Lower;
use crate::surface::syntax::tree::{Node, text_of};

/// What follows `-Modules`, `-PSSnapin` or `-Assembly`.
static REQUIRED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\s-(?:m|ps\w*n|a)\w*\s+(.*?)(\s-\w|$)").expect("the pattern is valid")
});

pub fn is_live(comment: Node, source: &str) -> bool {
    is_requirement(text_of(comment, source)) || may_be_word(comment, source)
}

fn is_requirement(comment: &str) -> bool {
    comment.trim_start().to_lowercase().starts_with("#requires")
}

/// Right after a word, a `#` may start a comment or continue the word. The grammar cannot tell which.
fn may_be_word(comment: Node, source: &str) -> bool {
    let start = comment.end_byte() - text_of(comment, source).trim_start().len();
    let before = source
        .get(..start)
        .and_then(|text| text.chars().next_back());
    before.is_some_and(|last| !last.is_whitespace() && !";{(|,\u{FEFF}".contains(last))
}

impl Lowering<'_> {
    pub fn live_comments(&self, root: Node) -> Vec<Expr> {
        let (mut found, mut pending) = (Vec::new(), vec![root]);
        while let Some(node) = pending.pop() {
            pending.extend(node.named_children());
            if node.kind() != "comment" {
                continue;
            }
            if may_be_word(node, self.source()) {
                found.push(self.unread(node));
            } else if is_requirement(self.text(node)) {
                for list in REQUIRED.captures_iter(self.text(node)) {
                    let names = module_names(&list[1]).into_iter();
                    found.extend(names.map(|name| at(node, import(name))));
                }
            }
        }
        found
    }
}

/// Each is a name, or a table that has one under `ModuleName`.
fn module_names(list: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for item in list.split([',', ';']) {
        let name = match item.split_once('=') {
            Some((key, name)) if key.to_lowercase().contains("modulename") => name,
            Some(_) => continue,
            None => item,
        };
        names.push(name.trim_matches([' ', '"', '\'', '}']));
    }
    names.retain(|name| !name.is_empty());
    names
}
