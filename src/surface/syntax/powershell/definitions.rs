//! Functions, their parameters, classes and enumerations.

use std::rc::Rc;

use super::expressions::method_call;
use super::lowering::{Lowering, child_of_kind, silent};
use super::strings::binding;
use crate::surface::syntax::ir::{Expr, Function, Parameter, Pattern};
use crate::surface::syntax::lowering::Lower;
use crate::surface::syntax::tree::{Node, children};

impl Lowering<'_> {
    pub fn function_definition(&self, node: Node) -> Expr {
        let name = child_of_kind(node, "function_name").map_or("", |name| self.text(name));
        let name = name
            .rsplit(':')
            .next()
            .unwrap_or(name)
            .trim()
            .to_lowercase();
        silent(Expr::assign(
            Pattern::Local(name.into()),
            self.function(node),
        ))
    }

    /// A function, a method or a script block.
    pub fn function(&self, node: Node) -> Expr {
        let mut declared = find_all(node, "script_parameter");
        declared.extend(find_all(node, "class_method_parameter"));
        declared.sort_by_key(|parameter| self.position(*parameter).unwrap_or(usize::MAX));
        let mut body: Vec<_> = declared.iter().map(|it| self.checks(*it)).collect();
        let written = find_all(node, "script_block_body").into_iter();
        let written = Expr::Either(written.map(|part| self.expr(part)).collect());
        let base = child_of_kind(node, "class_method_base_ctor");
        if let Some(list) = base.and_then(|base| child_of_kind(base, "argument_list")) {
            let base = Expr::Name("super".into()).member("new");
            body.push(method_call(base, self.arguments(list)));
        }
        body.push(match node.kind() {
            "class_method_definition" => written,
            _ => Expr::Return(Box::new(written)),
        });
        Expr::Function(Rc::new(Function {
            parameters: declared.iter().map(|it| self.declared(*it)).collect(),
            body: Expr::Block(body),
            docstring: "".into(),
            takes_self: false,
            is_property: false,
            takes_options: false,
            has_own_this: false,
        }))
    }

    /// Each may be its default, or whatever the script is given.
    pub fn script_parameters(&self, block: Node) -> Expr {
        let mut parts = Vec::new();
        for parameter in find_all(block, "script_parameter") {
            let pattern = self.bound_by(parameter);
            let given = Expr::Other(pattern.name().cloned().unwrap_or_default(), Vec::new());
            parts.extend([self.checks(parameter), Expr::assign(pattern, given)]);
        }
        Expr::Block(parts)
    }

    fn bound_by(&self, parameter: Node) -> Pattern {
        let variable = child_of_kind(parameter, "variable");
        let pattern = variable.map_or(Pattern::Ignore, |it| binding(self.text(it)));
        match child_of_kind(parameter, "script_parameter_default") {
            Some(default) => Pattern::Default(Box::new(pattern), self.first(default)),
            None => pattern,
        }
    }

    fn declared(&self, parameter: Node) -> Pattern {
        let attributes = self.attributes(parameter);
        let mut aliases = Vec::new();
        for list in attributes.split("[alias(").skip(1) {
            let names = list.split(')').next().unwrap_or_default().split(',');
            aliases.extend(names.map(|name| name.trim_matches(['"', '\'']).into()));
        }
        Pattern::Parameter(Box::new(Parameter {
            pattern: self.bound_by(parameter),
            aliases,
            is_switch: attributes.contains("[switch]") || attributes.contains("switchparameter]"),
            is_piped: attributes.contains("valuefrompipeline"),
            takes_rest: attributes.contains("valuefromremainingarguments"),
        }))
    }

    fn position(&self, parameter: Node) -> Option<usize> {
        let attributes = self.attributes(parameter);
        let (_, rest) = attributes.split_once("position=")?;
        rest.split([',', ')']).next()?.parse().ok()
    }

    /// In lower case and without blanks.
    fn attributes(&self, parameter: Node) -> String {
        let list = child_of_kind(parameter, "attribute_list");
        let text = list.map_or("", |list| self.text(list));
        text.to_lowercase().split_whitespace().collect()
    }

    /// The script blocks in a parameter's attributes, such as that of `ValidateScript`.
    fn checks(&self, parameter: Node) -> Expr {
        let list = child_of_kind(parameter, "attribute_list");
        let blocks = list.map_or(Vec::new(), |it| find_all(it, "script_block_expression"));
        Expr::Block(blocks.into_iter().map(|it| self.expr(it)).collect())
    }

    pub fn class(&self, node: Node) -> Expr {
        let class = self.name_of(node);
        let (mut bases, mut body) = (Vec::new(), Vec::new());
        for part in children(node) {
            let (name, value) = match part.kind() {
                "class_method_definition" if self.name_of(part) == class => {
                    ("constructor".into(), self.function(part))
                }
                "class_method_definition" => (self.name_of(part), self.function(part)),
                "class_property_definition" => self.property(part),
                "type_spec" => {
                    bases.push(self.expr(part));
                    continue;
                }
                _ => continue,
            };
            body.push(Expr::assign(Pattern::Local(name.into()), value));
        }
        define_type(&class, Expr::Class { bases, body })
    }

    fn property(&self, node: Node) -> (String, Expr) {
        let mut parts = children(node).into_iter();
        let variable = parts.find(|part| part.kind() == "variable");
        let name = variable.map_or("", |it| self.text(it).trim().trim_start_matches('$'));
        let value = parts.next().map_or(Expr::Nothing, |it| self.expr(it));
        (name.to_lowercase(), value)
    }

    pub fn enumeration(&self, node: Node) -> Expr {
        let mut entries = Vec::new();
        for member in find_all(node, "enum_member") {
            entries.push((self.first(member), self.first(member)));
        }
        define_type(&self.name_of(node), Expr::Object(entries))
    }

    fn name_of(&self, definition: Node) -> String {
        let name = child_of_kind(definition, "simple_name");
        name.map_or("", |it| self.text(it)).trim().to_lowercase()
    }
}

fn define_type(name: &str, definition: Expr) -> Expr {
    let pattern = Pattern::Local(format!("[{name}]").into());
    silent(Expr::assign(pattern, definition))
}

/// The outermost nodes of this kind that are `owner`'s own, and not those of code within it.
fn find_all<'tree>(owner: Node<'tree>, kind: &str) -> Vec<Node<'tree>> {
    let mut found = Vec::new();
    for child in children(owner) {
        if child.kind() == kind {
            found.push(child);
        } else if !matches!(
            child.kind(),
            "script_block_body" | "script_block_expression"
        ) {
            found.extend(find_all(child, kind));
        }
    }
    found
}
