//! Rewrites a shell script so that a directed run can choose its branches.
//!
//! `scenarios/hooks/directed.bash` has the functions that the inserted code calls.

use std::collections::BTreeSet;

use super::edits::{Arm, Edits, Rewritten, Scope};
use super::functions::{holds, holds_line, is_function, is_shortcut};
use crate::surface::{Node, children, fields, text_of};

/// All of it is rewritten, so that no loop runs for ever. The scopes are those that hold one of `lines`.
pub fn rewrite(root: Node, source: &str, lines: &BTreeSet<u32>) -> Rewritten {
    let mut walk = Walk {
        source,
        lines,
        edits: Edits::default(),
        aimed: Vec::new(),
        scope: Scope::new(0, ""),
        depth: 0,
    };
    walk.visit_all(&children(root));
    walk.aimed.insert(0, walk.scope);
    Rewritten {
        text: walk.edits.apply(source),
        scopes: walk.aimed,
    }
}

struct Walk<'a> {
    source: &'a str,
    lines: &'a BTreeSet<u32>,
    edits: Edits,
    aimed: Vec<Scope>,
    scope: Scope,
    /// How many arms of the scope lie around the current node.
    depth: u32,
}

fn all_children(node: Node) -> Vec<Node> {
    node.all_children().collect()
}

fn is_clause(node: &Node) -> bool {
    matches!(node.kind(), "elif_clause" | "else_clause")
}

impl Walk<'_> {
    fn visit(&mut self, node: Node) {
        match node.kind() {
            _ if is_function(node) => self.function(node),
            "if_statement" => self.condition(&all_children(node)),
            "while_statement" => self.repetition(node),
            "for_statement" => self.iteration(node),
            "case_statement" => self.case(node),
            "list" if is_shortcut(node) => self.shortcut(node),
            "command" => self.command(node),
            // A missing argument would end the shell.
            ":?" => drop(self.edits.replace(node.byte_range(), ":-")),
            _ => self.visit_all(&all_children(node)),
        }
    }

    fn visit_all(&mut self, nodes: &[Node]) {
        for node in nodes {
            self.visit(*node);
        }
    }

    /// `body` may also be the clauses that follow an `if`.
    fn arm(&mut self, branch: Node, body: &[Node]) -> Arm {
        let first = self.scope.open_arm(branch, body, self.lines);
        self.depth += 1;
        match body {
            [clause, later @ ..] if clause.kind() == "elif_clause" => {
                self.condition(&[&all_children(*clause), later].concat())
            }
            _ => self.visit_all(body),
        }
        self.depth -= 1;
        Arm(first..self.scope.arms)
    }

    fn function(&mut self, node: Node) {
        let name = node
            .child_by_field_name("name")
            .map_or("", |name| text_of(name, self.source));
        let outer = std::mem::replace(&mut self.scope, Scope::new(node.start_byte() + 1, name));
        let depth = std::mem::take(&mut self.depth);
        self.visit_all(&children(node));
        self.depth = depth;
        let own = std::mem::replace(&mut self.scope, outer);
        if holds_line(node, self.lines) {
            self.aimed.push(own);
        }
    }

    /// `parts` are those of an `if` or an `elif`, and then the clauses that follow.
    fn condition(&mut self, parts: &[Node]) {
        let Some(then) = parts.iter().position(|part| part.kind() == "then") else {
            return self.visit_all(parts);
        };
        let (body, clauses) = parts[then..].split_at(
            parts[then..]
                .iter()
                .position(is_clause)
                .unwrap_or(parts.len() - then),
        );
        self.visit_all(&parts[..then]);
        let call = self.edits.before(parts[then], "");
        let (success, failure) = (self.arm(parts[0], body), self.arm(parts[0], clauses));
        self.edits.fill(
            call,
            format!("__branch {} {success:#} {failure:#}; ", self.scope.number),
        );
    }

    fn repetition(&mut self, node: Node) {
        let parts = all_children(node);
        let Some((body, test)) = parts.split_last() else {
            return;
        };
        let goes_on_with = u8::from(test.first().is_some_and(|it| it.kind() == "until"));
        self.visit_all(test);
        let call = self.edits.before(*body, "");
        let arm = self.arm(node, &[*body]);
        self.edits.fill(
            call,
            format!("__repeats {goes_on_with} {} {arm:#}; ", self.scope.number),
        );
    }

    /// One more word, so that the body runs.
    fn iteration(&mut self, node: Node) {
        let last_word = fields(node, "value").pop();
        if let Some(word) = last_word.filter(|word| word.kind() != "word") {
            self.edits.after(word, " sample");
        }
        self.depth += 1;
        node.child_by_field_name("body")
            .into_iter()
            .for_each(|body| self.visit(body));
        self.depth -= 1;
    }

    fn case(&mut self, node: Node) {
        let Some(word) = node.child_by_field_name("value") else {
            return;
        };
        let (call, mut arms) = (self.edits.before(word, ""), String::new());
        let items = children(node)
            .into_iter()
            .filter(|it| it.kind() == "case_item");
        for (number, item) in items.enumerate() {
            if let Some(pattern) = item.child_by_field_name("value") {
                self.edits.before(pattern, format!("@{number}@*|"));
            }
            arms += &format!(" {:#}", self.arm(item, &children(item)));
        }
        self.edits
            .fill(call, format!("$(__case {}{arms})", self.scope.number));
    }

    fn shortcut(&mut self, node: Node) {
        let parts = all_children(node);
        let has_document = holds(node, &|it| it.kind() == "heredoc_start");
        let [left, operator, right @ ..] = &parts[..] else {
            return;
        };
        if has_document {
            return self.visit_all(&parts);
        }
        self.edits.before(*left, "{ ");
        self.visit(*left);
        let call = self.edits.after(*left, "");
        let mut arms = [self.arm(*operator, right), self.arm(*operator, &[])];
        if operator.kind() == "||" {
            arms.reverse();
        }
        self.edits.fill(
            call,
            format!(
                "; __branch {} {:#} {:#}; }}",
                self.scope.number, arms[0], arms[1]
            ),
        );
    }

    fn command(&mut self, node: Node) {
        let name = node.child(0).map_or("", |name| text_of(name, self.source));
        let (before, after) = match name {
            // An error or an unset variable must not end the shell.
            "set" | "source" | "." => ("{ ".into(), "; set +eu; }"),
            // Under force, no branch leaves early: what follows is to run too.
            "return" | "break" | "continue" if self.depth > 0 => {
                (format!("{{ __is_forcing {} || ", self.scope.number), "; }")
            }
            _ => (String::new(), ""),
        };
        self.edits.before(node, before);
        self.visit_all(&children(node));
        self.edits.after(node, after);
    }
}
