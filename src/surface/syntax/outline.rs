//! Where a script's statements lie.

use std::iter::successors;
use std::ops::RangeInclusive;

use super::tree::{Node, Tree};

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
    /// The index of the last statement before it that ends later.
    outlasted_by: Option<usize>,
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
    pub(super) fn of(tree: &Tree) -> Self {
        let mut outline = Outline::default();
        for node in tree.root_node().subtree() {
            if node.is_error() || node.is_missing() {
                outline.gaps.push(node.lines());
            } else if let Some(role) = node.is_named().then(|| role(node)).flatten() {
                let next_line = node.lines().end() + 1;
                outline.statements.push(Statement {
                    lines: node.lines(),
                    role,
                    outlasted_by: outline.last_reaching(next_line, outline.statements.len()),
                });
            }
        }
        outline
    }

    /// The index of the last of the first `count` statements that does not end before `line`.
    fn last_reaching(&self, line: u32, count: usize) -> Option<usize> {
        let outer = |index: &usize| self.statements[*index].outlasted_by;
        successors(count.checked_sub(1), outer).find(|it| *self.statements[*it].lines.end() >= line)
    }

    /// The statements that hold `line`, the innermost first.
    fn around(&self, line: u32) -> impl Iterator<Item = &Statement> {
        let all = &self.statements;
        let started = all.partition_point(|it| *it.lines.start() <= line);
        let earlier = move |index: &usize| self.last_reaching(line, *index);
        successors(earlier(&started), earlier).map(move |index| &all[index])
    }

    /// The innermost statement that holds `line`.
    pub fn statement_at(&self, line: u32) -> Option<&Statement> {
        self.around(line).next()
    }

    /// The first line of the innermost function or class that holds `line`.
    pub fn definition_at(&self, line: u32) -> Option<u32> {
        let innermost = self.around(line).find(|it| it.role == Role::Declaration)?;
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
