//! Tells values apart by what reading knows of them.

use std::fmt::Write;
use std::rc::Rc;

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
            Value::Object(object) if object.class.is_none() => nested(&object.values()),
            Value::Text(text) if text.len() > 256 => print.push(hole(text)),
            Value::Text(text) => print.push_str(text),
            Value::External(name) | Value::Parser(name) => drop(write!(print, "<{name}>")),
            Value::Environment => print.push(holes::ENVIRONMENT),
            Value::Partial(partial) => {
                nested(&[std::slice::from_ref(&partial.callee), &partial.positional].concat())
            }
            _ => {}
        }
        print.push(',');
    }

    /// Like the fingerprint, but it also tells functions and classes apart, and so differs between processes.
    pub fn cache_key(&self) -> String {
        let address = |value: &Value| match value {
            Value::Function(closure) => Rc::as_ptr(closure) as usize,
            Value::Object(object) if object.class.is_some() => Rc::as_ptr(object) as usize,
            _ => 0,
        };
        format!(
            "{}{:?}",
            self.fingerprint(),
            self.alternatives().iter().map(address).collect::<Vec<_>>()
        )
    }
}
