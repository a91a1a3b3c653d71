//! Tells values apart by what reading knows of them.

use std::fmt::Write;

use super::value::Value;
use crate::surface::holes::{self, hole};

const FINGERPRINT_BYTES: usize = 4096;

impl Value {
    pub fn holds_environment(&self) -> bool {
        self.fingerprint().contains(holes::ENVIRONMENT)
    }

    /// Equal for values that reading cannot tell apart.
    pub fn fingerprint(&self) -> String {
        let mut print = String::new();
        self.write_fingerprint(&mut print, 4);
        print
    }

    fn write_fingerprint(&self, print: &mut String, depth: u32) {
        if print.len() > FINGERPRINT_BYTES || depth == 0 {
            return;
        }
        let mut nested = |values: &[Value]| {
            values
                .iter()
                .for_each(|value| value.write_fingerprint(print, depth - 1))
        };
        match self {
            Value::List(items) => nested(&items.borrow()),
            Value::OneOf(values) => nested(values),
            Value::Object(object) if object.class.is_none() => {
                for value in object.fields.borrow().values() {
                    nested(std::slice::from_ref(value));
                }
            }
            Value::Text(text) if text.len() > 256 => print.push(hole(text)),
            Value::Text(text) => print.push_str(text),
            Value::External(name) | Value::Parser(name) => print.extend(["<", name, ">"]),
            Value::Environment => print.push(holes::ENVIRONMENT),
            Value::Partial(partial) => {
                nested(&[std::slice::from_ref(&partial.callee), &partial.positional].concat())
            }
            _ => {}
        }
        print.push(',');
    }

    /// Like the fingerprint, but it also tells functions and classes apart, and so differs between processes.
    pub fn write_cache_key(&self, key: &mut String) {
        key.push_str(&self.fingerprint());
        key.push('[');
        for value in self.alternatives() {
            match value {
                Value::Function(closure) => _ = write!(key, "{:p}", *closure),
                Value::Object(object) if object.class.is_some() => _ = write!(key, "{:p}", *object),
                _ => {}
            }
            key.push(',');
        }
        key.push(']');
    }
}
