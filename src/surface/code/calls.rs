//! Follows calls: into the skill's own functions and classes, or out to the catalogue.

use std::rc::Rc;

use skillgate_catalogue::conventions::CONVENTIONS;

use super::arguments::Arguments;
use super::lists::aligned;
use super::memo::Input;
use super::state::Evaluator;
use super::value::{Object, Scope, Value};
use crate::surface::holes::{self, is_hole};
use crate::surface::syntax::ir::{Call, Expr};
use crate::surface::syntax::spelling::spell;

/// The catalogue has the methods of a path under this name. To the reader, a path is text.
const PATH: &str = "pathlib.Path";

impl Evaluator<'_, '_> {
    pub fn call(&mut self, call: &Call, scope: &Rc<Scope>) -> Value {
        let line = self.out.site.line;
        let mut callee = &call.callee;
        while let Expr::At(_, inner) = callee {
            callee = inner;
        }
        if self.is_powershell() {
            return self.method_call(callee, &call.arguments, scope);
        }
        let (target, method) = match callee {
            Expr::Name(name) if &**name == "super" && self.is_python() => {
                return self.evaluate(callee, scope);
            }
            Expr::Member(object, name) => (self.evaluate(object, scope), Some(name)),
            other => (self.evaluate(other, scope), None),
        };
        let mut arguments = Arguments::of(self.spread(&call.arguments, scope));
        for (name, value) in &call.keywords {
            let value = self.evaluate(value, scope);
            if name.is_empty() {
                arguments.keywords.extend(value.entries());
            }
            if !name.is_empty() || !value.is_dictionary() {
                arguments.keywords.push((name.clone(), value));
            }
        }
        self.out.site.line = line;
        let target = match (target, method) {
            (Value::Nothing, Some(_)) => Value::hole(holes::PARAMETER),
            (target, _) => target,
        };
        let earlier = self.out.unnamed.len();
        let result = match method {
            Some(name) => {
                let (of_lists, rest) = self.call_on_many_lists(target, name, &arguments, scope);
                let of_rest = rest.map(|it| self.call_method(it, name, &arguments, scope));
                Value::one_of([of_lists, of_rest])
            }
            None => target.map(|it| self.call_value(it, &arguments, scope)),
        };
        self.name_open_targets(earlier, call, &arguments);
        result
    }

    /// Names each open target since `earlier` after the argument of `call` that gave it.
    fn name_open_targets(&mut self, earlier: usize, call: &Call, arguments: &Arguments) {
        for effect in self.out.unnamed.split_off(earlier) {
            let keywords = call.keywords.iter().filter_map(|(name, expression)| {
                let (_, value) = arguments.keywords.iter().find(|(given, _)| given == name)?;
                Some((expression, value))
            });
            let mut given = call
                .arguments
                .iter()
                .zip(&arguments.positional)
                .chain(keywords);
            let gave_it = |(_, value): &(_, &Value)| {
                effect
                    .target
                    .open()
                    .is_some_and(|open| holes::is_behind(open, &value.fingerprint()))
            };
            if let Some(name) = given
                .find(gave_it)
                .and_then(|(expression, _)| spell(expression))
            {
                self.out.reading.expressions.entry(effect).or_insert(name);
            }
        }
    }

    pub fn call_value(
        &mut self,
        callee: &Value,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        match callee {
            Value::Function(closure) => self.apply(closure, arguments.clone()),
            // A class and its objects are one value, so this may be either call.
            Value::Object(class) if class.class.is_some() => {
                let object = self.construct(class, arguments, scope);
                match self.method(class, "__call__") {
                    Some(method) if !arguments.positional.is_empty() => {
                        Value::one_of([object, self.call_value(&method, arguments, scope)])
                    }
                    _ => object,
                }
            }
            Value::External(name) => self.call_external(name, arguments, scope),
            Value::Partial(partial) => {
                let all = Arguments {
                    positional: [&partial.positional[..], &arguments.positional].concat(),
                    keywords: [&partial.keywords[..], &arguments.keywords].concat(),
                    receiver: Value::Nothing,
                };
                self.call_value(&partial.callee, &all, scope)
            }
            Value::Module(module) if !self.is_python() => {
                let exported = self.module_member(module, "default");
                exported.map(|value| {
                    if matches!(value, Value::Module(_)) {
                        Value::Nothing
                    } else {
                        self.call_value(value, arguments, scope)
                    }
                })
            }
            Value::OneOf(_) => callee.map(|callee| self.call_value(callee, arguments, scope)),
            _ => self.call_unknown(callee, "call", arguments, scope),
        }
    }

    /// A library's decorator is taken to leave the function as it is.
    pub fn decorate(&mut self, decorator: &Value, function: Value) -> Value {
        let Value::Function(own) = decorator else {
            self.escape(decorator);
            return function;
        };
        match self.apply(own, Arguments::of(vec![function.clone()])) {
            wrapper @ Value::Function(_) => wrapper,
            _ => function,
        }
    }

    fn call_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        if let Some(result) = self.control_method(receiver, name, arguments, scope) {
            return result;
        }
        let result = match receiver {
            Value::Environment => Some(self.environment_method(name, arguments)),
            Value::External(owner) => Some(self.library_method(owner, name, arguments, scope)),
            Value::Module(_) => {
                let callee = self.member(receiver, name);
                Some(self.call_value(&callee, arguments, scope))
            }
            Value::Object(object) => self.object_method(object, name, arguments, scope),
            Value::Parser(path) => self.parser_method(path, name, arguments, scope),
            Value::List(_) => Some(self.list_method(receiver, name, arguments, scope)),
            Value::Text(text) => self
                .own_method_by_name(text, name, arguments)
                .or_else(|| self.text_method(text, name, arguments))
                .or_else(|| self.path_method(text, name, arguments, scope)),
            _ => None,
        };
        result.unwrap_or_else(|| self.call_unknown(receiver, name, arguments, scope))
    }

    /// The methods of functions and promises. A promise stands for its result.
    fn control_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        let is_function = match receiver {
            Value::External(name) => !self.runtime.entries(name).is_empty(),
            _ => matches!(receiver, Value::Function(_) | Value::Partial(_)),
        };
        let first = arguments.at(0);
        Some(match name {
            "__call__" if is_function => self.call_value(receiver, arguments, scope),
            _ if self.is_python() => return None,
            "then" if !matches!(first, Value::Nothing | Value::Text(_)) => {
                self.call_value(&first, &Arguments::of(vec![receiver.clone()]), scope)
            }
            "catch" | "finally" => {
                self.escape(&first);
                receiver.clone()
            }
            "call" if is_function => self.call_value(receiver, &arguments.without_first(1), scope),
            "apply" if is_function => {
                self.call_value(receiver, &Arguments::of(aligned(&arguments.at(1))), scope)
            }
            "bind" if is_function => self.partial(receiver, arguments.without_first(1), scope),
            // An emitter of events returns itself.
            "on" | "once" | "addListener" if matches!(receiver, Value::External(_)) => {
                self.call_back(name, arguments, scope);
                receiver.clone()
            }
            _ => return None,
        })
    }

    fn library_method(
        &mut self,
        owner: &str,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        // `super().__init__(…)`, where the base is a library's.
        if name == "__init__" {
            let skipped = usize::from(!owner.ends_with("()"));
            return self.call_external(
                owner.trim_end_matches("()"),
                &arguments.without_first(skipped),
                scope,
            );
        }
        // A method of paths, called through their class.
        if let Value::Text(_) = arguments.at(0)
            && owner == PATH
        {
            return self.call_method(&arguments.at(0), name, &arguments.without_first(1), scope);
        }
        let callee = self.member(&Value::External(owner.into()), name);
        self.call_value(&callee, arguments, scope)
    }

    fn object_method(
        &mut self,
        object: &Rc<Object>,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        let is_callable = |method: &Value| {
            object.class.is_some()
                || method
                    .alternatives()
                    .iter()
                    .any(|value| !matches!(value, Value::Text(_)))
        };
        if let Some(method) = self.method(object, name).filter(is_callable) {
            return Some(self.call_value(&method, arguments, scope));
        }
        let Some(class) = &object.class else {
            return self.dictionary_method(object, name, arguments);
        };
        let base = class.library_bases().into_iter().next()?;
        let instance = self.external(&format!("{base}()"));
        Some(self.call_method(
            &instance,
            name,
            &arguments.on(Value::Object(object.clone())),
            scope,
        ))
    }

    /// An unknown object may be one of the skill's own, if few of its classes have such a method.
    fn own_method_by_name(
        &mut self,
        text: &str,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let candidates = self
            .methods
            .get(name)
            .filter(|own| own.len() <= 3 && text.chars().all(is_hole))?
            .clone();
        if CONVENTIONS.common_methods.has(name) {
            return None;
        }
        Some(Value::one_of(
            candidates
                .iter()
                .map(|method| self.apply(method, arguments.clone())),
        ))
    }

    fn path_method(
        &mut self,
        path: &str,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        // Many objects have an `open`, but only a path's takes nothing but a mode.
        let takes_mode =
            arguments.positional.len() <= 1 && arguments.at(0).texts().concat().len() <= 3;
        if name == "open" && path.chars().all(is_hole) && !takes_mode {
            return None;
        }
        self.call_listed(
            &format!("{PATH}().{name}"),
            &arguments.on(Value::text(path)),
            scope,
        )
    }

    /// With its overrides, but for a constructor, which is called on one class.
    fn method(&mut self, object: &Rc<Object>, name: &str) -> Option<Value> {
        if CONVENTIONS.constructors.has(name) || object.class.is_none() {
            return object.get(name);
        }
        self.memo
            .note(Input::Attribute(object.clone(), name.into()));
        object.attribute(name)
    }

    /// A call on something that we know nothing about. It is named for what it is, and for its constant arguments.
    fn call_unknown(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        self.guess_by_method(name, &arguments.on(receiver.clone()), scope);
        self.call_back(name, arguments, scope);
        if matches!(name, "get" | "pop" | "setdefault") {
            // The fallback of a dictionary that we cannot see into.
            let entry = self.unknown_from(&arguments.at(0).texts().concat(), [receiver]);
            return Value::one_of([
                entry,
                arguments.get(1, "default"),
                arguments.named("fallback"),
            ]);
        }
        let constants: String = arguments
            .positional
            .iter()
            .filter_map(Value::literal)
            .collect();
        self.unknown_from(
            &format!("{name}({constants})"),
            arguments.all().chain([receiver]),
        )
    }
}
