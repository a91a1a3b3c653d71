//! Reduces Python's syntax tree to the common language.

use std::rc::Rc;

use skillgate_catalogue::conventions::CONVENTIONS;
use unicode_normalization::UnicodeNormalization;

use super::escapes::unescape;
use super::ir::{Call, Expr, Function, Name, Pattern};
use super::lowering::Lower;
use super::tree::{Node, children, fields, line_of};

pub fn lower(root: Node, source: &str) -> Expr {
    let lowering = Lowering { source };
    let mut module = lowering.documented(root);
    // Under another encoding, a comment may be code.
    if let Some(line) = source.lines().take(2).position(declares_odd_encoding) {
        module.push(Expr::At(
            line as u32 + 1,
            Box::new(Expr::Unread(source.into())),
        ));
    }
    Expr::Block(module)
}

fn declares_odd_encoding(line: &str) -> bool {
    let declared = line.split_once("coding:").or(line.split_once("coding="));
    let Some((_, encoding)) = declared.filter(|_| line.trim_start().starts_with('#')) else {
        return false;
    };
    let encoding = encoding.trim_start().to_lowercase().replace('_', "-");
    !CONVENTIONS
        .plain_encodings
        .any(|plain| encoding.starts_with(plain))
}

/// Python takes letters that look alike for the same.
fn identifier(text: &str) -> Name {
    if text.is_ascii() {
        text.into()
    } else {
        text.nfkc().collect::<String>().into()
    }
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
            "identifier" => Expr::Name(identifier(self.text(node))),
            "type" => self.annotation(node),
            "integer" | "float" | "true" | "false" => {
                Expr::Text(self.text(node).to_lowercase().into())
            }
            "none" | "future_import_statement" | "pass_statement" => Expr::Nothing,
            "string" => self.string(node),
            "concatenated_string" => Expr::Concat(self.all(node)),
            "attribute" => self
                .field(node, "object")
                .member(&identifier(self.field_text(node, "attribute"))),
            "subscript" => {
                let mut keys: Vec<_> = fields(node, "subscript")
                    .into_iter()
                    .map(|key| self.expr(key))
                    .collect();
                let key = if keys.len() == 1 {
                    keys.remove(0)
                } else {
                    Expr::List(keys)
                };
                at(Expr::Index(
                    Box::new(self.field(node, "value")),
                    Box::new(key),
                ))
            }
            "slice" => Expr::Other(self.text(node).replace(' ', "").into(), self.all(node)),
            "call" => at(self.call(node)),
            "binary_operator" | "boolean_operator" => Expr::binary(
                self.field_text(node, "operator"),
                self.field(node, "left"),
                self.field(node, "right"),
            ),
            "comparison_operator" => {
                match (&children(node)[..], self.field_text(node, "operators")) {
                    ([left, right], "in" | "not in") => {
                        at(Expr::binary("in", self.expr(*left), self.expr(*right)))
                    }
                    ([left, right], "==") => {
                        at(Expr::binary("==", self.expr(*left), self.expr(*right)))
                    }
                    _ => Expr::Other("compare".into(), self.all(node)),
                }
            }
            "conditional_expression" => match <[Expr; 3]>::try_from(self.all(node)) {
                Ok([then, condition, otherwise]) => {
                    Expr::Block(vec![condition, Expr::Either(vec![then, otherwise])])
                }
                Err(parts) => Expr::Either(parts),
            },
            "list" | "tuple" | "set" | "expression_list" => Expr::List(self.all(node)),
            "list_splat" => Expr::Spread(Box::new(self.first(node))),
            "dictionary" => Expr::Object(
                children(node)
                    .into_iter()
                    .map(|entry| self.pair(entry))
                    .collect(),
            ),
            "list_comprehension"
            | "set_comprehension"
            | "generator_expression"
            | "dictionary_comprehension" => self.comprehension(node),
            "assignment" | "augmented_assignment" => at(self.assignment(node)),
            "named_expression" => {
                Expr::assign(self.field_pattern(node, "name"), self.field(node, "value"))
            }
            "as_pattern" => Expr::assign(
                self.field_pattern(node, "alias"),
                Expr::Entered(Box::new(self.first(node))),
            ),
            "for_statement" => Expr::Block(vec![
                self.iteration(node),
                self.field(node, "body").repeated(),
                self.field(node, "alternative"),
            ]),
            "for_in_clause" => self.iteration(node),
            "while_statement" => {
                Expr::Block(self.all(node).into_iter().map(Expr::maybe).collect()).repeated()
            }
            "if_statement" | "elif_clause" | "else_clause" | "try_statement" | "except_clause"
            | "case_clause" => Expr::Block(self.all(node).into_iter().map(Expr::maybe).collect()),
            "return_statement" => Expr::Return(Box::new(self.first(node))),

            // A generator is iterated, and a context manager stands for what it yields; `Each` allows for both.
            "yield" => Expr::Return(Box::new(self.first(node))),
            "global_statement" | "nonlocal_statement" => Expr::Outer(
                children(node)
                    .into_iter()
                    .map(|name| self.text(name).into())
                    .collect(),
            ),
            "lambda" => self.function(node, ""),
            "function_definition" | "class_definition" => self.definition(node, ""),
            "decorated_definition" => self.decorated(node),
            "import_statement" | "import_from_statement" => at(Expr::Block(self.imports(node))),
            "expression_statement" => at(Expr::Block(self.all(node))),
            "block"
            | "parenthesized_expression"
            | "await"
            | "with_statement"
            | "with_clause"
            | "with_item" => Expr::Block(self.all(node)),
            kind => Expr::Other(kind.into(), self.all(node)),
        }
    }
}

impl Lowering<'_> {
    /// The statements of a module or a class, which has its docstring as `__doc__`.
    fn documented(&self, body: Node) -> Vec<Expr> {
        let mut statements = self.all(body);
        let docstring = self.docstring(body);
        if !docstring.is_empty() {
            statements.insert(
                0,
                Expr::assign(Pattern::Local("__doc__".into()), Expr::Text(docstring)),
            );
        }
        statements
    }

    fn docstring(&self, body: Node) -> Name {
        let statement = children(body)
            .first()
            .copied()
            .filter(|it| it.kind() == "expression_statement");
        let string = statement.and_then(|statement| statement.named_child(0));
        let mut text = String::new();
        for part in string
            .filter(|string| string.kind() == "string")
            .map_or(Vec::new(), children)
        {
            if part.kind() == "string_content" {
                text.push_str(&unescape(self.text(part)));
            }
        }
        text.into()
    }

    /// An annotation is evaluated, but only the calls in it can do anything.
    fn annotation(&self, node: Node) -> Expr {
        match node.kind() {
            "call" | "named_expression" => self.expr(node),
            _ => Expr::Block(
                children(node)
                    .into_iter()
                    .map(|part| self.annotation(part))
                    .collect(),
            ),
        }
    }

    fn string(&self, node: Node) -> Expr {
        let prefix = node
            .child(0)
            .map_or("", |start| self.text(start))
            .to_lowercase();
        let part = |child: Node| match child.kind() {
            "string_content" => {
                let text = if prefix.contains('r') {
                    self.text(child).into()
                } else {
                    unescape(self.text(child))
                };
                Some(Expr::Text(
                    if prefix.contains('f') {
                        text.replace("{{", "{").replace("}}", "}")
                    } else {
                        text
                    }
                    .into(),
                ))
            }
            "interpolation" => Some(Expr::Block(vec![
                self.field(child, "format_specifier"),
                self.field(child, "expression"),
            ])),
            _ => None,
        };
        let mut parts = Vec::from_iter(node.named_children().filter_map(part));
        // Most have one part, and a script has very many.
        parts.shrink_to_fit();
        Expr::Concat(parts)
    }

    fn pair(&self, entry: Node) -> (Expr, Expr) {
        match entry.kind() {
            "pair" => (self.field(entry, "key"), self.field(entry, "value")),
            _ => (Expr::Nothing, self.first(entry)),
        }
    }

    fn comprehension(&self, node: Node) -> Expr {
        let parts = children(node);
        let Some((body, clauses)) = parts.split_first() else {
            return Expr::Nothing;
        };
        let result = if body.kind() == "pair" {
            Expr::Object(vec![self.pair(*body)])
        } else {
            Expr::List(vec![self.expr(*body)])
        };
        Expr::Block(
            clauses
                .iter()
                .map(|clause| self.expr(*clause))
                .chain([result])
                .collect(),
        )
        .maybe()
    }

    fn iteration(&self, node: Node) -> Expr {
        Expr::assign(
            self.field_pattern(node, "left"),
            self.field(node, "right").each(),
        )
    }

    fn assignment(&self, node: Node) -> Expr {
        let value = match self.field_text(node, "operator").strip_suffix('=') {
            Some(operator) => Expr::binary(
                operator,
                self.field(node, "left"),
                self.field(node, "right"),
            ),
            None => Expr::Block(vec![self.field(node, "type"), self.field(node, "right")]),
        };
        Expr::assign(self.field_pattern(node, "left"), value)
    }

    fn call(&self, node: Node) -> Expr {
        let mut call = Call {
            callee: self.field(node, "function"),
            arguments: Vec::new(),
            keywords: Vec::new(),
        };
        let list = node.child_by_field_name("arguments");
        for argument in list.map_or(Vec::new(), |list| {
            if list.kind() == "argument_list" {
                children(list)
            } else {
                vec![list]
            }
        }) {
            match argument.kind() {
                "keyword_argument" => call.keywords.push((
                    identifier(self.field_text(argument, "name")),
                    self.field(argument, "value"),
                )),
                "dictionary_splat" => call.keywords.push(("".into(), self.first(argument))),
                _ => call.arguments.push(self.expr(argument)),
            }
        }
        call.arguments.shrink_to_fit();
        call.keywords.shrink_to_fit();
        Expr::Call(Box::new(call))
    }

    fn decorated(&self, node: Node) -> Expr {
        let decorators: Vec<_> = children(node)
            .into_iter()
            .filter(|child| child.kind() == "decorator")
            .collect();
        let written: String = decorators
            .iter()
            .map(|decorator| self.text(*decorator))
            .collect();
        let Some(definition) = node.child_by_field_name("definition") else {
            return Expr::Nothing;
        };
        let decorators = decorators
            .into_iter()
            .map(|decorator| self.first(decorator));
        // A method must stay the function that its class finds in its body.
        let is_method = node
            .parent()
            .and_then(|body| body.parent())
            .is_some_and(|it| it.kind() == "class_definition");
        if is_method || definition.kind() == "class_definition" {
            return Expr::Block(
                decorators
                    .chain([self.definition(definition, &written)])
                    .collect(),
            );
        }
        let wrap = |inner, decorator| Expr::Decorated(Box::new(decorator), Box::new(inner));
        Expr::assign(
            self.field_pattern(definition, "name"),
            decorators.rfold(self.function(definition, &written), wrap),
        )
    }

    fn definition(&self, node: Node, decorators: &str) -> Expr {
        let value = match node.kind() {
            "class_definition" => {
                let part = |name| node.child_by_field_name(name);
                Expr::Class {
                    bases: part("superclasses").map_or(Vec::new(), |bases| self.all(bases)),
                    body: part("body").map_or(Vec::new(), |body| self.documented(body)),
                }
            }
            _ => self.function(node, decorators),
        };
        Expr::assign(self.field_pattern(node, "name"), value)
    }

    fn function(&self, node: Node, decorators: &str) -> Expr {
        let parameters = node
            .child_by_field_name("parameters")
            .map_or(Vec::new(), children);
        let mut parts: Vec<_> = parameters
            .iter()
            .map(|parameter| self.field(*parameter, "type"))
            .collect();
        parts.push(self.field(node, "return_type"));
        let parameters = parameters
            .into_iter()
            .filter(|parameter| !parameter.kind().ends_with("_separator"));
        let body = self.field(node, "body");
        parts.push(Expr::Function(Rc::new(Function {
            docstring: node
                .child_by_field_name("body")
                .map(|body| self.docstring(body))
                .unwrap_or_default(),
            parameters: parameters
                .map(|parameter| self.pattern(parameter))
                .collect(),
            body: if node.kind() == "lambda" {
                Expr::Return(Box::new(body))
            } else {
                body
            },
            takes_self: !decorators.contains("staticmethod"),
            is_property: decorators.contains("property"),
            takes_options: decorators.contains("option("),
            has_own_this: false,
        })));
        Expr::Block(parts)
    }

    fn field_pattern(&self, node: Node, name: &str) -> Pattern {
        node.child_by_field_name(name)
            .map_or(Pattern::Ignore, |child| self.pattern(child))
    }

    fn pattern(&self, node: Node) -> Pattern {
        let inner = || {
            children(node)
                .first()
                .map_or(Pattern::Ignore, |child| self.pattern(*child))
        };
        match node.kind() {
            "identifier" => Pattern::Local(identifier(self.text(node))),
            "attribute" | "subscript" => Pattern::Place(self.expr(node)),
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" | "list" => Pattern::List(
                children(node)
                    .into_iter()
                    .map(|child| self.pattern(child))
                    .collect(),
            ),
            "default_parameter" | "typed_default_parameter" => Pattern::Default(
                Box::new(self.field_pattern(node, "name")),
                self.field(node, "value"),
            ),
            "list_splat_pattern" => Pattern::Rest(Box::new(inner())),
            "dictionary_splat_pattern" => {
                Pattern::Keywords(self.text(node).trim_start_matches('*').into())
            }
            _ => inner(),
        }
    }

    fn imports(&self, node: Node) -> Vec<Expr> {
        let from = node
            .child_by_field_name("module_name")
            .map(|module| self.text(module));
        let import = |module: &str, name: Option<&str>| Expr::Import {
            module: identifier(module),
            name: name.map(identifier),
        };
        let mut bindings = Vec::new();
        for entry in fields(node, "name") {
            let alias = entry
                .child_by_field_name("alias")
                .map(|alias| self.text(alias));
            let name = if alias.is_some() {
                self.field_text(entry, "name")
            } else {
                self.text(entry)
            };
            let top = name.split('.').next().unwrap_or(name);
            let value = match (from, alias) {
                (Some(module), _) => import(module, Some(name)),
                (None, Some(_)) => import(name, None),
                (None, None) => Expr::Block(vec![import(name, None), import(top, None)]),
            };
            bindings.push(Expr::assign(
                Pattern::Local(identifier(alias.unwrap_or(top))),
                value,
            ));
        }
        bindings.extend(
            from.filter(|_| bindings.is_empty())
                .map(|module| Expr::assign(Pattern::Everything, import(module, None))),
        );
        bindings
    }
}
