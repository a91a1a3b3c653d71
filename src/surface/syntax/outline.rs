//! Where a script's statements lie.

use std::ops::RangeInclusive;

use tree_sitter::{Node, Tree};

use super::tree::line_of;

/// The readers recurse this deep at most.
const MAX_DEPTH: u32 = 400;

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

impl Outline {
    /// The innermost statement that holds `line`.
    pub fn statement_at(&self, line: u32) -> Option<&Statement> {
        let started = self
            .statements
            .partition_point(|it| *it.lines.start() <= line);
        self.statements[..started]
            .iter()
            .rev()
            .find(|it| it.lines.contains(&line))
    }

    /// The first line of the innermost function or class that holds `line`.
    pub fn definition_at(&self, line: u32) -> Option<u32> {
        let holds = |it: &&Statement| it.role == Role::Declaration && it.lines.contains(&line);
        let innermost = self.statements.iter().rfind(holds)?;
        Some(*innermost.lines.start())
    }

    /// `line`, and the other lines of its statement that belong to no statement within that one.
    pub fn own_lines(&self, line: u32) -> Vec<u32> {
        let Some(statement) = self.statement_at(line) else {
            return vec![line];
        };
        let is_own = |other: &u32| {
            self.statement_at(*other)
                .is_some_and(|it| it.lines == statement.lines)
        };
        statement.lines.clone().filter(is_own).collect()
    }
}

/// `None` if the tree is too deep.
pub(super) fn outline(tree: &Tree) -> Option<Outline> {
    let (mut outline, mut cursor, mut depth) = (Outline::default(), tree.walk(), 0);
    loop {
        let node = cursor.node();
        let lines = || line_of(node)..=node.end_position().row as u32 + 1;
        if node.is_error() || node.is_missing() {
            outline.gaps.push(lines());
        } else if let Some(role) = node.is_named().then(|| role(node)).flatten() {
            outline.statements.push(Statement {
                lines: lines(),
                role,
            });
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
        "expression_statement"
            if node
                .named_child(0)
                .is_some_and(|only| only.kind() == "string") =>
        {
            Role::Remark
        }
        "global_statement"
        | "nonlocal_statement"
        | "interface_declaration"
        | "type_alias_declaration" => Role::Remark,
        "function_definition"
        | "class_definition"
        | "function_declaration"
        | "class_declaration"
        | "decorator" => Role::Declaration,
        "import_statement" | "import_from_statement" | "future_import_statement" => {
            Role::Declaration
        }
        "command"
        | "variable_assignment"
        | "declaration_command"
        | "test_command"
        | "elif_clause"
        | "except_clause" => Role::Action,
        "lexical_declaration" | "variable_declaration" => Role::Action,
        "function_statement" | "class_statement" | "enum_statement" | "using_statement"
        | "param_block" => Role::Declaration,
        "elseif_clause" => Role::Action,
        // PowerShell's plain statement. Bash has the name too, for commands that each count alone.
        "pipeline"
            if node
                .parent()
                .is_some_and(|it| it.kind() == "statement_list") =>
        {
            Role::Action
        }
        kind if kind.ends_with("_statement") => Role::Action,
        _ => return None,
    })
}
