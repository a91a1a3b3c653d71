//! Remembers what a call returned, for as long as the shared state that it read stays as it was.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::value::{Closure, Object, Value};
use crate::surface::syntax::ir::Name;

/// Functions that all add to one list would have each other read again without end.
const MAX_RUNS: u32 = 4;
const MAX_INPUTS: usize = 128;
/// How many members of a container are looked into for changes of their own.
const MAX_MEMBERS: usize = 32;

/// What a function can read besides its arguments, and others can add to.
#[derive(Clone)]
pub enum Input {
    Attribute(Rc<Object>, Name),
    /// A list or a dictionary of an outer scope.
    Container(Value),
}

impl Input {
    fn is(&self, other: &Input) -> bool {
        match (self, other) {
            (Input::Attribute(left, name), Input::Attribute(right, other)) => {
                Rc::ptr_eq(left, right) && name == other
            }
            (Input::Container(left), Input::Container(right)) => left.is(right),
            _ => false,
        }
    }

    /// Objects and lists only ever gain values, so counting those shows a change.
    fn size(&self) -> usize {
        match self {
            Input::Attribute(object, name) => size(&object.attribute(name).unwrap_or_default(), 1),
            Input::Container(container) => size(container, 1),
        }
    }
}

fn size(value: &Value, depth: u32) -> usize {
    let nested = |member: &Value| match member {
        Value::Text(_) => 1,
        _ => size(member, depth - 1),
    };
    let looked_into = if depth > 0 { MAX_MEMBERS } else { 0 };
    let of_one = |value: &Value| match value {
        Value::List(items) => {
            items.borrow().len()
                + items
                    .borrow()
                    .iter()
                    .take(looked_into)
                    .map(nested)
                    .sum::<usize>()
        }
        Value::Object(object) if object.class.is_none() => {
            object.additions.get()
                + object
                    .fields
                    .borrow()
                    .values()
                    .take(looked_into)
                    .map(nested)
                    .sum::<usize>()
        }
        _ => 0,
    };
    value
        .alternatives()
        .iter()
        .map(|value| 1 + of_one(value))
        .sum()
}

/// A function, by its address, with its arguments and its working folder.
#[derive(PartialEq, Eq, Hash)]
pub struct Key(usize, String, Option<String>);

impl Key {
    pub fn new(closure: &Rc<Closure>, arguments: &Arguments, folder: Option<String>) -> Self {
        let mut given = String::new();
        for value in &arguments.positional {
            value.write_cache_key(&mut given);
        }
        for (name, value) in &arguments.keywords {
            given.extend([name, "="]);
            value.write_cache_key(&mut given);
        }
        Key(Rc::as_ptr(closure) as usize, given, folder)
    }
}

#[derive(Default)]
struct Entry {
    result: Value,
    inputs: Vec<(Input, usize)>,
    runs: u32,
}

#[derive(Default)]
pub struct Memo {
    entries: FxHashMap<Key, Entry>,
    /// What each call that is being followed has read so far, the innermost last.
    reading: Vec<Vec<Input>>,
    /// Calls that were answered from memory although their inputs had changed. They must be read once more.
    pub postponed: Vec<(Rc<Closure>, Arguments)>,
}

impl Memo {
    pub fn note(&mut self, input: Input) {
        let is_new = |inputs: &&mut Vec<Input>| {
            inputs.len() < MAX_INPUTS && !inputs.iter().any(|known| known.is(&input))
        };
        if let Some(inputs) = self.reading.last_mut().filter(is_new) {
            inputs.push(input);
        }
    }

    pub fn recall(
        &mut self,
        key: &Key,
        closure: &Rc<Closure>,
        arguments: &Arguments,
    ) -> Option<Value> {
        let entry = self.entries.get_mut(key)?;
        if entry.runs <= MAX_RUNS
            && entry
                .inputs
                .iter()
                .any(|(input, size)| input.size() != *size)
        {
            if entry.runs < MAX_RUNS {
                return None;
            }
            entry.runs += 1;
            self.postponed.push((closure.clone(), arguments.clone()));
        }
        let (result, inputs) = (entry.result.clone(), entry.inputs.clone());
        inputs.into_iter().for_each(|(input, _)| self.note(input));
        Some(result)
    }

    pub fn begin(&mut self) {
        self.reading.push(Vec::new());
    }

    pub fn end(&mut self, key: Key, result: &Value) {
        let inputs = self.reading.pop().unwrap_or_default();
        let entry = self.entries.entry(key).or_default();
        *entry = Entry {
            result: result.clone(),
            inputs: inputs
                .iter()
                .map(|input| (input.clone(), input.size()))
                .collect(),
            runs: entry.runs + 1,
        };
        inputs.into_iter().for_each(|input| self.note(input));
    }

    pub fn forget(&mut self) {
        self.entries = FxHashMap::default();
    }
}
