//! Variables, and the strings and bare words that they are filled into.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::lowering::{Lowering, at};
use crate::surface::syntax::ir::{ENVIRONMENT_DRIVE, Expr, Pattern, SCRIPT_SCOPE};
use crate::surface::syntax::lowering::Lower;
use crate::surface::syntax::tree::{Node, children};

/// An escape, a variable, or the start of an expression.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)`u\{[[:xdigit:]]+\}|`.|\$\{[^}]+\}|\$(?:\w+:)?\w+|\$\(")
        .expect("the pattern is valid")
});

impl Lowering<'_> {
    pub fn string(&self, node: Node) -> Expr {
        let text = self.text(node);
        let start = node.end_byte() - text.trim_start().len();
        let is_here = node.kind().contains("here_string");
        let (opening, closing) = match is_here {
            true => (text.trim_start().find('\n').map_or(0, |end| end + 1), 3),
            false => (1, 1),
        };
        let inside = start + opening..node.end_byte().saturating_sub(closing);
        let content = self.source().get(inside.clone()).unwrap_or_default();
        match (node.kind().starts_with("verbatim"), is_here) {
            (true, true) => Expr::Text(content.into()),
            (true, false) => Expr::Text(content.replace("''", "'").into()),
            (false, _) => at(node, self.expandable(node, inside, is_here)),
        }
    }

    fn expandable(&self, string: Node, inside: Range<usize>, is_here: bool) -> Expr {
        let between = |range: Range<usize>| {
            let text = self.source().get(range).unwrap_or_default();
            match is_here {
                true => interpolate(text),
                false => interpolate(&text.replace("`\"", "\"\"").replace("\"\"", "\"")),
            }
        };
        let (mut parts, mut done) = (Vec::new(), inside.start);
        for part in children(string) {
            if part.kind() == "sub_expression" {
                let start = part.end_byte() - self.text(part).trim_start().len();
                parts.extend([between(done..start), self.expr(part)]);
                done = part.end_byte();
            }
        }
        parts.push(between(done..inside.end));
        Expr::Concat(parts)
    }
}

/// Fills in the variables and escapes of a bare word, or of a stretch of a string.
pub fn interpolate(text: &str) -> Expr {
    let (mut parts, mut done) = (Vec::new(), 0);
    for special in SPECIAL.find_iter(text) {
        parts.push(Expr::Text(text[done..special.start()].into()));
        parts.push(match special.as_str().strip_prefix('`') {
            Some(escape) => Expr::Text(escaped(escape).into()),
            // The grammar did not take it for an expression, so nothing else reads it.
            None if special.as_str() == "$(" => Expr::Unread(text.into()),
            None => variable(special.as_str()),
        });
        done = special.end();
    }
    parts.push(Expr::Text(text[done..].into()));
    Expr::Concat(parts)
}

fn escaped(escape: &str) -> String {
    let code = escape.strip_prefix("u{").map(|it| it.trim_end_matches('}'));
    let letter = code.and_then(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?));
    match escape {
        _ if let Some(letter) = letter => letter.into(),
        "n" => "\n".into(),
        "r" => "\r".into(),
        "t" => "\t".into(),
        _ => escape.into(),
    }
}

/// The scope or drive in lower case, and the name.
fn split(variable: &str) -> (String, &str) {
    let name = variable.trim().get(1..).unwrap_or_default();
    let name = name.trim_start_matches('{').trim_end_matches('}');
    let (drive, name) = name.split_once(':').unwrap_or(("", name));
    (drive.to_lowercase(), name)
}

pub fn variable(spelling: &str) -> Expr {
    let (drive, name) = split(spelling);
    match (drive.as_str(), name.to_lowercase().as_str()) {
        ("env", _) => Expr::Name(ENVIRONMENT_DRIVE.into()).member(&name.to_uppercase()),
        ("", "null") => Expr::Nothing,
        ("", "this") => Expr::Name("this".into()),
        ("", "psitem") => Expr::Name("$_".into()),
        ("", "home" | "pwd") => variable(&format!("$env:{name}")),
        // It changes what later commands do, so it is a member of a type that no catalogue has.
        (_, name @ "psdefaultparametervalues") => Expr::Name("[session]".into()).member(name),
        ("script" | "global", name) => Expr::Name(SCRIPT_SCOPE.into()).member(&format!("${name}")),
        ("" | "local" | "private" | "using" | "variable", name) => {
            Expr::Name(format!("${name}").into())
        }
        // The other drives hold files, functions and aliases.
        _ => Expr::Unread(spelling.trim().into()),
    }
}

/// What an assignment to the variable binds.
pub fn binding(spelling: &str) -> Pattern {
    match variable(spelling) {
        Expr::Name(name) => Pattern::Local(name),
        Expr::Nothing => Pattern::Ignore,
        place => Pattern::Place(place),
    }
}
