//! Fills in Python's format strings.

use super::arguments::Arguments;
use super::lists::aligned;
use super::state::Evaluator;
use super::value::Value;
use crate::surface::holes::{combine, hole};

impl Evaluator<'_, '_> {
    /// `%s` and `%(name)s`.
    pub fn percent_format(&mut self, template: &Value, values: &Value) -> Value {
        let fill = |template: String| {
            let (mut in_order, mut pieces) = (aligned(values).into_iter(), template.split('%'));
            let mut parts = vec![vec![pieces.next().unwrap_or_default().to_owned()]];
            for piece in pieces {
                let (value, piece) = match piece
                    .strip_prefix('(')
                    .and_then(|open| open.split_once(')'))
                {
                    Some((name, rest)) => (self.index(values, &Value::text(name)), rest),
                    None => (
                        in_order.next().unwrap_or_else(|| Value::unknown("format")),
                        piece,
                    ),
                };
                let end = piece
                    .find(|letter: char| "sdrfxi".contains(letter))
                    .map_or(0, |index| index + 1);
                parts.extend([value.texts(), vec![piece[end..].to_owned()]]);
            }
            combine(&parts)
        };
        Value::from_texts(template.texts().into_iter().flat_map(fill))
    }

    /// `{}`, `{0}` and `{name}`.
    pub fn brace_format(&mut self, template: &str, arguments: &Arguments) -> Value {
        let (mut parts, mut rest, mut next) = (Vec::new(), template, 0..);
        while let Some((before, (field, after))) = rest
            .split_once('{')
            .and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            let value = match field.split([':', '!']).next().unwrap_or_default() {
                "" => arguments.at(next.next().unwrap_or(0)),
                key => key.parse().map_or_else(
                    |_| self.named_field(key, arguments),
                    |position| arguments.at(position),
                ),
            };
            parts.extend([
                vec![before.to_owned()],
                if value.is_nothing() {
                    vec![hole(field).into()]
                } else {
                    value.texts()
                },
            ]);
            rest = after;
        }
        parts.push(vec![rest.into()]);
        Value::from_texts(combine(&parts))
    }

    /// `$name` and `${name}`, as `string.Template` has them.
    pub fn dollar_format(&mut self, template: &str, arguments: &Arguments) -> Value {
        let mut pieces = template.split('$');
        let mut parts = vec![vec![pieces.next().unwrap_or_default().to_owned()]];
        for piece in pieces {
            let end = piece
                .find(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .unwrap_or(piece.len());
            let (name, rest) = piece
                .strip_prefix('{')
                .and_then(|open| open.split_once('}'))
                .unwrap_or(piece.split_at(end));
            let value = Some(self.named_field(name, arguments)).filter(|value| !value.is_nothing());
            parts.extend([
                value.unwrap_or_else(|| Value::unknown(name)).texts(),
                vec![rest.into()],
            ]);
        }
        Value::from_texts(combine(&parts))
    }

    fn named_field(&mut self, name: &str, arguments: &Arguments) -> Value {
        match arguments.named(name) {
            Value::Nothing if arguments.all().any(Value::is_environment) => {
                self.read_variable(&Value::text(name))
            }
            value => value,
        }
    }
}
