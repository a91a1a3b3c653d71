//! The methods of lists and dictionaries.

use std::rc::Rc;

use super::arguments::Arguments;
use super::lists::{MAX_LIST_ITEMS, aligned, elements, pooled};
use super::state::Evaluator;
use super::texts::join_with;
use super::value::{Object, Scope, Value};

/// The methods that call a function for each element. The first give what it returns.
const MAPPING: [&str; 3] = ["map", "flatMap", "forEach"];
const TESTING: [&str; 5] = ["filter", "some", "every", "find", "findIndex"];
const MAX_SEPARATE_LISTS: usize = 4;

impl Evaluator<'_, '_> {
    /// Many lists that one expression may be mostly share their elements. So the callback of a method is read for all
    /// of them together, as the body of a loop is. Returns the result, and the receivers that are left to call.
    pub fn call_on_many_lists(
        &mut self,
        receivers: Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> (Value, Value) {
        // In a pool, all closures of one function would count as the first.
        let is_function = |value: &Value| matches!(value, Value::Function(_));
        let holds_function = |item: &Value| item.alternatives().iter().any(is_function);
        let can_pool = |value: &Value| matches!(value, Value::List(items) if !items.borrow().iter().any(holds_function));
        let all = receivers.alternatives().iter();
        if !MAPPING.contains(&name) && !TESTING.contains(&name)
            || all.clone().filter(|it| can_pool(it)).count() <= MAX_SEPARATE_LISTS
        {
            return (Value::Nothing, receivers);
        }
        let (lists, others): (Vec<_>, Vec<_>) = all.cloned().partition(can_pool);
        let call = |pool| self.list_method(&pool, name, arguments, scope);
        let results = Value::one_of(pooled(&lists).into_iter().map(call));
        // A filtered list keeps its order, which a command line needs.
        let result = match name {
            "filter" => Value::one_of(lists),
            _ => results,
        };
        (result, Value::one_of(others))
    }

    pub fn list_method(
        &mut self,
        list: &Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        let Value::List(items) = list else {
            return Value::Nothing;
        };
        let has_room = items.borrow().len() < MAX_LIST_ITEMS;
        match name {
            "append" | "push" | "add" if has_room => items
                .borrow_mut()
                .extend(arguments.positional.iter().cloned()),
            "extend" | "update" if has_room => {
                let more = aligned(&arguments.at(0));
                items.borrow_mut().extend(more);
            }
            "insert" | "unshift" if has_room => {
                let position = if name == "unshift" || arguments.at(0).literal() == Some("0") {
                    0
                } else {
                    items.borrow().len()
                };
                items.borrow_mut().insert(
                    position,
                    arguments.positional.last().cloned().unwrap_or_default(),
                );
            }
            "concat" => {
                return Value::list(list.items().into_iter().chain(aligned(&arguments.at(0))));
            }
            "join" => return join_with(arguments.at(0).literal().unwrap_or(","), list),
            _ if MAPPING.contains(&name) => return self.map_over(&arguments.at(0), list, scope),
            _ if TESTING.contains(&name) => drop(self.map_over(&arguments.at(0), list, scope)),
            "reduce" => {
                let passed = vec![arguments.at(1).or(|| elements(list)), elements(list)];
                return self.call_value(&arguments.at(0), &Arguments::of(passed), scope);
            }
            "reverse" => return Value::unknown(&format!("reverse({})", list.fingerprint())),
            _ => self.call_back(name, arguments, scope),
        }
        if matches!(name, "pop" | "popleft" | "shift" | "find" | "at") {
            elements(list)
        } else {
            list.clone()
        }
    }

    pub fn dictionary_method(
        &mut self,
        object: &Rc<Object>,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let (own, key) = (Value::Object(object.clone()), arguments.at(0));
        Some(match name {
            _ if object.class.is_some() => return None,
            "get" | "pop" => Value::one_of([self.index(&own, &key), arguments.get(1, "fallback")]),
            "set" | "setdefault" => {
                key.texts()
                    .iter()
                    .for_each(|key| object.add(key, arguments.at(1)));
                self.index(&own, &key)
            }
            "update" => {
                object.update(&key);
                arguments
                    .keywords
                    .iter()
                    .for_each(|(key, value)| object.add(key, value.clone()));
                Value::Nothing
            }
            "items" | "entries" => Value::list(
                object
                    .fields
                    .borrow()
                    .iter()
                    .map(|(key, value)| Value::list([Value::Text(key.clone()), value.clone()])),
            ),
            "keys" => Value::list([elements(&own)]),
            "values" => Value::list(object.values()),
            "copy" => own,
            _ => return None,
        })
    }
}
