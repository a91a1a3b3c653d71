//! Variables and functions. A function sees the variables of whatever called it.

use std::collections::HashSet;
use std::rc::Rc;

use super::binding::{Bound, Given, Spelling, as_words};
use crate::surface::code::arguments::Arguments;
use crate::surface::code::lists::elements;
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::{Closure, Object, Scope, Value};
use crate::surface::syntax::ir::{Parameter, Pattern, SCRIPT_SCOPE, type_name};

impl Evaluator<'_, '_> {
    pub fn variable_or_type(&mut self, name: &str, scope: &Rc<Scope>) -> Value {
        if name == SCRIPT_SCOPE {
            return Value::Module(scope.module());
        }
        if let Some(value) = self.in_scope(name, scope) {
            return value;
        }
        let automatic = format!("{}.{name}", self.runtime.globals());
        match name.strip_prefix('[') {
            Some(kind) => self.external(kind.trim_end_matches(']')),
            None if self.runtime.is_listed(&automatic) => self.external(&automatic),
            None => Value::unknown(name),
        }
    }

    fn in_scope(&self, name: &str, scope: &Scope) -> Option<Value> {
        let callers = || self.callers.iter().rev();
        let functions = callers().flat_map(|frame| frame.chain().take(2));
        let mut scopes = std::iter::once(scope)
            .chain(functions.filter(|scope| scope.parent.is_some()))
            .chain(scope.chain())
            .chain(callers().flat_map(|frame| frame.chain()));
        scopes.find_map(|scope| scope.own(name))
    }

    pub(super) fn find_function(&self, name: &str, scope: &Scope) -> Value {
        let found = self.in_scope(&name.to_lowercase(), scope);
        found.unwrap_or_default().map(|value| match value {
            Value::Function(_) => value.clone(),
            _ => Value::Nothing,
        })
    }

    /// The type that `New-Object` and `-as` are given by name.
    pub(super) fn type_called(&mut self, name: &str, scope: &Rc<Scope>) -> Value {
        self.variable_or_type(&type_name(name), scope)
    }

    pub(super) fn set_variables(&mut self, names: &Value, given: &Arguments, scope: &Rc<Scope>) {
        let Some(name) = names.literal() else {
            return self.unknown(
                "setting a variable by a computed name",
                &given.fingerprint(),
            );
        };
        let name = format!("${}", name.to_lowercase());
        // It may be meant for any of the scopes around.
        if !given.named("scope").is_nothing() {
            let frames = self.callers.clone();
            let callers = frames.iter().filter_map(|frame| frame.parent.clone());
            for outer in callers.chain([scope.module()]) {
                self.store_in(
                    &Value::Module(outer),
                    std::slice::from_ref(&name),
                    &given.at(1),
                );
            }
        }
        scope.set(&name.into(), given.at(1));
    }

    pub(super) fn call_function(
        &mut self,
        function: &Rc<Closure>,
        given: &[Given],
        input: Option<&Value>,
        scope: &Rc<Scope>,
    ) -> Value {
        let mut bound = bind(&function.function.parameters, given, input);
        let frame = scope.child();
        let extra = match function.function.parameters.is_empty() {
            true => as_words(given),
            false => std::mem::take(&mut bound.operands),
        };
        frame.set(&"$args".into(), Value::list(extra));
        let table = Object::with_fields(bound.named.clone());
        frame.set(&"$psboundparameters".into(), table);
        if let Some(input) = input {
            frame.set(&"$input".into(), input.clone());
            frame.set(&"$_".into(), elements(input));
        }
        let as_variable = |(name, value)| (format!("${name}").into(), value);
        let arguments = Arguments {
            keywords: bound.named.into_iter().map(as_variable).collect(),
            ..Arguments::default()
        };
        self.callers.push(frame);
        let written = self.apply(function, arguments);
        self.callers.pop();
        written
    }

    /// A cmdlet runs a script block for each object of its input, and takes what the block writes.
    pub(super) fn with_blocks_run(
        &mut self,
        argument: &Value,
        input: Option<&Value>,
        scope: &Rc<Scope>,
    ) -> Value {
        argument.map(|argument| match argument {
            Value::Function(block) => {
                let current = input.map_or_else(|| Value::unknown("$_"), elements);
                self.run_in_place(block, current, scope)
            }
            other => other.clone(),
        })
    }

    /// Runs `block` with `current` as `$_`. What it assigns stays in `scope`.
    pub(super) fn run_in_place(
        &mut self,
        block: &Rc<Closure>,
        current: Value,
        scope: &Rc<Scope>,
    ) -> Value {
        let is_local = Rc::ptr_eq(&block.scope, scope) && block.function.parameters.is_empty();
        if !is_local || block.running.replace(true) {
            return self.call_function(block, &[], Some(&current), scope);
        }
        block.called.set(true);
        let (name, line) = ("$_".into(), self.out.site.line);
        let outer = scope
            .variables
            .borrow_mut()
            .insert(Rc::clone(&name), current);
        let returned = scope.returned.take();
        self.repeat(&block.function.body, scope);
        match outer {
            Some(outer) => scope.variables.borrow_mut().insert(name, outer),
            None => scope.variables.borrow_mut().remove(&name),
        };
        block.running.set(false);
        self.out.site.line = line;
        scope.returned.replace(returned)
    }

    /// Each script that loads a library defines its functions anew. One call is enough to have read them.
    pub fn share_calls(&mut self) {
        let called = self.closures.iter().filter(|it| it.called.get());
        let called: HashSet<_> = called.map(|it| Rc::as_ptr(&it.function)).collect();
        for closure in self.closures.iter().filter(|it| !it.lost.get()) {
            if called.contains(&Rc::as_ptr(&closure.function)) {
                closure.called.set(true);
            }
        }
    }
}

/// By the names of the parameters, without their `$`.
fn bind(patterns: &[Pattern], given: &[Given], input: Option<&Value>) -> Bound {
    let mut parameters: Vec<(&str, &Parameter)> = Vec::new();
    for pattern in patterns {
        if let (Pattern::Parameter(parameter), Some(name)) = (pattern, pattern.name()) {
            parameters.push((name.trim_start_matches('$'), parameter));
        }
    }
    let mut spellings = Vec::new();
    for (parameter, declared) in &parameters {
        let aliases = declared.aliases.iter().map(|alias| &**alias);
        spellings.extend(
            [*parameter]
                .into_iter()
                .chain(aliases)
                .map(|written| Spelling {
                    written,
                    parameter,
                    is_switch: declared.is_switch,
                }),
        );
    }
    let mut bound = Bound::of(given, &spellings);
    let by_position = parameters
        .iter()
        .filter(|(_, it)| !it.is_switch && !it.takes_rest);
    bound.fill(by_position.map(|(name, _)| *name));
    for name in std::mem::take(&mut bound.unknown_parameters) {
        let value = bound.get(&name[1..].to_lowercase()).unwrap_or_default();
        bound.operands.extend([Value::Text(name), value]);
    }
    for (name, declared) in &parameters {
        if declared.takes_rest && bound.get(name).is_none() {
            bound.add(name, Value::list(bound.operands.clone()));
        }
        if let Some(input) = input.filter(|_| declared.is_piped) {
            let objects = elements(input);
            bound.add(name, Value::one_of([objects.field(name), objects]));
        }
    }
    bound
}
