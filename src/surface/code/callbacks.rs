//! Follows a function that is handed to code which cannot be read.

use std::rc::Rc;

use skillgate_catalogue::libraries::{Call, Role};

use super::arguments::Arguments;
use super::lists::{elements, leaves};
use super::runtime::Unlisted;
use super::state::Evaluator;
use super::value::{Scope, Value};
use crate::surface::holes::has_hole;

impl Evaluator<'_, '_> {
    /// Calls the functions among the arguments of `method` with what follows them, as `submit` and `Thread` do.
    pub fn call_back(&mut self, method: &str, arguments: &Arguments, scope: &Rc<Scope>) {
        if self.runtime.only_inspects(method) {
            return;
        }
        for (position, argument) in arguments.all().enumerate() {
            for callback in argument.alternatives() {
                if !self.is_worth_calling(callback) {
                    self.escape(callback);
                    continue;
                }
                let passed = passed_on(arguments, position, callback);
                if method == "map" && !passed.positional.is_empty() {
                    self.map_over(callback, &passed.at(0), scope);
                } else if self.is_python() && passed.all().next().is_some() {
                    self.call_value(callback, &passed, scope);
                } else {
                    // Such as the key of a sort.
                    for list in arguments.positional.iter().take(position) {
                        if matches!(list, Value::List(_)) {
                            self.map_over(callback, list, scope);
                        }
                    }
                    self.escape(callback);
                }
            }
        }
    }

    /// Calls `callback` for the elements of `collection`, and lists the results.
    pub fn map_over(&mut self, callback: &Value, collection: &Value, scope: &Rc<Scope>) -> Value {
        Value::list([self.call_value(callback, &Arguments::of(vec![elements(collection)]), scope)])
    }

    /// `value` goes where it cannot be followed. A function of the skill's own may be called there with anything.
    pub fn escape(&mut self, value: &Value) {
        for part in leaves(value) {
            match &part {
                Value::External(name) if self.acts(&part) => {
                    self.unknown(&format!("the code that is handed {name}"), "")
                }
                Value::Partial(partial) => self.escape(&partial.callee),
                Value::Function(closure) => self.lose(closure),
                _ => {}
            }
        }
    }

    /// Whether it is a function or a module of a library that does more than look and print.
    pub fn acts(&self, value: &Value) -> bool {
        let Value::External(name) = value else {
            return false;
        };
        let is_computed = has_hole(name) && self.runtime.unlisted(name) == Unlisted::Unknown;
        let is_module = self.runtime.is_powerful(name) && &**name != self.runtime.globals();
        is_computed || is_module || self.runtime.entries(name).into_iter().any(is_active)
    }

    fn is_worth_calling(&self, value: &Value) -> bool {
        match value {
            Value::Function(_) | Value::Partial(_) => true,
            Value::External(name) => self
                .runtime
                .entries(name)
                .iter()
                .any(|entry| !entry.roles.is_empty()),
            _ => false,
        }
    }
}

fn is_active(entry: &Call) -> bool {
    use Role::*;
    let only_looks = |role: &Role| {
        matches!(
            role,
            Read | List
                | Search
                | Open
                | Mode
                | Print
                | Send
                | LookFor
                | Scratch
                | Value
                | Arguments
        )
    };
    entry.gap || !entry.roles.keys().all(only_looks)
}

/// What the function at `position` is called with: `submit` hands on what follows it and its own keywords, and
/// `Thread` what it has under `args` and `kwargs`.
fn passed_on(arguments: &Arguments, position: usize, callback: &Value) -> Arguments {
    let mut passed = Arguments::default();
    if position < arguments.positional.len() {
        passed = arguments.without_first(position + 1);
    }
    for list in arguments.named("args").alternatives() {
        passed.positional.extend(list.items());
    }
    if let Value::Object(given) = arguments.named("kwargs") {
        passed.keywords.extend(given.fields.borrow().clone());
    }
    if let Value::Function(closure) = callback {
        let parameters = &closure.function.parameters;
        passed.keywords.retain(|(name, _)| {
            parameters
                .iter()
                .any(|parameter| parameter.name() == Some(name))
        });
    }
    passed
}
