//! Binds names, and defines functions and classes.

use std::cell::Cell;
use std::rc::Rc;

use super::state::Evaluator;
use super::value::{Class, Closure, Object, Scope, Value};

use crate::model::names::is_url;
use crate::surface::holes::{has_hole, is_hole};
use crate::surface::syntax::ir::{Expr, Function, Name, Pattern};

impl Evaluator<'_, '_> {
    pub fn closure(
        &mut self,
        function: &Rc<Function>,
        scope: &Rc<Scope>,
        owner: Option<Rc<Object>>,
    ) -> Rc<Closure> {
        let closure = Rc::new(Closure {
            function: function.clone(),
            scope: scope.clone(),
            owner,
            called: Cell::new(false),
            running: Cell::new(false),
            lost: Cell::new(false),
            is_due: Cell::new(false),
            recursions: Cell::new(0),
            returns: Cell::new(0),
            made_in: self.lineage.clone(),
        });
        self.closures.push(closure.clone());
        closure
    }

    pub fn class(&mut self, bases: &[Expr], body: &[Expr], scope: &Rc<Scope>) -> Value {
        let class = Class::deriving_from(self.each_of(bases, scope));
        let object = Rc::new(Object {
            class: Some(class),
            ..Object::default()
        });
        let ancestors = object
            .class
            .iter()
            .flat_map(|class| &class.ancestors)
            .flat_map(|ancestor| &ancestor.class);
        ancestors.for_each(|class| class.descendants.borrow_mut().push(Rc::downgrade(&object)));
        let inner = scope.child();
        let first = self.closures.len();
        self.each_of(body, &inner);
        let mut names = Vec::new();
        body.iter()
            .for_each(|statement| declared_names(statement, &mut names));
        // The functions of the body become methods, which see the scope around the class and not its attributes.
        self.closures.drain(first..).collect::<Vec<_>>().into_iter().for_each(|closure| {
            match names
                .iter()
                .find(|name| matches!(inner.own(name), Some(Value::Function(own)) if Rc::ptr_eq(&own, &closure)))
            {
                Some(name) => {
                    let method = self.closure(&closure.function, scope, Some(object.clone()));
                    self.methods.entry(name.clone()).or_default().push(method.clone());
                    object.add(name, Value::Function(method));
                }
                None => self.closures.push(closure),
            }
        });
        names.retain(|name| !object.fields.borrow().contains_key(name));
        names
            .iter()
            .for_each(|name| object.add(name, inner.own(name).unwrap_or_default()));
        names.retain(|name| &**name != "__doc__");
        if let Some(class) = &object.class {
            // A library's base class goes by the attributes of the body.
            for base in class.library_bases() {
                for name in &names {
                    let value = inner.own(name).unwrap_or_default();
                    self.configure(&Value::External(base.clone()), name, &value);
                }
            }
            class.declared.replace(names);
        }
        Value::Object(object)
    }

    pub fn bind(&mut self, pattern: &Pattern, value: Value, scope: &Rc<Scope>) {
        match pattern {
            Pattern::Local(name) if !scope.outer.borrow().contains(name) => {
                self.assign(name, value, scope)
            }
            Pattern::Local(name) | Pattern::Nearest(name) => {
                let home = scope
                    .chain()
                    .find(|scope| scope.own(name).is_some())
                    .or(scope.chain().last())
                    .unwrap_or(scope);
                let earlier = home.own(name).filter(|_| !std::ptr::eq(home, &**scope));
                self.assign(
                    name,
                    Value::one_of(earlier.into_iter().chain([value])),
                    home,
                );
            }
            Pattern::Place(place) => self.store(place, value, scope),
            Pattern::List(patterns) => {
                for (position, pattern) in patterns.iter().enumerate() {
                    let part = value.map(|value| match value {
                        _ if matches!(pattern, Pattern::Rest(_)) => {
                            self.slice(value, &format!("{position}:"))
                        }
                        Value::Text(_) if position == 0 => value.clone(),
                        _ => self.index(value, &Value::text(position.to_string())),
                    });
                    self.bind(pattern, part, scope);
                }
            }
            Pattern::Fields(fields) => {
                for (key, pattern) in fields {
                    let name = self.evaluate(key, scope);
                    let is_absent = |options: &Object| {
                        options.class.is_none()
                            && !options.is_open.get()
                            && options.fields.borrow().keys().all(|key| {
                                name.literal().is_some_and(|name| **key != *name) && !has_hole(key)
                            })
                    };
                    let part = match (&value, pattern) {
                        _ if name.is_nothing() => value.clone(),
                        (Value::Object(options), Pattern::Default(..)) if is_absent(options) => {
                            Value::Nothing
                        }
                        _ => self.computed_member(&value, &name),
                    };
                    self.bind(pattern, part, scope);
                }
            }
            Pattern::Default(inner, default) => {
                let is_open = value.is_nothing()
                    || value.texts().iter().any(|text| {
                        text.chars().all(is_hole)
                            && matches!(value, Value::Text(_) | Value::OneOf(_))
                    });
                let default = self.evaluate(default, scope);
                self.bind(
                    inner,
                    if is_open {
                        Value::one_of([value, default])
                    } else {
                        value
                    },
                    scope,
                );
            }
            Pattern::Rest(inner) => self.bind(inner, value, scope),
            Pattern::Parameter(parameter) => self.bind(&parameter.pattern, value, scope),
            Pattern::Keywords(name) => scope.set(name, value),
            Pattern::Everything => match value {
                Value::Module(module) => module
                    .variables
                    .borrow()
                    .clone()
                    .into_iter()
                    .for_each(|(name, value)| scope.set(&name, value)),
                Value::External(name) => scope.opened.borrow_mut().push(name),
                _ => {}
            },
            Pattern::Ignore => {}
        }
    }

    fn assign(&mut self, name: &Name, value: Value, scope: &Scope) {
        // Functions that were already followed may have read the old value.
        if scope.parent.is_none()
            && matches!(scope.own(name), Some(Value::Text(_) | Value::OneOf(_)))
        {
            self.memo.forget();
        }
        scope.set(name, value);
    }

    fn store(&mut self, place: &Expr, value: Value, scope: &Rc<Scope>) {
        let (object, keys) = match place {
            Expr::At(_, inner) => return self.store(inner, value, scope),
            Expr::Member(object, name) => (self.evaluate(object, scope), vec![name.to_string()]),
            Expr::Index(object, key) => (
                self.evaluate(object, scope),
                self.evaluate(key, scope).texts(),
            ),
            other => return drop(self.evaluate(other, scope)),
        };
        self.store_in(&object, &keys, &value);
    }

    pub fn store_in(&mut self, objects: &Value, keys: &[String], value: &Value) {
        for object in objects.alternatives() {
            match object {
                Value::Object(object) => keys.iter().for_each(|key| object.add(key, value.clone())),
                Value::Module(module) => keys.iter().for_each(|key| {
                    self.assign(
                        &key.as_str().into(),
                        Value::one_of([module.own(key).unwrap_or_default(), value.clone()]),
                        module,
                    );
                }),
                Value::List(items) => {
                    let position = keys.first().and_then(|key| key.parse().ok()).unwrap_or(0);
                    let earlier = items.borrow().get::<usize>(position).cloned();
                    match earlier.map(|earlier| Value::one_of([earlier, value.clone()])) {
                        Some(merged) => items.borrow_mut()[position] = merged,
                        None => items.borrow_mut().push(value.clone()),
                    }
                }
                Value::Text(url)
                    if is_url(url)
                        && keys.iter().any(|key| {
                            matches!(key.as_str(), "host" | "hostname" | "href" | "full_url")
                        }) =>
                {
                    value
                        .texts()
                        .iter()
                        .for_each(|address| self.out.url(address));
                }
                Value::Environment => self.export(&Value::from_texts(keys.to_vec()), value),
                _ if self.is_powershell() => keys
                    .iter()
                    .for_each(|key| self.set_property(object, key, value)),
                _ => keys
                    .iter()
                    .for_each(|key| self.configure(object, key, value)),
            }
        }
    }
}

fn declared_names(statement: &Expr, names: &mut Vec<Name>) {
    match statement {
        Expr::At(_, inner) => declared_names(inner, names),
        Expr::Block(parts) => parts.iter().for_each(|part| declared_names(part, names)),
        Expr::Assign(pattern, _) => names.extend(pattern.name().cloned()),
        _ => {}
    }
}
