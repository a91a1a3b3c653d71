//! Parses a large script piece by piece, since tree-sitter takes some fifty times the size of what it is given.

use super::tree::{Node, Tree};
use crate::model::account::Cause;

pub const PIECE_BYTES: usize = 128 << 10;

/// Where a piece offers no place to go on from, the next is four times as long.
pub fn parse(
    text: &[u8],
    piece_bytes: usize,
    parse_whole: impl Fn(&[u8]) -> Result<Tree, Cause>,
) -> Result<Tree, Cause> {
    let (mut done, mut start, mut length) = (None::<(Tree, _)>, 0, piece_bytes);
    loop {
        let is_last = text.len() - start <= 4 * length;
        let piece = &text[start..if is_last { text.len() } else { start + length }];
        let parsed = parse_whole(piece)?;
        let restart = last_restart(&parsed, piece).map(|node| node.start_byte());
        if !is_last && restart.is_none() {
            length *= 4;
            continue;
        }
        let tree = match done {
            Some((mut tree, from)) => {
                tree.replace_end(from, parsed);
                tree
            }
            None => parsed,
        };
        let Some(offset) = restart.filter(|_| !is_last) else {
            return Ok(tree);
        };
        let mut statements = tree.root_node().all_children();
        let next = statements.find(|it| it.start_byte() == start + offset);
        let next = next.ok_or(Cause::Syntax)?;
        drop(statements);
        (start, length) = (next.start_byte(), piece_bytes);
        let from = next.id();
        done = Some((tree, from));
    }
}

/// The last statement but one that starts a line at the top level, of those before the first error. The very last could
/// be the `el` of an `else` that was cut in two.
fn last_restart<'t>(tree: &'t Tree, piece: &[u8]) -> Option<Node<'t>> {
    let root = Some(tree.root_node()).filter(|root| !root.is_error())?;
    // A comment that has lost its end can pass for a regular expression.
    let is_cut_comment =
        |it: Node| it.kind() == "regex" && piece[it.byte_range()].starts_with(b"/*");
    let sound = root
        .all_children()
        .take_while(|it| !it.has_error() && !it.subtree().any(is_cut_comment));
    let starts_line = |node: &Node| piece[..node.start_byte()].ends_with(b"\n");
    let statements = sound.filter(|it| it.is_named() && !it.is_extra() && it.kind() != "comment");
    let starts = Vec::from_iter(statements.filter(starts_line));
    starts.into_iter().nth_back(1)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::Instant;

    use super::super::grammar::Grammar;
    use super::super::parsing::tree;
    use super::*;
    use crate::skill::language::Language;

    fn shape(tree: &Tree) -> Vec<String> {
        let describe = |node: Node| {
            let (parent, next) = (node.parent(), node.next_sibling());
            let relatives = [parent, next].map(|it| it.map(Node::byte_range));
            let place = (node.byte_range(), node.lines());
            format!(
                "{} {place:?} {relatives:?} {}",
                node.kind(),
                node.has_error()
            )
        };
        tree.root_node().subtree().map(describe).collect()
    }

    #[test]
    fn wherever_a_script_is_cut_its_tree_is_the_same() {
        let scripts = [
            (
                Language::Python,
                "import os\n@cached\ndef f():\n    pass\n# why\nif a:\n    b()\n# or\nelse:\n    c()\n\
                 text = '''\nd()\ne()\nf()\n'''\ng(\nh,\ni,\n)\n",
            ),
            (
                Language::JavaScript,
                "a()\n.b()\ntry {}\ncatch {}\n// then\nfinally {}\n/* in/\nc()\nd()\ne()\n*/\n\
                 f = `\ng()\nh()\ni()\n`\nj\ninstanceof k\n",
            ),
            (
                Language::Shell,
                "a &&\nb\ncat <<END\nc\nd\ne\nEND\nif f\nthen\ng\nh\nfi\necho '\ni\nj\nk\n'\nl() {\nm\nn\n}\n",
            ),
        ];
        for (language, script) in scripts {
            let grammar = Grammar::of(&language).unwrap();
            let (text, longest) = (script.repeat(30), Cell::new(0));
            let whole = shape(&tree(grammar, text.as_bytes(), Instant::now()).unwrap());
            for length in script.len()..2 * script.len() {
                let joined = parse(text.as_bytes(), length, |piece| {
                    longest.update(|it| it.max(piece.len()));
                    tree(grammar, piece, Instant::now())
                });
                assert_eq!(shape(&joined.unwrap()), whole, "{language:?} at {length}");
            }
            assert!(longest.get() < text.len(), "{language:?} was not cut");
        }
    }
}
