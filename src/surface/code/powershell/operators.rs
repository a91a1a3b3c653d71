//! The operators that make text, and conversions.

use std::rc::Rc;

use regex::RegexBuilder;
use skillgate_catalogue::libraries::Kind;

use crate::surface::code::arguments::Arguments;
use crate::surface::code::lists::{MAX_LIST_ITEMS, aligned, elements};
use crate::surface::code::state::Evaluator;
use crate::surface::code::texts::join_with;
use crate::surface::code::value::{Object, Scope, Value};
use crate::surface::holes::{MAX_TEXT_BYTES, has_hole, is_hole};

const MAX_PATTERN_SIZE: usize = 1 << 20;
const MAX_REPLACEMENTS: usize = 64;

impl Evaluator<'_, '_> {
    pub fn operate(
        &mut self,
        operator: &str,
        left: &Value,
        right: &Value,
        scope: &Rc<Scope>,
    ) -> Value {
        let both = [left.clone(), right.clone()];
        let known = match operator {
            "+" if left.is_nothing() => Some(right.clone()),
            "+" if left.is_dictionary() => {
                let sum = Object::default();
                both.iter().for_each(|table| sum.update(table));
                Some(Value::Object(Rc::new(sum)))
            }
            "+" => Some(self.binary(operator, left, right)),
            "-f" => {
                let values = Arguments::of(aligned(right));
                let filled = left
                    .texts()
                    .into_iter()
                    .map(|it| self.brace_format(&it, &values));
                Some(Value::one_of(Vec::from_iter(filled)))
            }
            "-join" if let Some(separator) = right.literal() => Some(join_with(separator, left)),
            "-split" => split(left, right),
            "-replace" => replace(&elements(left), &aligned(right)),
            "-as" => Some(right.map(|kind| self.convert(left, kind, scope))),
            "-match" | "-notmatch" => {
                let groups = self.computed("match", &both);
                scope.set(&"$matches".into(), groups);
                None
            }
            _ => None,
        };
        known.unwrap_or_else(|| self.computed(operator, &both))
    }

    /// Converting to a type calls its constructor, or sets its properties from a table.
    fn convert(&mut self, value: &Value, kind: &Value, scope: &Rc<Scope>) -> Value {
        let kind = match kind {
            Value::Text(name) => self.type_called(name, scope),
            other => other.clone(),
        };
        match &kind {
            Value::External(name) => match &**name {
                "void" => Value::Nothing,
                "char" => value.map(letters),
                _ if self.runtime.kind(name) == Kind::Plain => value.clone(),
                _ if value.is_dictionary() => self.with_properties(&kind, value, scope),
                _ => self.instantiate(&kind, vec![value.clone()], scope),
            },
            Value::Object(_) if value.is_dictionary() => self.with_properties(&kind, value, scope),
            Value::Object(own) if own.class.is_some() => {
                self.instantiate(&kind, vec![value.clone()], scope)
            }
            _ => value.clone(),
        }
    }

    fn with_properties(&mut self, kind: &Value, table: &Value, scope: &Rc<Scope>) -> Value {
        let object = self.instantiate(kind, Vec::new(), scope);
        for (key, value) in table.entries() {
            self.store_in(&object, &[key.to_lowercase()], &value);
        }
        object
    }
}

/// In a string, a list is its items with blanks between them.
pub fn interpolated(value: &Value) -> Value {
    value.map(|value| match value {
        Value::List(_) => join_with(" ", value),
        other => other.clone(),
    })
}

/// `[char]` and `[char[]]` make letters of numbers.
fn letters(codes: &Value) -> Value {
    let letter = |code: &Value| {
        let number = code.literal().and_then(|code| code.parse().ok());
        match number.and_then(char::from_u32).filter(|it| !is_hole(*it)) {
            Some(letter) => Value::text(letter.to_string()),
            None => Value::unknown(&format!("char({})", code.fingerprint())),
        }
    };
    match codes {
        Value::List(_) => Value::list(codes.items().iter().map(letter)),
        code => letter(code),
    }
}

fn pattern(source: &Value) -> Option<regex::Regex> {
    let mut builder = RegexBuilder::new(source.literal()?);
    builder.case_insensitive(true).size_limit(MAX_PATTERN_SIZE);
    builder.build().ok()
}

fn split(texts: &Value, separators: &Value) -> Option<Value> {
    let text = texts.literal()?;
    let separator = pattern(aligned(separators).first()?)?;
    Some(Value::list(
        separator.splitn(text, MAX_LIST_ITEMS).map(Value::text),
    ))
}

/// `None` if a hole is cut out, since the pattern may not match what it stands for.
fn replace(texts: &Value, operands: &[Value]) -> Option<Value> {
    let texts = texts.texts();
    let replacement = operands.get(1).map_or(vec![String::new()], Value::texts);
    let holes = |text: &str| text.chars().filter(|it| is_hole(*it)).count();
    if texts.iter().all(|text| text.chars().all(is_hole)) {
        return None;
    }
    let (pattern, mut results) = (pattern(operands.first()?)?, Vec::new());
    for text in &texts {
        for new in &replacement {
            let result = pattern.replacen(text, MAX_REPLACEMENTS, new.as_str());
            if has_hole(text) && holes(&result) < holes(text) || result.len() > MAX_TEXT_BYTES {
                return None;
            }
            results.push(result.into_owned());
        }
    }
    Some(Value::from_texts(results))
}
