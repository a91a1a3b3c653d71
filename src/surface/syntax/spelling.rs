//! Writes an expression out again, so that a report can name it.

use super::ir::Expr;

/// `None` for what would not read as a name, such as a function or a table.
pub fn spell(expression: &Expr) -> Option<String> {
    Some(match expression {
        Expr::At(_, inner) | Expr::Spread(inner) => spell(inner)?,
        Expr::Block(parts) => spell(parts.last()?)?,
        Expr::Either(parts) => parts
            .iter()
            .map(spell)
            .collect::<Option<Vec<_>>>()?
            .join(" or "),
        Expr::Name(name) => name.to_string(),
        Expr::Text(text) => format!("'{text}'"),
        Expr::Member(object, name) => format!("{}.{name}", spell(object)?),
        Expr::Index(object, key) => match &**key {
            Expr::Text(index) if index.parse::<i64>().is_ok() => {
                format!("{}[{index}]", spell(object)?)
            }
            key => format!("{}[{}]", spell(object)?, spell(key)?),
        },
        Expr::Binary(operator, left, right) => {
            format!("{} {operator} {}", spell(left)?, spell(right)?)
        }
        Expr::Call(call) => {
            let arguments = match (&call.arguments[..], &call.keywords[..]) {
                ([], []) => Some(String::new()),
                ([only], []) => spell(only),
                ([first, ..], _) => spell(first).map(|first| first + ", …"),
                _ => None,
            };
            let arguments = arguments.as_deref().unwrap_or("…");
            format!("{}({arguments})", spell(&call.callee)?)
        }
        Expr::Concat(parts) if let [only] = &parts[..] => spell(only)?,
        Expr::Concat(parts) => parts.iter().map(within_text).collect(),
        _ => return None,
    })
}

fn within_text(part: &Expr) -> String {
    match part {
        Expr::Text(text) => text.to_string(),
        other => format!("{{{}}}", spell(other).as_deref().unwrap_or("…")),
    }
}
