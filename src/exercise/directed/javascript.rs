//! Rewrites JavaScript and TypeScript so that a directed run can pass over errors and choose branches.
//!
//! `scenarios/hooks/directed_pilot.cjs` has the functions that the inserted code calls.

use std::collections::BTreeSet;

use super::edits::{Arm, Edits, Rewritten, Scope};
use super::functions::{holds, holds_line, is_call, is_function, is_shortcut};
use crate::surface::{Node, children, line_of, text_of};

/// The top level is rewritten, and each function that holds one of `lines`.
pub fn rewrite(root: Node, source: &str, lines: &BTreeSet<u32>) -> Rewritten {
    let mut walk = Walk {
        source,
        lines,
        edits: Edits::default(),
        scopes: vec![Scope::new(0, "")],
        scope: 0,
        depth: 0,
    };
    walk.parts(root);
    Rewritten {
        text: walk.edits.apply(source),
        scopes: walk.scopes,
    }
}

struct Walk<'a> {
    source: &'a str,
    lines: &'a BTreeSet<u32>,
    edits: Edits,
    scopes: Vec<Scope>,
    scope: usize,
    /// How many arms of the scope lie around the current node.
    depth: u32,
}

fn field<'tree>(node: Node<'tree>, name: &str) -> Option<Node<'tree>> {
    node.child_by_field_name(name)
}

/// What stands within the brackets or before the semicolon.
fn inside(node: Node) -> Option<Node> {
    match node.kind() {
        "parenthesized_expression" | "expression_statement" => children(node).into_iter().next(),
        "empty_statement" => None,
        _ => Some(node).filter(Node::is_named),
    }
}

fn list(arms: &[Arm]) -> String {
    let arms: Vec<_> = arms.iter().map(Arm::to_string).collect();
    format!("[{}]", arms.join(","))
}

impl Walk<'_> {
    fn visit(&mut self, node: Node) {
        match node.kind() {
            _ if is_function(node) => self.function(node),
            "class_declaration" | "class" | "object" => self.holder_of_methods(node),
            "expression_statement" => match inside(node) {
                Some(only) if only.kind() != "string" => self.tolerant(only, node),
                _ => {}
            },
            "variable_declarator" => self.declarator(node),
            "if_statement" | "ternary_expression" => self.condition(node),
            "binary_expression" if is_shortcut(node) => self.shortcut(node),
            "while_statement" | "do_statement" | "for_statement" => self.repetition(node),
            "for_in_statement" => self.iteration(node),
            "switch_statement" => self.switch(node),
            "try_statement" => self.attempt(node),
            "return_statement" | "throw_statement" | "continue_statement" => self.way_out(node),
            // Types, enums and the like have no code to steer.
            "ambient_declaration" | "enum_declaration" | "type_annotation" => {}
            _ => self.parts(node),
        }
    }

    fn parts(&mut self, node: Node) {
        for child in children(node) {
            self.visit(child);
        }
    }

    fn arm(&mut self, branch: Node, nodes: &[Node]) -> Arm {
        let first = self.scopes[self.scope].open_arm(branch, nodes, self.lines);
        self.depth += 1;
        for node in nodes {
            self.visit(*node);
        }
        self.depth -= 1;
        Arm(first..self.scopes[self.scope].arms)
    }

    fn arm_at(&mut self, node: Node, name: &str) -> Arm {
        self.arm(node, field(node, name).as_slice())
    }

    /// If `expression` throws, a made-up value takes its place.
    fn tolerant(&mut self, expression: Node, statement: Node) {
        let has = |kind| holds(expression, &|node| node.kind() == kind);
        if is_function(expression) || has("yield_expression") {
            return self.visit(expression);
        }
        let (scope, line) = (self.scope, line_of(statement));
        let opening = match has("await_expression") {
            true => format!("await __pilot.wait({scope},{line},async()=>("),
            false => format!("__pilot.run({scope},{line},()=>("),
        };
        self.edits.before(expression, opening);
        self.visit(expression);
        self.edits.after(expression, "))");
    }

    /// Hands `value` to one of the pilot's methods, along with the arms that `rest` finds.
    fn steer(
        &mut self,
        method: &str,
        value: Node,
        statement: Option<Node>,
        rest: impl FnOnce(&mut Self) -> String,
    ) {
        let opening = self.edits.before(value, "");
        match statement {
            Some(statement) => self.tolerant(value, statement),
            None => self.visit(value),
        }
        self.edits.after(value, ")");
        let arms = rest(self);
        self.edits
            .fill(opening, format!(" __pilot.{method}({},{arms},", self.scope));
    }

    fn function(&mut self, node: Node) {
        let Some(body) = field(node, "body").filter(|_| holds_line(node, self.lines)) else {
            return;
        };
        let is_value = !node.kind().ends_with("_declaration") && node.kind() != "method_definition";
        if is_value {
            self.edits.before(node, " __pilot.found(");
        }
        let outer = (self.scope, self.depth);
        (self.scope, self.depth) = (self.scopes.len(), 0);
        self.scopes.push(Scope::new(self.scope, ""));
        let mark = format!("__pilot.scope({})", self.scope);
        if let Some(brace) = body.child(0).filter(|_| body.kind() == "statement_block") {
            self.edits.after(brace, format!("{mark};"));
            self.parts(body);
        } else {
            self.edits.before(body, format!("({mark},"));
            self.tolerant(body, body);
            self.edits.after(body, ")");
        }
        (self.scope, self.depth) = outer;
        self.close_definition(node, is_value);
    }

    fn holder_of_methods(&mut self, node: Node) {
        let members = children(field(node, "body").unwrap_or(node));
        let is_aimed =
            |member: &Node| member.kind() == "method_definition" && holds_line(*member, self.lines);
        if !members.iter().any(is_aimed) {
            return members.into_iter().for_each(|member| self.visit(member));
        }
        let is_value = node.kind() != "class_declaration";
        if is_value {
            self.edits.before(node, " __pilot.found(");
        }
        members.into_iter().for_each(|member| self.visit(member));
        self.close_definition(node, is_value);
    }

    fn close_definition(&mut self, node: Node, is_value: bool) {
        if is_value {
            self.edits.after(node, ")");
        } else if let Some(name) =
            field(node, "name").filter(|_| node.kind() != "method_definition")
        {
            self.edits.after(
                node,
                format!(";__pilot.found({});", text_of(name, self.source)),
            );
        }
    }

    fn declarator(&mut self, node: Node) {
        let Some(value) = field(node, "value") else {
            return;
        };
        let unpacked = match field(node, "name").map(|name| name.kind()) {
            Some("object_pattern") => " __pilot.present(",
            Some("array_pattern") => " __pilot.list(",
            _ => return self.tolerant(value, node),
        };
        self.edits.before(value, unpacked);
        self.tolerant(value, node);
        self.edits.after(value, ")");
    }

    fn condition(&mut self, node: Node) {
        let is_statement = node.kind() == "if_statement";
        let test = field(node, "condition")
            .and_then(|it| if is_statement { inside(it) } else { Some(it) });
        match test.filter(|_| is_statement || holds(node, &is_call)) {
            Some(test) => self.steer("branch", test, is_statement.then_some(node), |walk| {
                list(&[
                    walk.arm_at(node, "consequence"),
                    walk.arm_at(node, "alternative"),
                ])
            }),
            None => self.parts(node),
        }
    }

    fn shortcut(&mut self, node: Node) {
        match field(node, "left").zip(field(node, "right")) {
            Some((left, right)) if holds(right, &is_call) => {
                self.steer("branch", left, None, |walk| {
                    let mut arms = [walk.arm(node, &[right]), walk.arm(node, &[])];
                    if field(node, "operator").is_some_and(|it| it.kind() == "||") {
                        arms.reverse();
                    }
                    list(&arms)
                })
            }
            _ => self.parts(node),
        }
    }

    fn repetition(&mut self, node: Node) {
        let test = field(node, "condition").and_then(inside);
        match test {
            Some(test) => self.steer("repeats", test, Some(node), |walk| {
                walk.arm_at(node, "body").to_string()
            }),
            None => field(node, "body")
                .into_iter()
                .for_each(|body| self.visit(body)),
        }
    }

    fn iteration(&mut self, node: Node) {
        let is_over_keys = field(node, "operator").is_some_and(|it| it.kind() == "in");
        if let Some(source) = field(node, "right") {
            let method = if is_over_keys { "keys" } else { "items" };
            self.steer(method, source, Some(node), |walk| {
                walk.arm_at(node, "body").to_string()
            });
        }
    }

    fn switch(&mut self, node: Node) {
        let Some((subject, body)) = field(node, "value")
            .and_then(inside)
            .zip(field(node, "body"))
        else {
            return;
        };
        self.steer("subject", subject, Some(node), |walk| {
            let mut arms = Vec::new();
            for (number, case) in children(body).into_iter().enumerate() {
                let label = field(case, "value");
                if let Some(label) = label {
                    walk.edits
                        .before(label, format!(" __pilot.label({number},"));
                    walk.edits.after(label, ")");
                }
                arms.push(walk.arm(case, &children(case)[usize::from(label.is_some())..]));
            }
            list(&arms)
        });
    }

    fn attempt(&mut self, node: Node) {
        let brace = field(node, "body").and_then(|body| body.child(0));
        let Some(brace) = brace.filter(|_| field(node, "handler").is_some()) else {
            return self.parts(node);
        };
        let opening = self.edits.after(brace, "");
        let arms = list(&[self.arm_at(node, "body"), self.arm_at(node, "handler")]);
        self.edits
            .fill(opening, format!("__pilot.fail({},{arms});", self.scope));
        field(node, "finalizer")
            .into_iter()
            .for_each(|it| self.visit(it));
    }

    /// Under force, no branch leaves early: what follows is to run too.
    fn way_out(&mut self, node: Node) {
        let Some(keyword) = node.child(0) else { return };
        let value = children(node)
            .into_iter()
            .next()
            .filter(|_| keyword.kind() != "continue");
        let unless_forced = format!("if(!__pilot.isForcing({}))", self.scope);
        match value {
            Some(value) if self.depth == 0 => self.tolerant(value, node),
            None if self.depth == 0 => {}
            Some(value) => {
                self.edits.replace(keyword.byte_range(), "{const __value=");
                self.tolerant(value, node);
                self.edits.after(
                    node,
                    format!(";{unless_forced}{} __value}}", keyword.kind()),
                );
            }
            None => {
                self.edits.before(node, format!("{{{unless_forced}"));
                self.edits.after(node, "}");
            }
        }
    }
}
