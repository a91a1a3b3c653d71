//! Pipelines, and the words of their commands.

use super::expressions::method_call;
use super::lowering::{Lowering, at, call, child_of_kind, innermost};
use super::strings::{interpolate, variable};
use crate::surface::syntax::ir::{Command, Expr, Pattern, Word};
use crate::surface::syntax::lowering::Lower;
use crate::surface::syntax::tree::{Node, children};

const SEPARATOR: &str = "command_argument_sep";

impl Lowering<'_> {
    pub fn chain(&self, node: Node) -> Expr {
        let mut flowing = None;
        for stage in children(node) {
            flowing = Some(match (stage.kind(), flowing) {
                ("command", input) => self.command(stage, input),
                ("redirections", Some(value)) => self.redirected(value, &children(stage)),
                ("verbatim_command_argument", Some(value)) => {
                    Expr::Block(vec![self.unread(stage), value])
                }
                (_, Some(earlier)) => Expr::Either(vec![earlier, self.expr(stage)]),
                (_, None) => self.expr(stage),
            });
        }
        flowing.unwrap_or(Expr::Nothing)
    }

    pub fn command(&self, node: Node, input: Option<Expr>) -> Expr {
        let elements = node.child_by_field_name("command_elements");
        let (redirections, elements): (Vec<_>, Vec<_>) = elements
            .map_or(Vec::new(), children)
            .into_iter()
            .partition(|element| element.kind() == "redirection");
        let operator = child_of_kind(node, "command_invocation_operator");
        let name = node.child_by_field_name("command_name");
        let command = Command {
            name: name.map_or(Expr::Nothing, |name| self.command_name(innermost(name))),
            words: self.words(&elements),
            input,
            is_sourced: operator.is_some_and(|it| self.text(it).trim() == "."),
        };
        self.redirected(at(node, Expr::Command(Box::new(command))), &redirections)
    }

    fn command_name(&self, name: Node) -> Expr {
        let text = self.text(name).trim();
        match (name.kind(), &children(name)[..]) {
            // The grammar takes `& $tool.Source` for a path.
            ("path_command_name", [owner, rest]) if self.text(*rest).starts_with('.') => {
                let members = self.text(*rest).to_lowercase();
                let members = members.split('.').skip(1);
                members.fold(self.expr(*owner), Expr::member)
            }
            ("command_name" | "path_command_name" | "path_command_name_token", _) => {
                interpolate(&text.replace(['"', '\''], ""))
            }
            _ => self.expr(name),
        }
    }

    fn words(&self, elements: &[Node]) -> Vec<Word> {
        let is_blank = |part: &Node| part.kind() == SEPARATOR && self.text(*part).trim() != ":";
        let mut words = Vec::new();
        for pieces in elements.split(is_blank) {
            match pieces {
                [] => {}
                [name, value @ ..] if name.kind() == "command_parameter" => {
                    words.extend(self.parameter(*name, value))
                }
                [only] if innermost(*only).kind() == "variable" && self.is_splat(*only) => {
                    words.push(Word::Splat(variable(self.text(*only))))
                }
                [value, list] if list.kind() == "argument_list" => {
                    words.extend(self.word_with_brackets(*value, *list))
                }
                _ => words.push(Word::Value(self.word(pieces))),
            }
        }
        words
    }

    fn is_splat(&self, variable: Node) -> bool {
        self.text(variable).trim().starts_with('@')
    }

    fn parameter(&self, name: Node, value: &[Node]) -> Vec<Word> {
        let text = self.text(name).trim();
        // The grammar ends such a word at a blank, even one between quotes.
        if text.contains(['"', '\'', '$', '`']) {
            return vec![Word::Value(self.unread(name))];
        }
        let mut words = vec![Word::Parameter(text.into())];
        match value {
            [] => {}
            [colon] if colon.kind() == SEPARATOR => {}
            [colon, rest @ ..] if colon.kind() == SEPARATOR => {
                return vec![Word::Joined(text.into(), self.word(rest))];
            }
            _ => words.push(Word::Value(self.word(value))),
        }
        words
    }

    /// `$text.Trim()` is one word, and `Text.StringBuilder(16)` is two.
    fn word_with_brackets(&self, value: Node, list: Node) -> Vec<Word> {
        let arguments = self.arguments(list);
        if innermost(value).kind() == "member_access" {
            let called = method_call(self.expr(value), arguments);
            return vec![Word::Value(at(value, called))];
        }
        let both = [self.word(&[value]), Expr::List(arguments)];
        both.into_iter().map(Word::Value).collect()
    }

    /// Pieces with no blank between them.
    pub fn word(&self, pieces: &[Node]) -> Expr {
        let [only] = pieces else {
            return Expr::Concat(pieces.iter().map(|it| self.word(&[*it])).collect());
        };
        let (only, text) = (innermost(*only), self.text(*only).trim());
        let parts = children(only);
        match only.kind() {
            "concatenated_command_argument" => self.word(&parts),
            "bareword_argument_list" => {
                Expr::List(parts.iter().map(|item| self.word(&[*item])).collect())
            }
            "generic_token"
            | "expandable_bareword"
            | "escape_character"
            | "switch_filename"
            | "type_literal"
            | SEPARATOR => at(only, interpolate(text)),
            "expression_with_unary_operator" if !text.contains(['$', '(']) => {
                Expr::Text(text.into())
            }
            "stop_parsing" => self.unread(only),
            _ => self.expr(only),
        }
    }

    /// The value stays, since the stream that goes to the file may be another.
    fn redirected(&self, value: Expr, redirections: &[Node]) -> Expr {
        let kept = || Expr::Name("redirected output".into());
        let mut writes = Vec::new();
        for redirection in redirections {
            if let Some(file) = child_of_kind(*redirection, "redirected_file_name") {
                let mut pieces = children(file);
                pieces.retain(|piece| piece.kind() != SEPARATOR);
                let write = call("out-file", vec![self.word(&pieces)], Some(kept()));
                writes.push(at(file, write));
            }
        }
        if writes.is_empty() {
            return value;
        }
        let keep = Expr::assign(Pattern::Local("redirected output".into()), value);
        Expr::Block([keep].into_iter().chain(writes).chain([kept()]).collect())
    }

    pub fn using(&self, node: Node) -> Expr {
        let kind = node.child(1).map_or("", |word| self.text(word));
        match (kind.trim().to_lowercase().as_str(), &children(node)[..]) {
            ("namespace", _) => Expr::Nothing,
            ("module", [module]) if module.kind() != "hash_literal_expression" => {
                let name = self.text(*module).trim().trim_matches(['"', '\'']);
                at(node, import(name))
            }
            _ => self.unread(node),
        }
    }
}

pub fn import(module: &str) -> Expr {
    call("import-module", vec![Expr::Text(module.into())], None)
}
