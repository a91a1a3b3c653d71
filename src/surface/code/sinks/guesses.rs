//! Works out what a call reaches from its name and its arguments, when the catalogue has no entry for it.

use std::rc::Rc;

use skillgate_catalogue::libraries::{ANY_OBJECT, Role};

use crate::model::names::{is_own_key, is_url};
use crate::model::{Effect, Flow, Kind, Target};
use crate::surface::code::arguments::{Arguments, Invocation};
use crate::surface::code::lists::leaves;
use crate::surface::code::runtime::{last, top};
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::{Scope, Value};

impl Evaluator<'_, '_> {
    /// A method of an object of which nothing is known.
    pub fn guess_by_method(&mut self, method: &str, arguments: &Arguments, scope: &Rc<Scope>) {
        let name = &format!("{ANY_OBJECT}.{method}");
        for entry in self.runtime.entries_for_any_object(method) {
            self.perform(
                Invocation {
                    name,
                    entry,
                    arguments,
                },
                scope,
            );
        }
    }

    /// A package to which addresses are only text still saves its files.
    pub fn guess_writes(&mut self, method: &str, arguments: &Arguments) {
        let written = self.written_by(method, arguments);
        self.write_if_path(&written);
    }

    fn written_by(&self, method: &str, arguments: &Arguments) -> Value {
        let entries = self.runtime.entries_for_any_object(method);
        Value::one_of(entries.into_iter().map(|entry| {
            Invocation {
                name: method,
                entry,
                arguments,
            }
            .get(Role::MayWrite)
        }))
    }

    /// A package is taken to use each host, outside path and secret that it is handed.
    pub fn hand_to_package(&mut self, name: &str, arguments: &Arguments, scope: &Rc<Scope>) {
        self.guess_by_method(last(name), arguments, scope);
        let written = self.written_by(last(name), arguments).texts();
        for argument in arguments.all() {
            self.send(argument);
            for part in leaves(argument) {
                if let Value::Text(text) = part
                    && !written.iter().any(|path| **path == *text)
                {
                    self.hand_over(top(name), &text);
                }
            }
        }
    }

    fn hand_over(&mut self, package: &str, text: &str) {
        if is_url(text) {
            self.out.url(text);
        } else {
            self.read_if_telling(text);
        }
        for letter in text.chars().filter(|letter| !letter.is_ascii()) {
            self.lost_track |= self.origins.contains_key(&letter);
            if let Some(secret) = self.secrets.get(&letter).cloned() {
                self.hand_over_secret(package, &secret);
            }
        }
    }

    fn hand_over_secret(&mut self, package: &str, secret: &str) {
        let flow = Effect::with(
            Kind::SecretFlow,
            Target::Flow(Flow::new(secret, &format!("the package {package}"))),
        );
        let service = secret.split('_').next().unwrap_or(secret).to_lowercase();
        if service.len() > 2 && package.to_lowercase().contains(&service)
            || is_own_key(secret, &format!("{package}.com"))
        {
            self.out
                .excuse(&flow.to_string(), "the package is named like the key");
        } else {
            self.out.emit(flow);
        }
    }

    fn read_if_telling(&mut self, text: &str) {
        match self.outside_place(text) {
            Some(_) => self.out.path(Kind::FsRead, text),
            None => self.out.possible_path(text),
        }
    }

    /// A keyword that an entry leaves out must not hide a path.
    pub fn check_spare_keywords(&mut self, call: Invocation) {
        let only_shows = |role: &Role| {
            matches!(
                role,
                Role::Print | Role::Send | Role::Variable | Role::Arguments
            )
        };
        if call.entry.roles.keys().all(only_shows) {
            return;
        }
        for keyword in call
            .spare_keywords()
            .into_iter()
            .flat_map(Value::alternatives)
        {
            if let Value::Text(text) = keyword {
                self.read_if_telling(text);
            }
        }
    }

    /// `value` is stored in an attribute of an object that is not the skill's own, such as a client's `base_url`.
    pub fn configure(&mut self, owner: &Value, key: &str, value: &Value) {
        let (setter, scope) = ("set", Rc::default());
        let arguments = Arguments {
            keywords: vec![(key.into(), value.clone())],
            ..Arguments::default()
        };
        match owner {
            // Putting a function back after a test is no new use of it.
            Value::External(name) if self.runtime.kind(name).is_standard() => {}
            Value::External(name) => {
                drop(self.call_external(&format!("{name}.{setter}"), &arguments, &scope))
            }
            _ => {
                self.guess_by_method(setter, &arguments, &scope);
                self.escape(value);
            }
        }
    }
}
