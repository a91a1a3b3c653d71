//! A syntax tree as one array.
//!
//! tree-sitter's own takes several times the memory, finds a node's parent by a search from the root, and measures
//! the name of a kind at each call. So it is copied once, and dropped.

use std::iter::successors;
use std::ops::{Range, RangeInclusive};

use super::grammar::Grammar;

/// The readers recurse this deep at most.
const MAX_DEPTH: usize = 400;

pub struct Tree {
    grammar: &'static Grammar,
    /// Each node comes before those within it.
    records: Vec<Record>,
}

struct Record {
    kind: u16,
    /// What its parent calls it.
    field: u16,
    is_named: bool,
    is_extra: bool,
    is_missing: bool,
    has_error: bool,
    parent: u32,
    /// The index of the first node that is not within it.
    after: u32,
    bytes: Range<u32>,
    first_line: u32,
    last_line: u32,
}

/// Tells the nodes of one tree apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

#[derive(Clone, Copy)]
pub struct Node<'tree> {
    tree: &'tree Tree,
    index: u32,
}

impl Tree {
    /// `None` if it is too deep.
    pub(super) fn copy(parsed: &tree_sitter::Tree, grammar: &'static Grammar) -> Option<Tree> {
        let mut records = Vec::with_capacity(parsed.root_node().descendant_count());
        let (mut cursor, mut open) = (parsed.walk(), Vec::new());
        loop {
            let (node, index) = (cursor.node(), records.len() as u32);
            records.push(Record {
                kind: node.kind_id(),
                field: cursor.field_id().map_or(0, u16::from),
                is_named: node.is_named(),
                is_extra: node.is_extra(),
                is_missing: node.is_missing(),
                has_error: node.has_error(),
                parent: open.last().copied().unwrap_or(0),
                after: index + 1,
                bytes: node.start_byte() as u32..node.end_byte() as u32,
                first_line: node.start_position().row as u32 + 1,
                last_line: node.end_position().row as u32 + 1,
            });
            if cursor.goto_first_child() {
                open.push(index);
                (open.len() <= MAX_DEPTH).then_some(())?;
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some(closed) = open.pop() else {
                    return Some(Tree { grammar, records });
                };
                records[closed as usize].after = records.len() as u32;
                cursor.goto_parent();
            }
        }
    }

    /// Puts `tail` in the place of the root's child `from` and all that follows. It was parsed from there on.
    pub(super) fn replace_end(&mut self, NodeId(from): NodeId, tail: Tree) {
        let first = &self.records[from as usize];
        let (bytes, lines) = (first.bytes.start, first.first_line - 1);
        // The tail's own root is left out.
        let index = |own: u32| own + from - 1;
        let mut moved = tail.records.into_iter().map(|record| Record {
            parent: if record.parent == 0 {
                0
            } else {
                index(record.parent)
            },
            after: index(record.after),
            bytes: record.bytes.start + bytes..record.bytes.end + bytes,
            first_line: record.first_line + lines,
            last_line: record.last_line + lines,
            ..record
        });
        self.records.truncate(from as usize);
        if let Some(root) = moved.next() {
            let own = &self.records[0];
            self.records[0] = Record {
                bytes: own.bytes.start..root.bytes.end,
                first_line: own.first_line,
                ..root
            };
        }
        self.records.extend(moved);
    }

    pub fn root_node(&self) -> Node<'_> {
        self.node(NodeId(0))
    }

    pub fn node(&self, NodeId(index): NodeId) -> Node<'_> {
        Node { tree: self, index }
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.record(), other.record())
    }
}

impl<'tree> Node<'tree> {
    fn record(self) -> &'tree Record {
        &self.tree.records[self.index as usize]
    }

    fn at(self, index: u32) -> Self {
        Node { index, ..self }
    }

    pub fn id(self) -> NodeId {
        NodeId(self.index)
    }

    pub fn kind(self) -> &'static str {
        self.tree.grammar.kind(self.record().kind)
    }

    pub fn is_named(&self) -> bool {
        self.record().is_named
    }

    /// It may stand anywhere, as a comment does.
    pub fn is_extra(self) -> bool {
        self.record().is_extra
    }

    pub fn is_error(self) -> bool {
        self.kind() == "ERROR"
    }

    /// The parser made it up, to get past an error.
    pub fn is_missing(self) -> bool {
        self.record().is_missing
    }

    pub fn has_error(self) -> bool {
        self.record().has_error
    }

    pub fn start_byte(&self) -> usize {
        self.record().bytes.start as usize
    }

    pub fn end_byte(&self) -> usize {
        self.record().bytes.end as usize
    }

    pub fn byte_range(self) -> Range<usize> {
        self.start_byte()..self.end_byte()
    }

    pub fn lines(self) -> RangeInclusive<u32> {
        self.record().first_line..=self.record().last_line
    }

    pub fn parent(&self) -> Option<Self> {
        (self.index > 0).then(|| self.at(self.record().parent))
    }

    pub fn next_sibling(self) -> Option<Self> {
        let next = self.record().after;
        (next < self.parent()?.record().after).then(|| self.at(next))
    }

    /// With punctuation and comments.
    pub fn all_children(self) -> impl Iterator<Item = Self> {
        let end = self.record().after;
        let within = move |index| (index < end).then(|| self.at(index));
        successors(within(self.index + 1), move |child| {
            within(child.record().after)
        })
    }

    pub fn named_children(self) -> impl Iterator<Item = Self> {
        self.all_children().filter(Node::is_named)
    }

    pub fn child(self, position: usize) -> Option<Self> {
        self.all_children().nth(position)
    }

    pub fn named_child(self, position: usize) -> Option<Self> {
        self.named_children().nth(position)
    }

    /// Its child, if it has just one.
    pub fn only_child(self) -> Option<Self> {
        self.child(0).filter(|it| it.next_sibling().is_none())
    }

    pub fn child_by_field_name(self, name: &str) -> Option<Self> {
        self.all_children().find(|child| child.is_field(name))
    }

    fn is_field(self, name: &str) -> bool {
        self.tree.grammar.field(self.record().field) == name
    }

    /// Itself and all within it, in source order.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        (self.index..self.record().after).map(move |index| self.at(index))
    }
}

pub fn line_of(node: Node) -> u32 {
    node.record().first_line
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    let named = node.named_children();
    named.filter(|child| child.kind() != "comment").collect()
}

pub fn fields<'tree>(node: Node<'tree>, name: &str) -> Vec<Node<'tree>> {
    let all = node.all_children();
    all.filter(|child| child.is_field(name)).collect()
}

pub fn text_of<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}
