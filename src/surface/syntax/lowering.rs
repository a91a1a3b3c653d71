//! What reducing a syntax tree takes in any language.

use super::ir::Expr;
use super::tree::{Node, children, text_of};

pub trait Lower {
    fn source(&self) -> &str;

    fn expr(&self, node: Node) -> Expr;

    fn text(&self, node: Node) -> &str {
        text_of(node, self.source())
    }

    fn field(&self, node: Node, name: &str) -> Expr {
        node.child_by_field_name(name)
            .map_or(Expr::Nothing, |child| self.expr(child))
    }

    /// Without quotation marks, if it is a string.
    fn field_text(&self, node: Node, name: &str) -> &str {
        node.child_by_field_name(name)
            .map_or("", |child| self.text(child).trim_matches(['"', '\'']))
    }

    fn all(&self, node: Node) -> Vec<Expr> {
        children(node)
            .into_iter()
            .map(|child| self.expr(child))
            .collect()
    }

    fn first(&self, node: Node) -> Expr {
        children(node)
            .first()
            .map_or(Expr::Nothing, |child| self.expr(*child))
    }
}
