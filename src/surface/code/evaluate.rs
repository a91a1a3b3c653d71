//! Gives each kind of expression a value.

use std::rc::Rc;

use super::memo::Input;
use super::value::{Object, Scope, Value};
use super::{Evaluator, methods, sinks};
use crate::model::Opacity;
use crate::model::names::is_credential_variable;
use crate::model::place;
use crate::surface::holes::{self, combine, has_hole, is_hole};
use crate::surface::syntax::ir::{Expr, Name};

pub const MAX_LIST_ITEMS: usize = 2048;

impl Evaluator<'_, '_> {
    pub(super) fn evaluate(&mut self, expr: &Expr, scope: &Rc<Scope>) -> Value {
        scope.steps.taken.update(|taken| taken + 1);
        if !self
            .out
            .may_go_on(scope.steps.taken.get() <= scope.steps.allowed.get())
        {
            return Value::Nothing;
        }
        match expr {
            Expr::Nothing => Value::Nothing,
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Name(name) => self.lookup(name, scope),
            Expr::Member(object, name) => {
                let object = self.evaluate(object, scope);
                self.member(&object, name)
            }
            Expr::Index(object, key) => {
                let (object, index) = (self.evaluate(object, scope), self.evaluate(key, scope));
                match &**key {
                    Expr::Other(slice, _) if slice.contains(':') => slice_of(&object, slice),
                    _ => self.index(&object, &index),
                }
            }
            Expr::Call(call) => self.call(call, scope),
            Expr::Concat(parts) => {
                let parts: Vec<_> = parts
                    .iter()
                    .map(|part| self.evaluate(part, scope).texts())
                    .collect();
                Value::from_texts(combine(&parts))
            }
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left, scope), self.evaluate(right, scope));
                self.binary(operator, &left, &right)
            }
            Expr::Either(parts) => Value::one_of(self.each_of(parts, scope)),
            Expr::List(items) => Value::list(self.spread(items, scope)),
            Expr::Object(entries) => self.object(entries, scope),
            Expr::Function(function) => Value::Function(self.closure(function, scope, None)),
            Expr::Decorated(decorator, function) => {
                let (decorator, function) = (
                    self.evaluate(decorator, scope),
                    self.evaluate(function, scope),
                );
                self.decorate(&decorator, function)
            }
            Expr::Class { bases, body } => self.class(bases, body, scope),
            Expr::Import { module, name } => self.import(module, name.as_deref(), scope),
            Expr::Assign(pattern, value) => {
                let value = self.evaluate(value, scope);
                self.bind(pattern, value.clone(), scope);
                value
            }
            Expr::Each(collection) | Expr::Spread(collection) => {
                elements(&self.evaluate(collection, scope))
            }
            Expr::Return(value) => {
                let value = self.evaluate(value, scope);
                scope
                    .returned
                    .replace(Value::one_of([scope.returned.take(), value]));
                Value::Nothing
            }
            Expr::Outer(names) => {
                scope.outer.borrow_mut().extend(names.iter().cloned());
                Value::Nothing
            }
            Expr::Block(parts) => parts
                .iter()
                .fold(Value::Nothing, |_, part| self.evaluate(part, scope)),
            Expr::Maybe(branch) => self.branch(branch, scope),
            Expr::Loop(body) => self.repeat(body, scope),
            Expr::Entered(manager) => self.evaluate(manager, scope).map(|manager| match manager {
                Value::Object(object) if let Some(enter) = object.attribute("__enter__") => {
                    Value::one_of([
                        self.call_value(&enter, &Default::default(), scope),
                        manager.clone(),
                    ])
                }
                other => other.clone(),
            }),
            Expr::Other(kind, parts) => {
                self.each_of(parts, scope);
                Value::unknown(kind)
            }
            Expr::At(line, inner) => {
                self.out.move_to(*line);
                self.evaluate(inner, scope)
            }
        }
    }

    pub(super) fn each_of(&mut self, parts: &[Expr], scope: &Rc<Scope>) -> Vec<Value> {
        parts
            .iter()
            .map(|part| self.evaluate(part, scope))
            .collect()
    }

    pub(super) fn spread(&mut self, items: &[Expr], scope: &Rc<Scope>) -> Vec<Value> {
        let mut values = Vec::new();
        for item in items {
            match item {
                Expr::Spread(inner) => match self.evaluate(inner, scope) {
                    list @ Value::List(_) => {
                        values.extend(list.items().into_iter().take(MAX_LIST_ITEMS))
                    }
                    other => values.extend(aligned(&other)),
                },
                _ => values.push(self.evaluate(item, scope)),
            }
        }
        values
    }

    /// Afterwards each variable that the branch changed may have either value.
    fn branch(&mut self, branch: &Expr, scope: &Rc<Scope>) -> Value {
        let mark = scope.journal.borrow().len();
        let folder = self.out.site.folder.clone();
        let value = self.evaluate(branch, scope);
        self.out.site.folder = self.out.site.folder.take().or(folder);
        let mut overwritten = scope.journal.borrow_mut().split_off(mark);
        let mut seen = std::collections::HashSet::new();
        overwritten.retain(|(name, _)| seen.insert(name.clone()));
        for (name, before) in &overwritten {
            let merged = Value::one_of([scope.own(name).unwrap_or_default(), before.clone()]);
            scope.variables.borrow_mut().insert(name.clone(), merged);
        }
        scope.journal.borrow_mut().extend(overwritten);
        value
    }

    /// A second round is read only if the first left another address or path in a variable, as a fallback does.
    fn repeat(&mut self, body: &Expr, scope: &Rc<Scope>) -> Value {
        let mark = scope.journal.borrow().len();
        let value = self.branch(body, scope);
        let leads_elsewhere = |(name, before): &(Name, Value)| {
            holes::gains_place(
                &before.texts(),
                &scope.own(name).unwrap_or_default().texts(),
            )
        };
        let is_changed = scope.journal.borrow()[mark..].iter().any(leads_elsewhere);
        if is_changed {
            self.branch(body, scope)
        } else {
            value
        }
    }

    fn lookup(&mut self, name: &Name, scope: &Scope) -> Value {
        if let Some(value) = scope.own(name) {
            return value;
        }
        if let Some(value) = scope.chain().skip(1).find_map(|scope| scope.own(name)) {
            self.note_containers(&value);
            return value;
        }
        let own_path = format!("{}/{}", place::SKILL, scope.file);
        match &**name {
            "__file__" | "__filename" => Value::text(own_path),
            "__dirname" => Value::text(holes::parent(&own_path)),
            _ => {
                let opened = scope
                    .chain()
                    .flat_map(|scope| scope.opened.borrow().clone());
                let known = opened
                    .map(|module| format!("{module}.{name}"))
                    .find(|full| sinks::is_known(full));
                self.external(known.as_deref().unwrap_or(name))
            }
        }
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
            return Value::unknown(name);
        };
        found.map(|value| match value {
            Value::Function(closure) if closure.function.is_property => {
                self.apply(closure, Default::default())
            }
            other => other.clone(),
        })
    }

    pub(super) fn member(&mut self, object: &Value, name: &str) -> Value {
        object.map(|object| match object {
            _ if object.is_environment() => self.read_variable(&Value::text(name)),
            Value::External(outer) if name == "default" => Value::External(outer.clone()),
            Value::External(outer) => self.external(&format!("{outer}.{name}")),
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
            Value::Text(text) => methods::attribute(text, name),
            _ => Value::unknown(name),
        })
    }

    pub(super) fn index(&mut self, object: &Value, key: &Value) -> Value {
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
            (Value::External(_) | Value::Module(_), Some(name)) if name.parse::<i64>().is_err() => {
                self.member(object, name)
            }
            (Value::External(name), None) if sinks::is_powerful_module(name) => {
                self.out.opaque(
                    Opacity::ComputedName,
                    &format!("{name}{}", key.fingerprint()),
                );
                Value::unknown(name)
            }
            (Value::Text(text), _)
                if text.chars().eq([holes::ENVIRONMENT]) || text.chars().eq([holes::ARGUMENT]) =>
            {
                object.clone()
            }
            (_, key) => Value::unknown(key.unwrap_or("item")),
        })
    }

    pub(super) fn read_variable(&mut self, names: &Value) -> Value {
        let read = |name: String| {
            self.out.variable(&name);
            self.out
                .known_variable(&name)
                .map_or_else(|| Value::unknown(&format!("${name}")), Value::text)
        };
        Value::one_of(names.texts().into_iter().map(read).collect::<Vec<_>>())
    }

    fn binary(&mut self, operator: &str, left: &Value, right: &Value) -> Value {
        let is_list = |value: &Value| {
            value
                .alternatives()
                .iter()
                .any(|value| matches!(value, Value::List(_)))
        };
        let is_number =
            |value: &Value| value.texts().iter().any(|text| text.parse::<f64>().is_ok());
        match operator {
            "+" if is_list(left) || is_list(right) => {
                let tail = aligned(right);
                left.map(|head| {
                    Value::list(
                        head.items()
                            .into_iter()
                            .chain(tail.clone())
                            .take(MAX_LIST_ITEMS),
                    )
                })
            }
            "+" if is_number(right)
                && (is_number(left) || left.texts().concat().chars().all(is_hole)) =>
            {
                Value::unknown(&format!("{}+{}", left.fingerprint(), right.fingerprint()))
            }
            "+" => Value::from_texts(combine(&[left.texts(), right.texts()])),
            "/" if !is_number(right) => methods::join_paths(&[left.clone(), right.clone()]),
            "%" => self.percent_format(left, right),
            "|" if matches!(left, Value::Object(_)) || left.is_environment() => {
                Value::one_of([left.clone(), right.clone()])
            }
            // Picking one name out of all the variables reads that one.
            "==" | "==="
                if left.texts() == [holes::ENVIRONMENT.to_string()]
                    && right.literal().is_some_and(is_credential_variable) =>
            {
                self.read_variable(right)
            }
            "in" if right.is_environment() => self.read_variable(left),
            _ => Value::unknown(&format!(
                "{}{operator}{}",
                left.fingerprint(),
                right.fingerprint()
            )),
        }
    }

    fn object(&mut self, entries: &[(Expr, Expr)], scope: &Rc<Scope>) -> Value {
        let object = Rc::new(Object::default());
        for (key, value) in entries {
            let key = self.evaluate(key, scope);
            let value = match value {
                Expr::Function(method) if method.has_own_this => {
                    Value::Function(self.closure(method, scope, Some(object.clone())))
                }
                _ => self.evaluate(value, scope),
            };
            match (key, value) {
                (Value::Nothing, spread) => object.update(&spread),
                (key, value) => key
                    .texts()
                    .iter()
                    .for_each(|key| object.add(key, value.clone())),
            }
        }
        Value::Object(object)
    }
}

/// Any one element. Text stands for its own elements, since it may be a path that a generator yields.
pub fn elements(collection: &Value) -> Value {
    collection.map(|value| match value {
        Value::List(_) => Value::one_of(value.items()),
        Value::Object(object) if object.class.is_none() => Value::from_texts(
            object
                .fields
                .borrow()
                .keys()
                .map(ToString::to_string)
                .collect::<Vec<_>>(),
        ),
        _ if value.is_environment() => Value::hole(holes::ENVIRONMENT),
        other => other.clone(),
    })
}

/// One list for several: each position holds what any of them has there.
pub fn aligned(lists: &Value) -> Vec<Value> {
    let lists: Vec<_> = lists.alternatives().iter().map(Value::items).collect();
    let length = lists
        .iter()
        .map(Vec::len)
        .max()
        .unwrap_or(0)
        .min(MAX_LIST_ITEMS);
    (0..length)
        .map(|position| Value::one_of(lists.iter().filter_map(|list| list.get(position).cloned())))
        .collect()
}

fn slice_of(value: &Value, slice: &str) -> Value {
    value.map(|value| {
        match (
            value,
            slice.strip_suffix(':').and_then(|start| start.parse().ok()),
        ) {
            (Value::List(_), start) => {
                Value::list(value.items().into_iter().skip(start.unwrap_or(0)))
            }
            (Value::Text(text), _) if !text.chars().all(is_hole) => {
                Value::unknown(&format!("{text}[{slice}]"))
            }
            _ => value.clone(),
        }
    })
}
