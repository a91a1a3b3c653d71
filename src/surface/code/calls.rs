//! Follows calls: into the skill's own functions and classes, or out to the tables of what libraries do.

use std::rc::Rc;

use super::evaluate::elements;
use super::memo::{Input, Key};
use super::value::{Arguments, Closure, Object, Scope, Value};
use super::{Evaluator, sinks};
use crate::model::listed;
use crate::surface::collector::Voice;
use crate::surface::holes::{self, is_hole};
use crate::surface::syntax::ir::{Call, Expr, Pattern};

const MAX_CALL_DEPTH: usize = 24;
const CONSTRUCTORS: [&str; 3] = ["__init__", "constructor", "__post_init__"];
const TEST_SET_UP: [&str; 2] = ["setUpClass", "setUp"];
/// pytest passes a temporary folder for a parameter of these names.
const TEMPORARY_PARAMETERS: &str = "tmp_path tmpdir";
/// In Node, these return their object.
const CHAINING_METHODS: &str = "on once addListener use";
/// Too common among built-in types for a method of this name to be taken for one of the skill's own.
const COMMON_METHODS: &str = "get set add pop append extend update items keys values join split format read write \
    close open run start copy remove find match search replace push map filter has delete __init__ constructor";

impl Evaluator<'_, '_> {
    pub(super) fn call(&mut self, call: &Call, scope: &Rc<Scope>) -> Value {
        let line = self.out.site.line;
        let mut callee = &call.callee;
        while let Expr::At(_, inner) = callee {
            callee = inner;
        }
        let (target, method) = match callee {
            Expr::Member(object, name) => (self.evaluate(object, scope), Some(name)),
            other => (self.evaluate(other, scope), None),
        };
        let mut arguments = Arguments::of(self.spread(&call.arguments, scope));
        for (name, value) in &call.keywords {
            match (self.evaluate(value, scope), &**name) {
                (Value::Object(spread), "") => {
                    arguments.keywords.extend(spread.fields.borrow().clone())
                }
                (value, _) => arguments.keywords.push((name.clone(), value)),
            }
        }
        self.out.site.line = line;
        let target = match (target, method) {
            (Value::Nothing, Some(_)) => Value::hole(holes::PARAMETER),
            (target, _) => target,
        };
        target.map(|target| match method {
            Some(name) => self.call_method(target, name, &arguments, scope),
            None => self.call_value(target, &arguments, scope),
        })
    }

    pub(super) fn call_value(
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
            Value::Module(module) if !module.is_python => {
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
            _ => self.call_unknown("call", arguments, scope),
        }
    }

    /// A library's decorator is taken to leave the function as it is.
    pub(super) fn decorate(&mut self, decorator: &Value, function: Value) -> Value {
        let Value::Function(own) = decorator else {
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
        match receiver {
            _ if receiver.is_environment() => self.environment_method(receiver, name, arguments),
            // A promise stands for its result.
            _ if name == "then"
                && !scope.is_python
                && !matches!(arguments.at(0), Value::Nothing | Value::Text(_)) =>
            {
                self.call_value(
                    &arguments.at(0),
                    &Arguments::of(vec![receiver.clone()]),
                    scope,
                )
            }
            _ if listed("catch finally", name) && !scope.is_python => receiver.clone(),
            Value::External(_) | Value::Function(_) if name == "call" && !scope.is_python => {
                self.call_value(receiver, &arguments.without_first(1), scope)
            }
            Value::External(_) | Value::Function(_)
                if name == "bind"
                    && !scope.is_python
                    && arguments.positional.len() == 1
                    && arguments.at(0).literal().is_none() =>
            {
                receiver.clone()
            }
            Value::External(outer)
                if outer.ends_with("()") && !scope.is_python && listed(CHAINING_METHODS, name) =>
            {
                self.call_unknown(name, arguments, scope);
                receiver.clone()
            }
            // `super().__init__(…)` of a class from a library.
            Value::External(outer)
                if name == "__init__" && sinks::is_known(outer.trim_end_matches("()")) =>
            {
                self.call_external(outer.trim_end_matches("()"), arguments, scope)
            }
            Value::External(outer)
                if outer.ends_with("()") && !sinks::is_known(&format!("{outer}.{name}")) =>
            {
                let reply = self.call_external(&format!("{outer}.{name}"), arguments, scope);
                self.path_method(&receiver.texts().concat(), name, arguments)
                    .unwrap_or(reply)
            }
            Value::External(_) | Value::Module(_) => {
                let callee = self.member(receiver, name);
                self.call_value(&callee, arguments, scope)
            }
            Value::Object(object) => match self.method(object, name) {
                Some(method)
                    if object.class.is_some()
                        || method
                            .alternatives()
                            .iter()
                            .any(|value| !matches!(value, Value::Text(_))) =>
                {
                    self.call_value(&method, arguments, scope)
                }
                _ => self
                    .object_method(object, name, arguments)
                    .unwrap_or_else(|| self.call_unknown(name, arguments, scope)),
            },
            Value::Parser(path) => self
                .parser_method(path, name, arguments)
                .unwrap_or_else(|| self.call_unknown(name, arguments, scope)),
            Value::List(_) => self.list_method(receiver, name, arguments, scope),
            Value::Text(text) => {
                let is_unknown = text.chars().all(is_hole);
                let own = self
                    .methods
                    .get(name)
                    .filter(|own| is_unknown && own.len() <= 3 && !listed(COMMON_METHODS, name))
                    .cloned();
                match own {
                    Some(own) => Value::one_of(
                        own.iter()
                            .map(|method| self.apply(method, arguments.clone()))
                            .collect::<Vec<_>>(),
                    ),
                    None => self
                        .text_method(text, name, arguments)
                        .unwrap_or_else(|| self.call_unknown(name, arguments, scope)),
                }
            }
            _ => self.call_unknown(name, arguments, scope),
        }
    }

    /// With its overrides, but for a constructor, which is called on one class.
    fn method(&mut self, object: &Rc<Object>, name: &str) -> Option<Value> {
        if CONSTRUCTORS.contains(&name) || object.class.is_none() {
            return object.get(name);
        }
        self.memo
            .note(Input::Attribute(object.clone(), name.into()));
        object.attribute(name)
    }

    /// A call on something that we know nothing about. It is named for what it is, and for its constant arguments.
    fn call_unknown(&mut self, name: &str, arguments: &Arguments, scope: &Rc<Scope>) -> Value {
        self.guess_reach(name, arguments, false);
        self.call_back(arguments, scope);
        let first = arguments.at(0).texts().concat();
        match name {
            // The fallback of a dictionary that we cannot see into.
            "get" | "pop" | "setdefault" => {
                Value::one_of([Value::unknown(&first), arguments.get(1, "default fallback")])
            }
            _ => Value::unknown(&format!(
                "{name}({})",
                arguments
                    .positional
                    .iter()
                    .filter_map(Value::literal)
                    .collect::<String>()
            )),
        }
    }

    /// Calls the functions among `arguments`, with what follows them, as `submit`, `map` and `Thread` do.
    pub(super) fn call_back(&mut self, arguments: &Arguments, scope: &Rc<Scope>) {
        for (position, callback) in arguments.all().enumerate() {
            let is_callable = match callback {
                Value::Function(_) => true,
                Value::External(name) => sinks::is_known(name),
                _ => false,
            };
            let following = arguments.positional.iter().skip(position + 1).cloned();
            let passed: Vec<_> = following
                .chain(
                    arguments
                        .named("args")
                        .alternatives()
                        .iter()
                        .flat_map(Value::items),
                )
                .collect();
            // `submit` hands on its own keywords, and `Thread` those under `kwargs`.
            let mut keywords = if position < arguments.positional.len() {
                arguments.keywords.clone()
            } else {
                Vec::new()
            };
            if let Value::Object(given) = arguments.named("kwargs") {
                keywords.extend(given.fields.borrow().clone());
            }
            let parameters = if let Value::Function(closure) = callback {
                &closure.function.parameters[..]
            } else {
                &[]
            };
            keywords.retain(|(name, _)| {
                parameters
                    .iter()
                    .any(|parameter| parameter.name() == Some(name))
            });
            if is_callable && scope.is_python && !(passed.is_empty() && keywords.is_empty()) {
                self.call_value(
                    callback,
                    &Arguments {
                        positional: passed,
                        keywords,
                    },
                    scope,
                );
            }
        }
    }

    /// Calls `callback` for the elements of `collection`, and lists the results.
    pub(super) fn map_over(
        &mut self,
        callback: &Value,
        collection: &Value,
        scope: &Rc<Scope>,
    ) -> Value {
        Value::list([self.call_value(callback, &Arguments::of(vec![elements(collection)]), scope)])
    }

    fn construct(&mut self, class: &Rc<Object>, arguments: &Arguments, scope: &Rc<Scope>) -> Value {
        if CONSTRUCTORS[..2]
            .iter()
            .all(|name| class.get(name).is_none())
        {
            let declared = class
                .class
                .as_ref()
                .map(|class| class.declared.borrow().clone())
                .unwrap_or_default();
            let fields = declared
                .into_iter()
                .zip(arguments.positional.iter().cloned())
                .chain(arguments.keywords.iter().cloned());
            fields.for_each(|(name, value)| class.add(&name, value));
            for base in class.class.iter().flat_map(|class| &class.bases) {
                if matches!(base, Value::External(name) if sinks::is_known(name)) {
                    self.call_value(base, arguments, scope);
                }
            }
        }
        for constructor in CONSTRUCTORS
            .iter()
            .filter_map(|name| class.get(name))
            .filter(|value| matches!(value, Value::Function(_)))
        {
            self.call_value(&constructor, arguments, scope);
        }
        Value::Object(class.clone())
    }

    pub(super) fn call_if_never_called(&mut self, closure: &Rc<Closure>) {
        // A method finds in its object what the constructor put there.
        for constructor in CONSTRUCTORS
            .iter()
            .chain(&TEST_SET_UP)
            .filter_map(|name| closure.owner.as_ref()?.get(name))
        {
            if let Value::Function(constructor) = constructor {
                self.run_with_unknown_arguments(&constructor);
            }
        }
        self.run_with_unknown_arguments(closure);
    }

    fn run_with_unknown_arguments(&mut self, closure: &Rc<Closure>) {
        if !closure.called.get() {
            let value = |parameter: &Pattern| match parameter
                .name()
                .is_some_and(|name| listed(TEMPORARY_PARAMETERS, name))
            {
                true => Value::text(holes::temporary_path()),
                false => Value::hole(holes::PARAMETER),
            };
            let takes_owner = closure.owner.is_some() && closure.function.takes_self;
            let values = closure
                .function
                .parameters
                .iter()
                .skip(usize::from(takes_owner))
                .map(value)
                .collect();
            self.run(closure, Arguments::of(values));
        }
    }

    pub(super) fn apply(&mut self, closure: &Rc<Closure>, arguments: Arguments) -> Value {
        let key = Key::new(closure, &arguments, self.out.site.folder.clone());
        if let Some(result) = self.memo.recall(&key, closure, &arguments) {
            return result;
        }
        if closure.running.get() {
            return Value::Nothing;
        }
        let steps = &closure.scope.steps;
        if self.depth >= MAX_CALL_DEPTH || steps.taken.get() > steps.allowed.get() / 2 {
            // Its arguments are lost, so it is read once more with unknown ones.
            if !closure.lost.replace(true) {
                closure.called.set(false);
                self.closures.push(closure.clone());
            }
            return Value::hole(holes::PARAMETER);
        }
        self.memo.begin();
        let result = self.run(closure, arguments);
        self.memo.end(key, &result);
        result
    }

    fn run(&mut self, closure: &Rc<Closure>, arguments: Arguments) -> Value {
        let (outer, scope) = (self.out.site.clone(), closure.scope.child());
        if closure.scope.file != outer.file {
            self.out.enter_file(
                &closure.scope.file,
                if self.out.is_embedded() {
                    outer.voice
                } else {
                    Voice::Script
                },
            );
        }
        closure.called.set(true);
        closure.running.set(true);
        self.depth += 1;
        self.bind_parameters(closure, arguments, &scope);
        self.evaluate(&closure.function.body, &scope);
        self.depth -= 1;
        closure.running.set(false);
        self.out.site = outer;
        scope.returned.take()
    }

    fn bind_parameters(&mut self, closure: &Closure, arguments: Arguments, scope: &Rc<Scope>) {
        let Arguments {
            mut positional,
            mut keywords,
        } = arguments;
        if let Some(owner) = &closure.owner {
            let base = owner
                .class
                .as_ref()
                .and_then(|class| class.bases.first().cloned());
            scope.set(&"super".into(), base.unwrap_or_default());
            match closure.function.takes_self {
                true => positional.insert(0, Value::Object(owner.clone())),
                false => scope.set(&"this".into(), Value::Object(owner.clone())),
            }
        }
        let mut positional = positional.into_iter();
        for parameter in &closure.function.parameters {
            let keyword = keywords
                .iter()
                .position(|(name, _)| Some(name) == parameter.name())
                .map(|found| keywords.remove(found).1);
            let value = match parameter {
                Pattern::Rest(_) => Value::list(positional.by_ref()),
                Pattern::Keywords(_) => Object::with_fields(keywords.drain(..)),
                Pattern::Default(..) => keyword.or_else(|| positional.next()).unwrap_or_default(),
                _ => keyword
                    .or_else(|| positional.next())
                    .unwrap_or(if scope.is_python {
                        Value::hole(holes::PARAMETER)
                    } else {
                        Value::Nothing
                    }),
            };
            let option = parameter
                .name()
                .filter(|_| closure.function.takes_options)
                .map(|name| self.option(name));
            self.bind(parameter, option.unwrap_or(value), scope);
        }
    }
}
