//! Runs the skill's own functions and constructors.

use std::rc::Rc;

use skillgate_catalogue::conventions::CONVENTIONS;

use super::arguments::Arguments;
use super::memo::Key;
use super::state::Evaluator;
use super::value::{Closure, Object, Scope, Value};
use crate::surface::collector::Voice;
use crate::surface::holes;
use crate::surface::syntax::ir::Pattern;

const MAX_CALL_DEPTH: usize = 24;
/// So many of a function's calls to itself are read apart, once the others are done. The rest are joined.
const MAX_RECURSIONS: usize = 4;
/// A retry that a callback starts counts upwards without end. After so many, it is read with unknown arguments.
const MAX_RETURNS: usize = 12;

fn constructors() -> impl Iterator<Item = &'static str> {
    CONVENTIONS
        .constructors
        .iter()
        .chain(CONVENTIONS.initialisers.iter())
}

impl Evaluator<'_, '_> {
    pub fn construct(
        &mut self,
        class: &Rc<Object>,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        if !CONVENTIONS
            .constructors
            .any(|name| class.get(name).is_some())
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
            for base in class.class.iter().flat_map(|class| class.library_bases()) {
                self.call_external(&base, arguments, scope);
            }
        }
        for constructor in constructors()
            .filter_map(|name| class.get(name))
            .filter(|value| matches!(value, Value::Function(_)))
        {
            self.call_value(&constructor, arguments, scope);
        }
        Value::Object(class.clone())
    }

    pub fn call_if_never_called(&mut self, closure: &Rc<Closure>) {
        // A method finds in its object what the constructor put there.
        for constructor in constructors()
            .chain(CONVENTIONS.test_set_up.iter())
            .filter_map(|name| closure.owner.as_ref()?.get(name))
        {
            if let Value::Function(constructor) = constructor {
                self.run_with_unknown_arguments(&constructor);
            }
        }
        self.run_with_unknown_arguments(closure);
    }

    /// It is called with arguments that cannot be followed, so it is read once more with unknown ones.
    pub fn lose(&mut self, closure: &Rc<Closure>) {
        if !closure.lost.replace(true) {
            closure.is_due.set(true);
            self.closures.push(closure.clone());
        }
    }

    fn run_with_unknown_arguments(&mut self, closure: &Rc<Closure>) {
        if closure.is_due.take() || !closure.called.get() {
            let value = |parameter: &Pattern| match parameter
                .name()
                .is_some_and(|name| CONVENTIONS.temporary_parameters.has(name))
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
            let outer = std::mem::replace(&mut self.lineage, closure.made_in.clone());
            self.run(closure, Arguments::of(values));
            self.lineage = outer;
        }
    }

    pub fn apply(&mut self, closure: &Rc<Closure>, arguments: Arguments) -> Value {
        let key = Key::new(closure, &arguments, self.out.site.folder.clone());
        // In PowerShell a function also reads its callers' variables, which the key leaves out.
        if !self.is_powershell()
            && let Some(result) = self.memo.recall(&key, closure, &arguments)
        {
            return result;
        }
        if closure.running.get() {
            closure.recursions.update(|count| count + 1);
            let mut postponed = self.memo.postponed.iter_mut();
            match postponed
                .rfind(|(it, known)| Rc::ptr_eq(it, closure) && known.is_shaped_like(&arguments))
            {
                Some((_, last)) if closure.recursions.get() > MAX_RECURSIONS => {
                    last.widen(&arguments)
                }
                _ => self.memo.postponed.push((closure.clone(), arguments)),
            }
            return Value::Nothing;
        }
        let is_return = self.lineage.circles_back_to(&closure.function);
        closure.returns.update(|it| it + usize::from(is_return));
        let steps = &closure.scope.steps;
        if self.depth >= MAX_CALL_DEPTH
            || steps.taken.get() > steps.allowed.get() / 2
            || is_return && closure.returns.get() > MAX_RETURNS
        {
            self.escape(&Value::list(arguments.all().cloned()));
            self.lose(closure);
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
        let callers = self.lineage.clone();
        self.lineage = callers.clone().into_call_of(&closure.function);
        self.bind_parameters(closure, arguments, &scope);
        self.evaluate(&closure.function.body, &scope);
        self.lineage = callers;
        self.depth -= 1;
        closure.running.set(false);
        self.out.site = outer;
        scope.returned.take()
    }

    fn instance_of(&self, class: &Value) -> Value {
        match class {
            Value::External(name) => Value::External(format!("{name}()").into()),
            own => own.clone(),
        }
    }

    fn bind_parameters(&mut self, closure: &Closure, arguments: Arguments, scope: &Rc<Scope>) {
        let Arguments {
            mut positional,
            mut keywords,
            ..
        } = arguments;
        if let Some(owner) = &closure.owner {
            let base = owner
                .class
                .as_ref()
                .and_then(|class| class.bases.first().cloned());
            let base = base.unwrap_or_default();
            // Calling Python's `super` constructs nothing.
            let base = match self.is_python() {
                true => base.map(|base| self.instance_of(base)),
                false => base,
            };
            scope.set(&"super".into(), base);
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
                    .unwrap_or(if self.is_python() {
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
