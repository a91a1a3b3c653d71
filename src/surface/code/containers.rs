//! The methods of lists and dictionaries.

use std::rc::Rc;

use super::arguments::Arguments;
use super::lists::{MAX_LIST_ITEMS, aligned, elements};
use super::state::Evaluator;
use super::texts::join_with;
use super::value::{Object, Scope, Value};

impl Evaluator<'_, '_> {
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
            "map" | "flatMap" | "forEach" => return self.map_over(&arguments.at(0), list, scope),
            "filter" | "some" | "every" | "find" | "findIndex" => {
                drop(self.map_over(&arguments.at(0), list, scope))
            }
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
