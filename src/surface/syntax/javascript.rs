//! Reduces the syntax trees of JavaScript and TypeScript to the common language.

use std::rc::Rc;

use super::escapes::unescape;
use super::ir::{Call, Expr, Function, Pattern};
use super::lowering::Lower;
use super::tree::{Node, children, line_of};

pub fn lower(root: Node, source: &str) -> Expr {
    Lowering { source }.expr(root)
}

struct Lowering<'a> {
    source: &'a str,
}

impl Lower for Lowering<'_> {
    fn source(&self) -> &str {
        self.source
    }

    fn expr(&self, node: Node) -> Expr {
        let at = |expr| Expr::At(line_of(node), Box::new(expr));
        match node.kind() {
            "identifier" | "shorthand_property_identifier" | "this" | "super" => {
                Expr::Name(unescape(self.text(node)).into())
            }
            "number" | "true" | "false" | "property_identifier" | "regex" => {
                Expr::Text(self.text(node).into())
            }
            "null"
            | "undefined"
            | "type_annotation"
            | "interface_declaration"
            | "type_alias_declaration" => Expr::Nothing,
            "string_fragment" | "escape_sequence" => Expr::Text(unescape(self.text(node)).into()),
            "string" | "template_string" => Expr::Concat(self.all(node)),
            "meta_property" => Expr::Name("import".into()).member("meta"),
            "import" => Expr::Name("require".into()),
            // Any name in its body may be a member of its object.
            "with_statement" => Expr::Block(vec![
                at(Expr::Unread(self.text(node).into())),
                Expr::Block(self.all(node)),
            ]),
            "member_expression" => at(self
                .field(node, "object")
                .member(&unescape(self.field_text(node, "property")))),
            "subscript_expression" => at(Expr::Index(
                Box::new(self.field(node, "object")),
                Box::new(self.field(node, "index")),
            )),
            "call_expression" | "new_expression" => {
                let callee = self.field(
                    node,
                    if node.kind() == "new_expression" {
                        "constructor"
                    } else {
                        "function"
                    },
                );
                let each = |list: Node| {
                    if list.kind() == "arguments" {
                        self.all(list)
                    } else {
                        vec![self.expr(list)]
                    }
                };
                let arguments = node
                    .child_by_field_name("arguments")
                    .map_or(Vec::new(), each);
                at(Expr::Call(Box::new(Call {
                    callee,
                    arguments,
                    keywords: Vec::new(),
                })))
            }
            "binary_expression" => Expr::binary(
                self.field_text(node, "operator"),
                self.field(node, "left"),
                self.field(node, "right"),
            ),
            "ternary_expression" => Expr::Block(vec![
                self.field(node, "condition"),
                Expr::Either(vec![
                    self.field(node, "consequence"),
                    self.field(node, "alternative"),
                ]),
            ]),
            "array" => Expr::List(self.all(node)),
            "spread_element" => Expr::Spread(Box::new(self.first(node))),
            "object" => Expr::Object(
                children(node)
                    .into_iter()
                    .map(|entry| self.entry(entry))
                    .collect(),
            ),
            "variable_declarator" => at(Expr::assign(
                self.field_pattern(node, "name", true),
                self.field(node, "value"),
            )),
            "assignment_expression" => Expr::assign(
                self.field_pattern(node, "left", false),
                self.field(node, "right"),
            ),
            "augmented_assignment_expression" => {
                let operator = self.field_text(node, "operator").trim_end_matches('=');
                let value = Expr::binary(
                    operator,
                    self.field(node, "left"),
                    self.field(node, "right"),
                );
                Expr::assign(self.field_pattern(node, "left", false), value)
            }
            "for_in_statement" => {
                let element = Expr::assign(
                    self.field_pattern(node, "left", true),
                    self.field(node, "right").each(),
                );
                // The loop's variable may shadow another, which keeps its value.
                Expr::Block(vec![element, self.field(node, "body").repeated()]).maybe()
            }
            "for_statement" | "while_statement" | "do_statement" => {
                Expr::Block(self.all(node).into_iter().map(Expr::maybe).collect()).repeated()
            }
            "if_statement" | "try_statement" | "switch_body" | "catch_clause" => {
                Expr::Block(self.all(node).into_iter().map(Expr::maybe).collect())
            }
            "return_statement" | "yield_expression" => Expr::Return(Box::new(self.first(node))),
            "arrow_function" | "function_expression" | "generator_function" => self.function(node),
            "function_declaration" | "generator_function_declaration" | "method_definition" => {
                let name = Pattern::Local(self.field_text(node, "name").into());
                self.after_side_effects(node, Expr::assign(name, self.function(node)))
            }
            "field_definition" | "public_field_definition" => {
                let name = [
                    self.field_text(node, "property"),
                    self.field_text(node, "name"),
                ]
                .concat();
                self.after_side_effects(
                    node,
                    Expr::assign(Pattern::Local(name.into()), self.field(node, "value")),
                )
            }
            "enum_declaration" => {
                let member = |member: Node| {
                    (
                        Expr::Text(self.field_text(member, "name").into()),
                        self.field(member, "value"),
                    )
                };
                let members = node
                    .child_by_field_name("body")
                    .map_or(Vec::new(), children);
                Expr::assign(
                    self.field_pattern(node, "name", true),
                    Expr::Object(members.into_iter().map(member).collect()),
                )
            }
            "import_require_clause" => {
                let name = children(node)
                    .first()
                    .map_or(Pattern::Ignore, |name| self.pattern(*name, true));
                at(Expr::assign(
                    name,
                    Expr::Import {
                        module: self.field_text(node, "source").into(),
                        name: None,
                    },
                ))
            }
            "export_specifier" if node.child_by_field_name("alias").is_some() => Expr::assign(
                Pattern::Local(self.field_text(node, "alias").into()),
                self.field(node, "name"),
            ),
            "class" => self.after_side_effects(node, self.class(node)),
            "class_declaration" | "abstract_class_declaration" => self.after_side_effects(
                node,
                Expr::assign(self.field_pattern(node, "name", true), self.class(node)),
            ),
            "import_statement" if node.child(1).is_some_and(|word| word.kind() == "type") => {
                Expr::Nothing
            }
            "import_statement" | "export_statement"
                if node.child_by_field_name("source").is_some() =>
            {
                at(self.import(node))
            }
            "export_statement" if self.text(node).starts_with("export default") => Expr::assign(
                Pattern::Local("default".into()),
                Expr::Block(self.all(node)),
            ),
            "program" | "statement_block" => {
                // Declared functions can be called before the line that declares them.
                let is_hoisted = |child: &Node| {
                    child
                        .child_by_field_name("declaration")
                        .unwrap_or(*child)
                        .kind()
                        .ends_with("function_declaration")
                };
                let (hoisted, rest): (Vec<_>, Vec<_>) =
                    children(node).into_iter().partition(is_hoisted);
                Expr::Block(
                    hoisted
                        .into_iter()
                        .chain(rest)
                        .map(|child| self.expr(child))
                        .collect(),
                )
            }
            "as_expression" | "satisfies_expression" | "non_null_expression" => self.first(node),
            "parenthesized_expression"
            | "type_assertion"
            | "await_expression"
            | "template_substitution"
            | "sequence_expression"
            | "computed_property_name" => Expr::Block(self.all(node)),
            kind => Expr::Other(kind.into(), self.all(node)),
        }
    }
}

impl Lowering<'_> {
    /// The decorators and the computed name of a definition run before it does.
    fn after_side_effects(&self, definition: Node, value: Expr) -> Expr {
        let mut parts = Vec::new();
        for part in children(definition) {
            if matches!(part.kind(), "decorator" | "computed_property_name") {
                parts.push(self.expr(part));
            }
        }
        parts.push(value);
        Expr::Block(parts)
    }

    fn entry(&self, entry: Node) -> (Expr, Expr) {
        match entry.kind() {
            "pair" => (self.field(entry, "key"), self.field(entry, "value")),
            "method_definition" => (self.field(entry, "name"), self.function(entry)),
            "spread_element" => (Expr::Nothing, self.first(entry)),
            _ => (Expr::Text(self.text(entry).into()), self.expr(entry)),
        }
    }

    fn function(&self, node: Node) -> Expr {
        let list = node.child_by_field_name("parameters").map(children);
        let parameters =
            list.unwrap_or_else(|| node.child_by_field_name("parameter").into_iter().collect());
        let has_block = node
            .child_by_field_name("body")
            .is_some_and(|body| body.kind() == "statement_block");
        let body = self.field(node, "body");
        // In TypeScript, `constructor(private base)` also sets `this.base`.
        let is_property = |parameter: &&Node| {
            self.text(**parameter)
                .split(' ')
                .next()
                .is_some_and(|word| matches!(word, "private" | "public" | "protected" | "readonly"))
        };
        let store = |parameter: &Node| {
            let name = self.field_text(*parameter, "pattern");
            Expr::assign(
                Pattern::Place(Expr::Name("this".into()).member(name)),
                Expr::Name(name.into()),
            )
        };
        let stores = parameters.iter().filter(is_property).map(store);
        Expr::Function(Rc::new(Function {
            body: if has_block {
                Expr::Block(stores.chain([body]).collect())
            } else {
                Expr::Return(Box::new(body))
            },
            parameters: parameters
                .into_iter()
                .map(|parameter| self.pattern(parameter, true))
                .collect(),
            docstring: "".into(),
            takes_self: false,
            takes_options: false,
            has_own_this: node.kind() != "arrow_function",
            is_property: node.kind() == "method_definition" && self.text(node).starts_with("get "),
        }))
    }

    fn class(&self, node: Node) -> Expr {
        let heritage = children(node)
            .into_iter()
            .filter(|child| child.kind() == "class_heritage")
            .flat_map(children);
        let base = |clause: Node| {
            if clause.kind() == "extends_clause" {
                self.first(clause)
            } else {
                self.expr(clause)
            }
        };
        Expr::Class {
            bases: heritage.map(base).collect(),
            body: node
                .child_by_field_name("body")
                .map_or(Vec::new(), |body| self.all(body)),
        }
    }

    fn field_pattern(&self, node: Node, name: &str, declares: bool) -> Pattern {
        node.child_by_field_name(name)
            .map_or(Pattern::Ignore, |child| self.pattern(child, declares))
    }

    fn pattern(&self, node: Node, declares: bool) -> Pattern {
        let with_default = |target, value| match node.child_by_field_name(value) {
            Some(value) => Pattern::Default(
                Box::new(self.field_pattern(node, target, declares)),
                self.expr(value),
            ),
            None => self.field_pattern(node, target, declares),
        };
        match node.kind() {
            "identifier" | "type_identifier" | "shorthand_property_identifier_pattern"
                if declares =>
            {
                Pattern::Local(self.text(node).into())
            }
            "identifier" | "shorthand_property_identifier_pattern" => {
                Pattern::Nearest(self.text(node).into())
            }
            "member_expression" | "subscript_expression" => Pattern::Place(self.expr(node)),
            "array_pattern" => Pattern::List(self.positions(node, declares)),
            "object_pattern" => {
                let field = |child: Node| match child.kind() {
                    "pair_pattern" => (
                        self.field(child, "key"),
                        self.field_pattern(child, "value", declares),
                    ),
                    _ => {
                        let pattern = self.pattern(child, declares);
                        (
                            pattern.name().cloned().map_or(Expr::Nothing, Expr::Text),
                            pattern,
                        )
                    }
                };
                Pattern::Fields(children(node).into_iter().map(field).collect())
            }
            "parenthesized_expression" | "non_null_expression" => children(node)
                .first()
                .map_or(Pattern::Ignore, |inner| self.pattern(*inner, declares)),
            "assignment_pattern" | "object_assignment_pattern" => with_default("left", "right"),
            "required_parameter" | "optional_parameter" => with_default("pattern", "value"),
            "rest_pattern" => Pattern::Rest(Box::new(
                children(node)
                    .first()
                    .map_or(Pattern::Ignore, |child| self.pattern(*child, declares)),
            )),
            _ => Pattern::Ignore,
        }
    }

    /// A position may be left empty, as in `[, second]`.
    fn positions(&self, list: Node, declares: bool) -> Vec<Pattern> {
        let mut patterns = vec![Pattern::Ignore];
        for part in list.all_children() {
            if part.kind() == "," {
                patterns.push(Pattern::Ignore);
            } else if let Some(last) = patterns
                .last_mut()
                .filter(|_| part.is_named() && !part.is_extra())
            {
                *last = self.pattern(part, declares);
            }
        }
        patterns
    }

    fn import(&self, node: Node) -> Expr {
        let module = || Expr::Import {
            module: self.field_text(node, "source").into(),
            name: None,
        };
        let (mut bindings, mut pending) = (vec![module()], children(node));
        while let Some(part) = pending.pop() {
            let bind = |name: &str, value| Expr::assign(Pattern::Local(name.into()), value);
            match part.kind() {
                "import_clause" | "named_imports" | "export_clause" => {
                    pending.extend(children(part))
                }
                "identifier" => bindings.push(bind(self.text(part), module().member("default"))),
                "namespace_import" | "namespace_export" => bindings.extend(
                    children(part)
                        .first()
                        .map(|name| bind(self.text(*name), module())),
                ),
                "import_specifier" | "export_specifier" => {
                    let (name, alias) = (
                        self.field_text(part, "name"),
                        self.field_text(part, "alias"),
                    );
                    bindings.push(bind(
                        if alias.is_empty() { name } else { alias },
                        module().member(name),
                    ));
                }
                _ => {}
            }
        }
        if self.text(node).starts_with("export * from") {
            bindings.push(Expr::assign(Pattern::Everything, module()));
        }
        Expr::Block(bindings)
    }
}
