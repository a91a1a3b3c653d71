//! Statements. Each has a value, which is what it writes to the pipeline.

use crate::surface::syntax::ir::{Command, Expr, Pattern, Word};
use crate::surface::syntax::lowering::Lower;
use crate::surface::syntax::tree::{Node, children, line_of};

pub fn lower(root: Node, source: &str) -> Expr {
    let lowering = Lowering { source };
    let mut parts = lowering.live_comments(root);
    for child in children(root) {
        parts.push(match child.kind() {
            "param_block" => lowering.script_parameters(child),
            _ => lowering.expr(child),
        });
    }
    Expr::Block(parts)
}

pub struct Lowering<'a> {
    source: &'a str,
}

impl Lower for Lowering<'_> {
    fn source(&self) -> &str {
        self.source
    }

    fn expr(&self, node: Node) -> Expr {
        match node.kind() {
            "statement_list" => Expr::Either(self.statements(node)),
            "pipeline" | "assignment_value" | "statement_block" | "script_block_body"
            | "named_block_list" | "named_block" | "finally_clause" | "else_clause"
            | "elseif_clauses" | "catch_clauses" | "switch_body" | "switch_clauses" | "ERROR" => {
                Expr::Either(self.all(node))
            }
            "pipeline_chain" => self.chain(node),
            "command" => self.command(node, None),
            "assignment_expression" => at(node, self.assignment(node)),
            "if_statement" | "elseif_clause" | "switch_clause" | "catch_clause"
            | "try_statement" | "trap_statement" => self.branches(node),
            "for_statement" | "while_statement" | "do_statement" => self.branches(node).repeated(),
            "foreach_statement" => self.foreach(node),
            "switch_statement" => self.switch(node),
            "flow_control_statement" => self.flow_control(node),
            "function_statement" => self.function_definition(node),
            "class_statement" => self.class(node),
            "enum_statement" => self.enumeration(node),
            "using_statement" => self.using(node),
            "data_statement"
            | "inlinescript_statement"
            | "parallel_statement"
            | "sequence_statement" => self.unread(node),
            "empty_statement"
            | "pipeline_chain_tail"
            | "block_name"
            | "label"
            | "catch_type_list" => Expr::Nothing,
            _ => self.value(node),
        }
    }
}

impl Lowering<'_> {
    pub fn unread(&self, node: Node) -> Expr {
        at(node, Expr::Unread(self.text(node).into()))
    }

    pub fn statements(&self, list: Node) -> Vec<Expr> {
        let mut statements = Vec::new();
        for statement in children(list) {
            let value = self.expr(statement);
            statements.push(match innermost(statement).kind() {
                "assignment_expression"
                | "post_increment_expression"
                | "post_decrement_expression" => silent(value),
                "expandable_string_literal"
                | "verbatim_string_characters"
                | "expandable_here_string_literal"
                | "verbatim_here_string_characters"
                    if !is_collected(list) =>
                {
                    at(statement, call("write-output", vec![value], None))
                }
                _ => value,
            });
        }
        statements
    }

    /// Conditions only run. Each block may or may not, and gives the value.
    fn branches(&self, statement: Node) -> Expr {
        let mut parts = Vec::new();
        for part in children(statement) {
            let is_block = part.kind() == "statement_block" || part.kind().contains("_clause");
            parts.push(match is_block && part.kind() != "switch_clause_condition" {
                true => self.expr(part).maybe(),
                false => silent(self.expr(part)),
            });
        }
        Expr::Either(parts)
    }

    fn foreach(&self, node: Node) -> Expr {
        let [.., variable, collection, body] = children(node)[..] else {
            return self.unread(node);
        };
        let element = Expr::assign(self.pattern(variable), self.expr(collection).each());
        Expr::Block(vec![element, self.expr(body).repeated()])
    }

    fn switch(&self, node: Node) -> Expr {
        let [.., condition, body] = children(node)[..] else {
            return self.unread(node);
        };
        let subject = match child_of_kind(condition, "switch_filename") {
            Some(file) => at(file, call("get-content", vec![self.word(&[file])], None)),
            None => self.first(condition),
        };
        let current = Expr::assign(Pattern::Local("$_".into()), subject.each());
        Expr::Block(vec![current, self.expr(body)]).maybe()
    }

    fn flow_control(&self, node: Node) -> Expr {
        let keyword = node.child(0).map_or("", |word| self.text(word));
        match keyword.trim().to_lowercase().as_str() {
            "return" => Expr::Return(Box::new(self.first(node))),
            "throw" => at(node, call("write-error", self.all(node), None)),
            _ => silent(self.first(node)),
        }
    }
}

pub fn at(node: Node, expr: Expr) -> Expr {
    Expr::At(line_of(node), Box::new(expr))
}

/// It runs, and writes nothing to the pipeline.
pub fn silent(expr: Expr) -> Expr {
    Expr::Block(vec![expr, Expr::Nothing])
}

/// The cmdlet that a piece of syntax stands for.
pub fn call(cmdlet: &str, operands: Vec<Expr>, input: Option<Expr>) -> Expr {
    Expr::Command(Box::new(Command {
        name: Expr::Text(cmdlet.into()),
        words: operands.into_iter().map(Word::Value).collect(),
        input,
        is_sourced: false,
    }))
}

pub fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    children(node).into_iter().find(|it| it.kind() == kind)
}

/// Past the nodes that only wrap one other.
pub fn innermost(mut node: Node) -> Node {
    while let Some(only) = node.only_child().filter(Node::is_named) {
        node = only;
    }
    node
}

/// Whether what these statements write becomes a value, as in `$(…)`, and so is not shown.
fn is_collected(list: Node) -> bool {
    let mut around = std::iter::successors(list.parent(), Node::parent);
    around.any(|it| {
        matches!(
            it.kind(),
            "sub_expression" | "array_expression" | "assignment_expression"
        )
    })
}
