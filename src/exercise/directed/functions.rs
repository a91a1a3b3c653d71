//! Where a script's functions and branches lie, in any of the languages that are read.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::surface::{Node, children, line_of, text_of};

pub fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "function_definition"
            | "function_declaration"
            | "function_expression"
            | "generator_function"
            | "generator_function_declaration"
            | "arrow_function"
            | "method_definition"
    )
}

fn is_branch(node: Node) -> bool {
    matches!(
        node.kind(),
        "if_statement"
            | "elif_clause"
            | "else_clause"
            | "case_item"
            | "switch_case"
            | "catch_clause"
            | "except_clause"
            | "for_statement"
            | "for_in_statement"
            | "while_statement"
            | "ternary_expression"
            | "conditional_expression"
    ) || is_shortcut(node)
}

/// Whether it is `a && b` or `a || b`, in any spelling.
pub fn is_shortcut(node: Node) -> bool {
    let is_operator = |it: Node| matches!(it.kind(), "&&" | "||" | "and" | "or");
    node.all_children().any(is_operator)
}

pub fn lines_of(node: Node) -> RangeInclusive<u32> {
    node.lines()
}

pub fn holds_line(node: Node, lines: &BTreeSet<u32>) -> bool {
    lines.range(lines_of(node)).next().is_some()
}

/// Whether `node`, or anything in it outside further functions, fits.
pub fn holds(node: Node, fits: &impl Fn(Node) -> bool) -> bool {
    fits(node) || !is_function(node) && children(node).into_iter().any(|child| holds(child, fits))
}

pub fn is_call(node: Node) -> bool {
    matches!(
        node.kind(),
        "call" | "call_expression" | "new_expression" | "command"
    )
}

/// The nodes that take in `line`, outer ones first.
pub fn around(root: Node, line: u32) -> Vec<Node> {
    let (mut found, mut next) = (vec![root], 0);
    while let Some(node) = found.get(next).copied() {
        found.extend(
            children(node)
                .into_iter()
                .filter(|it| lines_of(*it).contains(&line)),
        );
        next += 1;
    }
    found
}

/// Whether a run can report `line` and still leave out a call on it.
pub fn can_hide_call(root: Node, line: u32) -> bool {
    let is_call_here = |node: Node| is_call(node) && line_of(node) == line;
    let hides = |node: Node| {
        let is_choice = is_function(node) || is_branch(node);
        let mut parts = children(node).into_iter().skip(1);
        is_choice && line_of(node) == line && parts.any(|part| holds(part, &is_call_here))
    };
    around(root, line).into_iter().any(hides)
}

/// Whether `line` holds code that runs when the script is loaded.
pub fn is_at_top(root: Node, line: u32) -> bool {
    !around(root, line)
        .into_iter()
        .any(|node| is_function(node) && line_of(node) < line)
}

/// The name of the innermost function around `line` that has one.
pub fn name_at<'a>(root: Node, source: &'a str, line: u32) -> Option<&'a str> {
    let mut functions = around(root, line)
        .into_iter()
        .rev()
        .filter(|node| is_function(*node));
    let name = functions.find_map(|function| {
        let holder = function
            .parent()
            .filter(|it| it.kind() == "variable_declarator");
        function
            .child_by_field_name("name")
            .or_else(|| holder?.child_by_field_name("name"))
    })?;
    Some(text_of(name, source))
}
