//! The properties and methods of .NET types and objects, whose names may be written in any case.

use std::rc::Rc;

use skillgate_catalogue::cmdlets::POWERSHELL;
use skillgate_catalogue::libraries::{ANY_OBJECT, Call};

use super::binding::Given;
use super::paths::with_slashes;
use crate::surface::code::arguments::{Arguments, Invocation};
use crate::surface::code::lists::{elements, leaves};
use crate::surface::code::runtime::{Unlisted, last};
use crate::surface::code::state::Evaluator;
use crate::surface::code::texts::{self, join_with};
use crate::surface::code::value::{Object, Scope, Value};
use crate::surface::holes::{DOWNLOAD, has_hole};
use crate::surface::syntax::ir::{ENVIRONMENT_DRIVE, Expr};

impl Evaluator<'_, '_> {
    pub fn property(&mut self, owners: &Value, name: &str) -> Value {
        owners.map(|owner| match owner {
            Value::Environment => {
                let fixed = format!("{}.{ENVIRONMENT_DRIVE}{name}", self.runtime.globals());
                match self.runtime.constant(&fixed) {
                    Some(_) => self.external(&fixed),
                    None => self.member(owner, name),
                }
            }
            Value::Module(script) => script.own(name).unwrap_or_else(|| Value::unknown(name)),
            Value::Object(table) if table.class.is_none() => self.entry(table, name),
            Value::List(_) if matches!(name, "count" | "length") => Value::unknown(name),
            // A list has the properties of its elements.
            Value::List(_) => elements(owner).map(|element| match element {
                Value::List(_) => Value::unknown(name),
                _ => self.property(element, name),
            }),
            Value::Text(text) => self.text_property(text, name),
            _ => self.member(owner, name),
        })
    }

    fn entry(&mut self, table: &Rc<Object>, name: &str) -> Value {
        let own = Value::Object(table.clone());
        let mut found = own.entries();
        found.retain(|(key, _)| key.eq_ignore_ascii_case(name) || has_hole(key));
        match name {
            _ if !found.is_empty() => Value::one_of(found.into_iter().map(|(_, value)| value)),
            "keys" => Value::list([elements(&own)]),
            "values" => Value::list(table.values()),
            _ => Value::unknown(name),
        }
    }

    /// A file, a command and a URL are each the text that names them.
    fn text_property(&mut self, text: &str, name: &str) -> Value {
        let known = match POWERSHELL.properties.get(name).map(String::as_str) {
            Some("self") => Some(Value::text(text)),
            Some(attribute) => texts::attribute(&with_slashes(text), attribute),
            None => None,
        };
        known.unwrap_or_else(|| self.computed(name, &[Value::text(text)]))
    }

    /// `$owner[$key]`, or `$owner.$key`.
    pub fn element(&mut self, owners: &Value, keys: &Value) -> Value {
        let mut found = Vec::new();
        for key in elements(keys).or(|| Value::unknown("key")).alternatives() {
            let name = key.literal().filter(|key| key.parse::<i64>().is_err());
            found.push(owners.map(|owner| match (owner, name) {
                (Value::Environment, _) => self.read_variable(key),
                (_, Some(name)) => self.property(owner, &name.to_lowercase()),
                // What a command wrote stands for the list of all that it wrote.
                (Value::Text(text), None) if has_hole(text) || key.literal().is_none() => {
                    owner.clone()
                }
                (Value::Text(_), None) if matches!(key.literal(), Some("0" | "-1")) => {
                    owner.clone()
                }
                (Value::Text(_), None) => self.computed("item", &[owner.clone(), key.clone()]),
                _ => self.index(owner, key),
            }));
        }
        Value::one_of(found)
    }

    /// `$owner.Name(…)`, or `$owner.$name(…)`.
    pub fn method_call(&mut self, callee: &Expr, arguments: &[Expr], scope: &Rc<Scope>) -> Value {
        let line = self.out.site.line;
        let (owners, names) = match callee {
            Expr::At(_, inner) => return self.method_call(inner, arguments, scope),
            Expr::Member(owner, name) => (self.evaluate(owner, scope), Value::Text(name.clone())),
            Expr::Index(owner, name) => (self.evaluate(owner, scope), self.evaluate(name, scope)),
            other => (self.evaluate(other, scope), Value::Nothing),
        };
        let arguments = Arguments::of(self.each_of(arguments, scope));
        self.out.site.line = line;
        self.method_by_name(&owners, &names, &arguments, scope)
    }

    fn method_by_name(
        &mut self,
        owners: &Value,
        names: &Value,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        let names = names
            .map_text(str::to_lowercase)
            .or(|| Value::unknown("method"));
        let mut results = Vec::new();
        for name in names.texts() {
            for owner in owners
                .clone()
                .or(|| Value::unknown("object"))
                .alternatives()
            {
                results.push(self.dotnet_method(owner, &name, arguments, scope));
            }
        }
        Value::one_of(results)
    }

    pub(super) fn dotnet_method(
        &mut self,
        owner: &Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        let first = arguments.at(0);
        let known = match (owner, name) {
            (Value::External(_) | Value::Object(_), "new") => {
                Some(self.instantiate(owner, arguments.positional.clone(), scope))
            }
            (_, "where" | "foreach") if matches!(first, Value::Function(_)) => {
                let written = self.with_blocks_run(&first, Some(owner), scope);
                Some(if name == "where" {
                    owner.clone()
                } else {
                    Value::list([written])
                })
            }
            (_, "foreach") => Some(Value::list([
                self.method_or_property(owner, arguments, scope)
            ])),
            (Value::External(kind), _) => {
                let name = self.runtime.canonical(&format!("{kind}.{name}"));
                Some(self.call_dotnet(&name, arguments, scope))
            }
            (Value::Function(block), "invoke" | "invokereturnasis") => {
                let given = arguments.positional.iter().cloned().map(Given::Value);
                Some(self.call_function(block, &Vec::from_iter(given), None, scope))
            }
            (Value::Function(_), "getnewclosure") => Some(owner.clone()),
            (Value::Object(object), _) => self.own_method(object, name, arguments, scope),
            (Value::List(_), "tostring") => Some(join_with("", owner)),
            (Value::List(_), _) => POWERSHELL
                .list_methods
                .get(name)
                .map(|method| self.list_method(owner, method, arguments, scope)),
            (Value::Text(text), _) => (POWERSHELL.text_methods.get(name))
                .and_then(|method| self.text_method(text, method, arguments)),
            _ => None,
        };
        known.unwrap_or_else(|| self.any_method(owner, name, arguments, scope))
    }

    /// `$files.ForEach('Delete')`.
    fn method_or_property(&mut self, list: &Value, given: &Arguments, scope: &Rc<Scope>) -> Value {
        let (objects, member) = (elements(list), given.at(0));
        let is_property = member
            .literal()
            .is_some_and(|it| !self.may_act(&it.to_lowercase()));
        match is_property && given.positional.len() == 1 {
            true => self.element(&objects, &member),
            false => self.method_by_name(&objects, &member, &given.without_first(1), scope),
        }
    }

    fn own_method(
        &mut self,
        object: &Rc<Object>,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        let (own, key) = (Value::Object(object.clone()), arguments.at(0));
        if let Some(method) = object.attribute(name).filter(|_| object.class.is_some()) {
            self.callers.push(scope.child());
            let result = self.call_value(&method, arguments, scope);
            self.callers.pop();
            return Some(result);
        }
        if let Some(base) = object.class.iter().flat_map(|it| it.library_bases()).next() {
            return Some(self.call_dotnet(&format!("{base}().{name}"), arguments, scope));
        }
        Some(match name {
            "add" | "tryadd" | "set_item" => {
                self.store_in(&own, &key.texts(), &arguments.at(1));
                Value::Nothing
            }
            "item" | "get_item" => self.element(&own, &key),
            "clone" => own,
            "getenumerator" => Value::list(own.entries().into_iter().map(|(key, value)| {
                let key = Value::Text(key);
                let fields = [("key", key.clone()), ("name", key), ("value", value)];
                Object::with_fields(fields.map(|(name, part)| (name.into(), part)))
            })),
            _ => return None,
        })
    }

    pub(super) fn instantiate(
        &mut self,
        kind: &Value,
        given: Vec<Value>,
        scope: &Rc<Scope>,
    ) -> Value {
        let arguments = Arguments::of(given);
        match kind {
            Value::External(name) => {
                self.call_dotnet(name.trim_end_matches("()"), &arguments, scope)
            }
            Value::Object(_) => self.call_value(kind, &arguments, scope),
            _ => self.any_method(kind, "new", &arguments, scope),
        }
    }

    /// A constructor or a method, by its name in the catalogue.
    pub fn call_dotnet(&mut self, name: &str, arguments: &Arguments, scope: &Rc<Scope>) -> Value {
        let applies = |entry: &&Call| entry.when.iter().all(|it| arguments.is_set(it));
        if let Some(entry) = self.runtime.entries(name).into_iter().find(applies) {
            return self.invoke(
                Invocation {
                    name,
                    entry,
                    arguments,
                },
                scope,
            );
        }
        let object = format!("{name}()");
        // A property can lead anywhere, as `[string].Assembly` does.
        let is_direct = name.matches('.').count() <= 1;
        let is_inert = match self.runtime.unlisted(name) {
            Unlisted::Inert => is_direct || self.runtime.only_inspects(last(name)),
            _ => name.contains("().") && self.runtime.only_inspects(last(name)),
        };
        if !is_inert {
            self.unknown(&format!("the .NET member {name}"), &arguments.fingerprint());
        } else if self.runtime.is_listed(&object) {
            return self.external(&object);
        }
        self.computed(last(name), &arguments.positional)
    }

    /// Setting a property of a .NET object can do as much as calling a method.
    pub fn set_property(&mut self, owner: &Value, name: &str, value: &Value) {
        if let Value::External(owner) = owner {
            let setter = format!("{owner}.set_{}", name.to_lowercase());
            self.call_dotnet(&setter, &Arguments::of(vec![value.clone()]), &Rc::default());
        }
    }

    /// A method of an object whose type is not known goes by its name alone.
    fn any_method(
        &mut self,
        owner: &Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        let receiver = elements(owner);
        if let Some(entry) = self.runtime.entries_for_any_object(name).first() {
            let (name, arguments) = (&format!("{ANY_OBJECT}.{name}"), &arguments.on(receiver));
            return self.invoke(
                Invocation {
                    name,
                    entry,
                    arguments,
                },
                scope,
            );
        }
        let inputs = [std::slice::from_ref(owner), &arguments.positional].concat();
        if let Some(methods) = self.methods.get(name).cloned() {
            let results = methods.iter().map(|it| self.apply(it, arguments.clone()));
            let results = Value::one_of(Vec::from_iter(results));
            return results.or(|| Value::unknown(name));
        }
        if !self.runtime.only_inspects(name) {
            let values = Value::list(inputs.clone()).fingerprint();
            self.unknown(&format!("the method {name}"), &values);
        }
        self.computed(name, &inputs)
    }

    /// Whether a member of this name is known as a method that reaches something.
    pub(super) fn may_act(&self, member: &str) -> bool {
        let mut calls = self.runtime.shelf().all().flat_map(|it| &it.calls);
        calls.any(|call| call.names.has(member) && (call.gap || !call.roles.is_empty()))
    }

    /// A value that is worked out from `inputs`. It is another one once their constants, hosts or paths are others.
    pub(super) fn computed(&mut self, operation: &str, inputs: &[Value]) -> Value {
        let parts: Vec<_> = inputs.iter().flat_map(leaves).collect();
        if parts
            .iter()
            .any(|part| part.texts().concat().contains(DOWNLOAD))
        {
            return Value::hole(DOWNLOAD);
        }
        let constants: String = parts.iter().filter_map(Value::literal).collect();
        self.unknown_from(&format!("{operation}({constants})"), inputs)
    }
}
