//! Joins values into one that may be any of them.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::value::Value;
use crate::surface::holes::MAX_ALTERNATIVES;

/// The alternatives so far.
struct Union {
    /// Most unions add nothing to their first value, which is then shared and not copied.
    first: Value,
    added: Vec<Value>,
    /// Of each in order, so that a search need not follow pointers.
    marks: [u16; MAX_ALTERNATIVES + 1],
    count: usize,
}

impl Union {
    fn starting_with(first: Value) -> Self {
        let mut marks = [0; _];
        for (mark, value) in marks.iter_mut().zip(first.alternatives()) {
            *mark = value.mark();
        }
        Union {
            count: first.alternatives().len(),
            first,
            added: Vec::new(),
            marks,
        }
    }

    fn has(&self, value: &Value, mark: u16) -> bool {
        let own = self.first.alternatives();
        let at = |index| {
            own.get(index)
                .unwrap_or_else(|| &self.added[index - own.len()])
        };
        let mut marks = self.marks[..self.count].iter().enumerate();
        marks.any(|(index, known)| *known == mark && at(index).is(value))
    }

    fn add(&mut self, values: &Value) {
        for value in values.alternatives() {
            if self.count > MAX_ALTERNATIVES {
                return;
            }
            let mark = value.mark();
            if !self.has(value, mark) {
                // What is cut off is still identified by the first thing that was.
                self.added.push(match self.count == MAX_ALTERNATIVES {
                    true => Value::unknown(&value.fingerprint()),
                    false => value.clone(),
                });
                self.marks[self.count] = mark;
                self.count += 1;
            }
        }
    }

    fn into_value(self) -> Value {
        let own = self.first.alternatives().iter().cloned();
        match self.added.is_empty() {
            true => self.first,
            false => Value::OneOf(own.chain(self.added).collect()),
        }
    }
}

impl Value {
    pub fn one_of(values: impl IntoIterator<Item = Value>) -> Value {
        Value::one_of_any(&mut values.into_iter())
    }

    /// Not generic, so that it is compiled once.
    fn one_of_any(values: &mut dyn Iterator<Item = Value>) -> Value {
        let mut values = values.filter(|value| !value.is_nothing());
        let Some(first) = values.next() else {
            return Value::Nothing;
        };
        let Some(mut latest) = values.find(|value| !value.repeats(&first)) else {
            return first;
        };
        let mut union = Union::starting_with(first);
        union.add(&latest);
        for value in values {
            if !value.repeats(&latest) {
                union.add(&value);
                latest = value;
            }
        }
        union.into_value()
    }

    fn repeats(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::OneOf(ours), Value::OneOf(theirs)) => Rc::ptr_eq(ours, theirs),
            _ => self.is(other),
        }
    }

    pub fn is(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Text(left), Value::Text(right))
            | (Value::External(left), Value::External(right))
            | (Value::Parser(left), Value::Parser(right)) => {
                Rc::ptr_eq(left, right) || left == right
            }
            (Value::Environment, Value::Environment) => true,
            _ => self.address().is_some_and(|it| Some(it) == other.address()),
        }
    }

    /// Of a value that is only ever itself. All closures of one function count as one.
    fn address(&self) -> Option<usize> {
        Some(match self {
            Value::List(list) => Rc::as_ptr(list).addr(),
            Value::Object(object) => Rc::as_ptr(object).addr(),
            Value::Function(closure) => Rc::as_ptr(&closure.function).addr(),
            Value::Partial(partial) => Rc::as_ptr(partial).addr(),
            Value::Module(module) => Rc::as_ptr(module).addr(),
            _ => return None,
        })
    }

    /// Equal for values of which one [is](Self::is) the other.
    fn mark(&self) -> u16 {
        match self {
            Value::Text(text) | Value::External(text) | Value::Parser(text) => {
                let end = &text.as_bytes()[text.len().saturating_sub(16)..];
                FxBuildHasher.hash_one((text.len(), end)) as u16
            }
            _ => FxBuildHasher.hash_one(self.address()) as u16,
        }
    }
}
