//! Matches the words of a command to the parameters of a function or a cmdlet.

use std::rc::Rc;

use crate::surface::code::lists::aligned;
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::{Scope, Value};
use crate::surface::syntax::ir::{Name, Word};

/// A word of a command, with its value.
#[derive(Clone)]
pub enum Given {
    Value(Value),
    /// As it is written, with its dash. It has a value of its own after a colon, or from a table.
    Parameter(Name, Option<Value>),
}

/// One way to write a parameter.
pub struct Spelling<'a> {
    /// In lower case.
    pub written: &'a str,
    pub parameter: &'a str,
    pub is_switch: bool,
}

#[derive(Default)]
pub struct Bound {
    pub named: Vec<(Name, Value)>,
    /// The values that no parameter took.
    pub operands: Vec<Value>,
    pub unknown_parameters: Vec<Name>,
}

impl Evaluator<'_, '_> {
    pub(super) fn given(&mut self, words: &[Word], scope: &Rc<Scope>) -> Vec<Given> {
        let mut given = Vec::new();
        for word in words {
            match word {
                Word::Value(value) => given.push(Given::Value(self.evaluate(value, scope))),
                Word::Parameter(name) => given.push(Given::Parameter(name.clone(), None)),
                Word::Joined(name, value) => {
                    let value = self.evaluate(value, scope);
                    given.push(Given::Parameter(name.clone(), Some(value)));
                }
                Word::Splat(source) => given.extend(splat(&self.evaluate(source, scope))),
            }
        }
        given
    }
}

fn splat(source: &Value) -> Vec<Given> {
    let mut given = Vec::new();
    for (key, value) in source.entries() {
        given.push(Given::Parameter(format!("-{key}").into(), Some(value)));
    }
    let lists = source.without_options();
    given.extend(aligned(&lists).into_iter().map(Given::Value));
    given
}

/// The words that a native program gets, and that a function finds in `$args`.
pub fn as_words(given: &[Given]) -> Vec<Value> {
    let mut words = Vec::new();
    for word in given {
        match word {
            Given::Value(value) => words.extend(aligned(value)),
            Given::Parameter(name, None) => words.push(Value::text(name)),
            Given::Parameter(name, Some(value)) => {
                words.push(value.map_text(|value| format!("{name}:{value}")))
            }
        }
    }
    words
}

impl Bound {
    /// A parameter may be cut short, and then it is the first of `spellings` that starts so.
    pub fn of(given: &[Given], spellings: &[Spelling]) -> Bound {
        let (mut bound, mut words) = (Bound::default(), given.iter().peekable());
        while let Some(word) = words.next() {
            let (name, joined) = match word {
                Given::Parameter(name, joined) => (name, joined.clone()),
                Given::Value(value) => {
                    bound.operands.push(value.clone());
                    continue;
                }
            };
            let written = name.get(1..).unwrap_or_default().to_lowercase();
            let whole = spellings.iter().find(|it| it.written == written);
            let known = whole.or(spellings.iter().find(|it| it.written.starts_with(&written)));
            let takes_next = joined.is_none() && !known.is_some_and(|it| it.is_switch);
            let value = match words.next_if(|next| takes_next && matches!(next, Given::Value(_))) {
                Some(Given::Value(next)) => next.clone(),
                _ => joined.unwrap_or_else(|| Value::text("true")),
            };
            if known.is_none() {
                bound.unknown_parameters.push(name.clone());
            }
            bound.add(known.map_or(&written, |it| it.parameter), value);
        }
        bound
    }

    pub fn get(&self, parameter: &str) -> Option<Value> {
        let found = self.named.iter().find(|(name, _)| &**name == parameter);
        found.map(|(_, value)| value.clone())
    }

    /// A table that is splatted may be any of several, so a parameter can come twice.
    pub fn add(&mut self, parameter: &str, value: Value) {
        match self.named.iter_mut().find(|(name, _)| &**name == parameter) {
            Some((_, earlier)) => *earlier = Value::one_of([earlier.clone(), value]),
            None => self.named.push((parameter.into(), value)),
        }
    }

    /// Gives the operands, in order, to those of `parameters` that were not named.
    pub fn fill<'a>(&mut self, parameters: impl IntoIterator<Item = &'a str>) {
        for parameter in parameters {
            if !self.operands.is_empty() && self.get(parameter).is_none() {
                let operand = self.operands.remove(0);
                self.add(parameter, operand);
            }
        }
    }
}
