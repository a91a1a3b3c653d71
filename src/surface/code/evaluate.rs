//! Gives each kind of expression a value.

use std::rc::Rc;

use super::lists::{MAX_LIST_ITEMS, aligned, elements};
use super::powershell::interpolated;
use super::state::Evaluator;
use super::texts::join_paths;
use super::value::{Object, Scope, Value};
use crate::model::account::Cause;
use crate::model::names::is_credential_variable;
use crate::surface::holes::{self, combine, is_hole};
use crate::surface::syntax::ir::{Expr, Name};

impl Evaluator<'_, '_> {
    pub fn evaluate(&mut self, expr: &Expr, scope: &Rc<Scope>) -> Value {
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
            Expr::Name(name) if self.is_powershell() => self.variable_or_type(name, scope),
            Expr::Name(name) => self.lookup(name, scope),
            Expr::Member(object, name) => {
                let object = self.evaluate(object, scope);
                match self.is_powershell() {
                    true => self.property(&object, name),
                    false => self.member(&object, name),
                }
            }
            Expr::Index(object, key) => {
                let (object, index) = (self.evaluate(object, scope), self.evaluate(key, scope));
                match &**key {
                    _ if self.is_powershell() => self.element(&object, &index),
                    Expr::Other(slice, _) if slice.contains(':') => self.slice(&object, slice),
                    _ => self.index(&object, &index),
                }
            }
            Expr::Call(call) => self.call(call, scope),
            Expr::Command(command) => self.command(command, scope),
            Expr::Concat(parts)
                if let [only @ Expr::Text(text)] = &parts[..]
                    && text.len() <= holes::MAX_TEXT_BYTES =>
            {
                self.evaluate(only, scope)
            }
            Expr::Concat(parts) => {
                let as_text = |part| match self.is_powershell() {
                    true => interpolated(&self.evaluate(part, scope)).texts(),
                    false => self.evaluate(part, scope).texts(),
                };
                let parts: Vec<_> = parts.iter().map(as_text).collect();
                Value::from_texts(combine(&parts))
            }
            Expr::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left, scope), self.evaluate(right, scope));
                match self.is_powershell() {
                    true => self.operate(operator, &left, &right, scope),
                    false => self.binary(operator, &left, &right),
                }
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
                for part in parts {
                    self.evaluate(part, scope);
                }
                Value::unknown(kind)
            }
            Expr::Unread(source) => {
                self.out.gap(Cause::Syntax, source);
                Value::unknown(source)
            }
            Expr::At(line, inner) => {
                self.out.move_to(*line);
                self.evaluate(inner, scope)
            }
        }
    }

    pub fn each_of(&mut self, parts: &[Expr], scope: &Rc<Scope>) -> Vec<Value> {
        parts
            .iter()
            .map(|part| self.evaluate(part, scope))
            .collect()
    }

    pub fn spread(&mut self, items: &[Expr], scope: &Rc<Scope>) -> Vec<Value> {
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
        let mut seen = rustc_hash::FxHashSet::default();
        overwritten.retain(|(name, _)| seen.insert(name.clone()));
        for (name, before) in &overwritten {
            let merged = Value::one_of([scope.own(name).unwrap_or_default(), before.clone()]);
            scope.variables.borrow_mut().insert(name.clone(), merged);
        }
        scope.journal.borrow_mut().extend(overwritten);
        value
    }

    /// A second round is read only if the first left another address or path in a variable, as a fallback does.
    pub fn repeat(&mut self, body: &Expr, scope: &Rc<Scope>) -> Value {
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

    pub fn binary(&mut self, operator: &str, left: &Value, right: &Value) -> Value {
        let is_list = |value: &Value| {
            value
                .alternatives()
                .iter()
                .any(|value| matches!(value, Value::List(_)))
        };
        let is_number = |value: &Value| {
            let mut all = value.alternatives().iter();
            all.any(|it| matches!(it, Value::Text(text) if text.parse::<f64>().is_ok()))
        };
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
            "/" if !is_number(right) => join_paths(&[left.clone(), right.clone()]),
            "%" => self.percent_format(left, right),
            // Dictionaries are merged, and flags are combined.
            "|" => Value::one_of([left.clone(), right.clone()]),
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
