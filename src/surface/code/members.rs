//! Looks up names, attributes and indexes.

use std::rc::Rc;

use super::arguments::Arguments;
use super::lists::elements;
use super::memo::Input;
use super::state::Evaluator;
use super::texts;
use super::value::{Object, Scope, Value};
use crate::model::Opacity;
use crate::surface::holes::{self, has_hole, hole, is_hole};

impl Evaluator<'_, '_> {
    pub fn lookup(&mut self, name: &str, scope: &Scope) -> Value {
        if let Some(value) = scope.own(name) {
            return value;
        }
        if let Some(value) = scope.chain().skip(1).find_map(|scope| scope.own(name)) {
            self.note_containers(&value);
            return value;
        }
        for module in scope
            .chain()
            .flat_map(|scope| scope.opened.borrow().clone())
        {
            let member = format!("{module}.{name}");
            // A package may export any name that is not built in.
            let is_built_in = self
                .runtime
                .is_listed(&format!("{}.{name}", self.runtime.globals()));
            let is_package = !self.runtime.kind(&module).is_standard();
            if self.runtime.is_listed(&member) || is_package && !is_built_in {
                return self.external(&member);
            }
        }
        self.global(name)
    }

    /// A function that reads a list or a dictionary from outside itself must be read again once that has changed.
    fn note_containers(&mut self, value: &Value) {
        for value in value.alternatives() {
            if matches!(value, Value::List(_))
                || matches!(value, Value::Object(object) if object.class.is_none())
            {
                self.memo.note(Input::Container(value.clone()));
            }
        }
    }

    fn attribute(&mut self, owner: &Rc<Object>, name: &str) -> Value {
        if owner.class.is_some() {
            self.memo.note(Input::Attribute(owner.clone(), name.into()));
        }
        let Some(found) = owner.attribute(name) else {
            return match name {
                "__dict__" => Value::Object(owner.clone()),
                _ => Value::unknown(name),
            };
        };
        found.map(|value| match value {
            Value::Function(closure) if closure.function.is_property => {
                self.apply(closure, Default::default())
            }
            other => other.clone(),
        })
    }

    pub fn member(&mut self, object: &Value, name: &str) -> Value {
        object.map(|object| match object {
            _ if object.is_environment() => self.read_variable(&Value::text(name)),
            Value::External(_) | Value::Module(_) if name == "__dict__" => object.clone(),
            Value::External(_) if name == "default" && !self.is_python() => object.clone(),
            Value::Function(closure) if name == "__doc__" => {
                Value::Text(closure.function.docstring.clone())
            }
            Value::Function(closure) if name == "__globals__" => {
                Value::Module(closure.scope.module())
            }
            _ if name == "__builtins__" => self.global(name),
            Value::External(outer) => self.external(&[outer, ".", name].concat()),
            Value::Module(module) => {
                let value = self.module_member(module, name);
                self.note_containers(&value);
                value
            }
            Value::Object(owner) if owner.falls_back_on_environment(name) => {
                self.read_variable(&Value::text(name))
            }
            Value::Object(owner) => self.attribute(owner, name),
            Value::Parser(_) => self.option(name),
            Value::Text(text) if name == "stdin" && self.commands_of(text).is_some() => {
                object.clone()
            }
            Value::Text(text) => {
                texts::attribute(text, name).unwrap_or_else(|| self.unknown_from(name, [object]))
            }
            _ => Value::unknown(name),
        })
    }

    /// The member of `owners` that `names` gives at run time.
    pub fn computed_member(&mut self, owners: &Value, names: &Value) -> Value {
        let mut found = Vec::new();
        for name in names.alternatives() {
            for owner in owners.alternatives() {
                found.push(match (owner, name.literal()) {
                    (_, Some(name)) => self.member(owner, name),
                    (Value::External(outer), None) => self.unknown_member(outer, name),
                    (Value::Module(module), None) => self.any_variable(module),
                    _ => self.index(owner, name),
                });
            }
        }
        Value::one_of(found)
    }

    /// It keeps the owner's name, so that calling it is a gap if the owner is catalogued whole.
    fn unknown_member(&mut self, owner: &str, name: &Value) -> Value {
        let expression = format!("{owner}{}", name.fingerprint());
        if self.runtime.is_powerful(owner) {
            self.out.opaque(Opacity::ComputedName, &expression);
            return Value::unknown(owner);
        }
        self.external(&format!("{owner}.{}", hole(&expression)))
    }

    /// Its own functions are read anyway, so only what it has imported matters.
    fn any_variable(&mut self, module: &Scope) -> Value {
        let mut variables: Vec<_> = module.variables.borrow().clone().into_iter().collect();
        variables.sort_by(|left, right| left.0.cmp(&right.0));
        let imported = variables
            .into_iter()
            .map(|(_, value)| value)
            .filter(|value| self.acts(value));
        Value::one_of(imported.chain([Value::unknown("item")]))
    }

    pub fn slice(&mut self, value: &Value, slice: &str) -> Value {
        let start = slice.strip_suffix(':').and_then(|start| start.parse().ok());
        value.map(|value| match value {
            Value::List(_) => Value::list(value.items().into_iter().skip(start.unwrap_or(0))),
            Value::Text(text) if !text.chars().all(is_hole) => {
                self.unknown_from(&format!("{text}[{slice}]"), [value])
            }
            _ => value.clone(),
        })
    }

    pub fn index(&mut self, object: &Value, key: &Value) -> Value {
        object.map(|object| match (object, key.literal()) {
            _ if object.is_environment() => self.read_variable(key),
            (Value::List(items), Some(position)) => {
                let found = position
                    .parse::<usize>()
                    .ok()
                    .and_then(|position| items.borrow().get(position).cloned());
                found.unwrap_or_else(|| elements(object))
            }
            (Value::List(_), None) => elements(object),
            (Value::Object(copy), Some(name)) if copy.falls_back_on_environment(name) => {
                self.read_variable(key)
            }
            (Value::Object(fields), literal) => {
                // An entry that was stored under an unknown key may be the one that is asked for.
                let wanted = key.texts();
                let may_match = |name: &str| {
                    wanted
                        .iter()
                        .any(|key| key == name || has_hole(key) || has_hole(name))
                };
                let found: Vec<_> = fields
                    .fields
                    .borrow()
                    .iter()
                    .filter(|(name, _)| may_match(name))
                    .map(|(_, value)| value.clone())
                    .collect();
                if found.is_empty() {
                    Value::unknown(literal.unwrap_or("item"))
                } else {
                    Value::one_of(found)
                }
            }
            (Value::External(name), _) if let Some(item) = self.listed_item(name, key) => item,
            (Value::External(_) | Value::Module(_), _)
                if key.texts().iter().all(|key| key.parse::<i64>().is_err()) =>
            {
                self.computed_member(object, key)
                    .or(|| Value::unknown("item"))
            }
            (Value::Text(text), _)
                if text.chars().eq([holes::ENVIRONMENT]) || text.chars().eq([holes::ARGUMENT]) =>
            {
                object.clone()
            }
            (_, key) => self.unknown_from(key.unwrap_or("item"), [object]),
        })
    }

    /// Indexing is a call where the catalogue says so, as for `sys.modules`.
    fn listed_item(&mut self, owner: &str, key: &Value) -> Option<Value> {
        let (name, arguments) = (
            format!("{owner}.__getitem__"),
            Arguments::of(vec![key.clone()]),
        );
        let scope = Rc::new(Scope {
            file: self.out.site.file.clone(),
            ..Scope::default()
        });
        self.call_listed(&name, &arguments, &scope)
    }
}
