//! Operators, assignments, members, types and literals.

use super::lowering::{Lowering, at, child_of_kind, innermost, silent};
use super::strings::{binding, variable};
use crate::surface::syntax::ir::{Call, Expr, Pattern, type_name};
use crate::surface::syntax::lowering::Lower;
use crate::surface::syntax::tree::{Node, children};

impl Lowering<'_> {
    pub fn value(&self, node: Node) -> Expr {
        match node.kind() {
            "variable" | "braced_variable" => at(node, variable(self.text(node))),
            "decimal_integer_literal"
            | "hexadecimal_integer_literal"
            | "real_literal"
            | "simple_name" => Expr::Text(self.text(node).trim().into()),
            "expandable_string_literal"
            | "expandable_here_string_literal"
            | "verbatim_string_characters"
            | "verbatim_here_string_characters" => self.string(node),
            "type_literal" | "type_spec" => Expr::Name(type_name(self.text(node))),
            "sub_expression" => self.first(node),
            "array_expression" => {
                let list = child_of_kind(node, "statement_list");
                let written = list.map_or(Vec::new(), |list| self.statements(list));
                let spread = |each| Expr::Spread(Box::new(each));
                Expr::List(written.into_iter().map(spread).collect())
            }
            "array_literal_expression" => Expr::List(self.all(node)),
            "hash_literal_expression" => self.table(node),
            "script_block_expression" => self.function(node),
            "member_access" => at(node, self.member(node)),
            "element_access" => match children(node)[..] {
                [object, key] => {
                    let (object, key) = (self.expr(object), self.expr(key));
                    at(node, Expr::Index(Box::new(object), Box::new(key)))
                }
                _ => self.unread(node),
            },
            "invocation_expression"
            | "invocation_foreach_expression"
            | "invocation_where_expression" => at(node, self.invocation(node)),
            "cast_expression" => match children(node)[..] {
                [kind, value] => at(
                    node,
                    self.operation("-as", self.expr(value), self.expr(kind)),
                ),
                _ => self.unread(node),
            },
            "ternary_expression" | "ternary_argument_expression" => {
                let mut parts = self.all(node).into_iter();
                Expr::Either(parts.next().map(silent).into_iter().chain(parts).collect())
            }
            "parenthesized_expression" => self.first(node),
            _ if node.only_child().is_some_and(|it| it.is_named()) => self.first(node),
            kind if kind.ends_with("_expression") || kind == "expression_with_unary_operator" => {
                self.operator(node)
            }
            kind => Expr::Other(kind.into(), self.all(node)),
        }
    }

    fn operator(&self, node: Node) -> Expr {
        let mut parts: Vec<_> = node.all_children().collect();
        parts.retain(|part| part.kind() != "comment");
        let sign = |part: Node| self.text(part).trim().to_lowercase();
        match parts[..] {
            [left, operator, right] => {
                let (left, right) = (self.expr(left), self.expr(right));
                at(node, self.operation(&sign(operator), left, right))
            }
            [operator, operand] if !operator.is_named() => {
                let (operand, nothing) = (self.expr(operand), Expr::Text("".into()));
                match sign(operator).as_str() {
                    "," => Expr::List(vec![operand]),
                    "-split" => self.operation("-split", operand, Expr::Text(" ".into())),
                    sign => self.operation(sign, operand, nothing),
                }
            }
            _ => Expr::Other(node.kind().into(), self.all(node)),
        }
    }

    pub fn operation(&self, operator: &str, left: Expr, right: Expr) -> Expr {
        // Each operator on text also comes as one that minds the case and one that does not.
        let plain = ["-split", "-replace", "-match", "-notmatch"]
            .into_iter()
            .find(|plain| operator.get(2..) == plain.get(1..));
        Expr::binary(plain.unwrap_or(operator), left, right)
    }

    pub fn assignment(&self, node: Node) -> Expr {
        let [target, operator, value] = children(node)[..] else {
            return self.unread(node);
        };
        let value = match self.text(operator).trim().trim_end_matches('=') {
            "" => self.expr(value),
            operator => self.operation(operator, self.expr(target), self.expr(value)),
        };
        self.assign(innermost(target), value)
    }

    fn assign(&self, target: Node, value: Expr) -> Expr {
        match (target.kind(), &children(target)[..]) {
            ("cast_expression", [kind, inner]) => {
                let converted = self.operation("-as", value, self.expr(*kind));
                self.assign(innermost(*inner), converted)
            }
            _ => Expr::assign(self.pattern(target), value),
        }
    }

    pub fn pattern(&self, target: Node) -> Pattern {
        let target = innermost(target);
        match (target.kind(), &children(target)[..]) {
            ("variable" | "braced_variable", _) => binding(self.text(target)),
            ("array_literal_expression", parts) => {
                Pattern::List(parts.iter().map(|part| self.pattern(*part)).collect())
            }
            ("cast_expression", [_, inner]) => self.pattern(*inner),
            _ => Pattern::Place(self.expr(target)),
        }
    }

    fn table(&self, node: Node) -> Expr {
        let body = child_of_kind(node, "hash_literal_body");
        let mut entries = Vec::new();
        for entry in body.map_or(Vec::new(), children) {
            let mut parts = self.all(entry).into_iter();
            let key = parts.next().unwrap_or(Expr::Nothing);
            entries.push((key, Expr::Either(parts.collect())));
        }
        Expr::Object(entries)
    }

    fn member(&self, node: Node) -> Expr {
        let [object, name, ..] = children(node)[..] else {
            return self.unread(node);
        };
        let (object, name) = (self.expr(object), innermost(name));
        match name.kind() {
            "simple_name" => {
                object.member(&self.text(name).trim_matches(['.', ' ']).to_lowercase())
            }
            _ => Expr::Index(Box::new(object), Box::new(self.expr(name))),
        }
    }

    fn invocation(&self, node: Node) -> Expr {
        let parts = children(node);
        let (callee, list) = match (node.kind(), &parts[..]) {
            ("invocation_expression", [only]) => return self.expr(*only),
            ("invocation_expression", [.., list]) => (self.member(node), *list),
            ("invocation_where_expression", [object, list]) => {
                (self.expr(*object).member("where"), *list)
            }
            (_, [object, list]) => (self.expr(*object).member("foreach"), *list),
            _ => return self.unread(node),
        };
        let arguments = match list.kind() {
            "argument_list" => self.arguments(list),
            _ => vec![self.expr(list)],
        };
        method_call(callee, arguments)
    }

    pub fn arguments(&self, list: Node) -> Vec<Expr> {
        let inner = child_of_kind(list, "argument_expression_list");
        inner.map_or(Vec::new(), |inner| self.all(inner))
    }
}

pub fn method_call(callee: Expr, arguments: Vec<Expr>) -> Expr {
    Expr::Call(Box::new(Call {
        callee,
        arguments,
        keywords: Vec::new(),
    }))
}
