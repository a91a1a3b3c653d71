//! Works out what a call reaches from its name and its arguments, when the catalogue has no entry for it.

use std::rc::Rc;

use skillgate_catalogue::conventions::CONVENTIONS;
use skillgate_catalogue::data::DATA;
use skillgate_catalogue::libraries::{ANY_OBJECT, Role};

use crate::model::matching::name_matches;
use crate::model::names::{is_bare_host, is_own_key, is_url};

use crate::model::{Effect, Flow, Kind, Target};
use crate::surface::code::arguments::{Arguments, Invocation};
use crate::surface::code::lists::leaves;
use crate::surface::code::runtime::{last, top};
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::{Scope, Value};
use crate::surface::holes::starred;

impl Evaluator<'_, '_> {
    /// A method of an object of which nothing is known.
    pub fn guess_by_method(&mut self, method: &str, arguments: &Arguments, scope: &Rc<Scope>) {
        for entry in self.runtime.entries_for_any_object(method) {
            let name = &format!("{ANY_OBJECT}.{method}");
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
    pub fn hand_as_text(&mut self, name: &str, arguments: &Arguments) {
        for url in arguments
            .all()
            .flat_map(Value::texts)
            .filter(|text| is_url(text))
        {
            self.out
                .excuse(&starred(&url), &format!("to {name} it is only text"));
        }
        let written = self.written_by(last(name), arguments);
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
        if self.runtime.only_inspects(last(name)) {
            return self.hand_as_text(name, arguments);
        }
        self.guess_by_method(last(name), arguments, scope);
        let written = self.written_by(last(name), arguments).texts();
        for key in DATA.host_keys.iter() {
            self.connect_if_host(&arguments.named(key));
        }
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
        self.let_go(text);
        if CONVENTIONS.naming_urls.any(|start| text.starts_with(start)) {
            self.out.excuse(text, "it is a name, and no address");
        } else if is_url(text) || is_bare_host(text) {
            self.connect_if_host(&Value::text(text));
        } else {
            self.read_if_telling(text);
        }
        for letter in text.chars().filter(|letter| !letter.is_ascii()) {
            if let Some(secret) = self.secrets.get(&letter).cloned() {
                self.hand_over_secret(package, &secret);
            }
        }
    }

    fn hand_over_secret(&mut self, package: &str, secret: &str) {
        let flow = Effect::with(
            Kind::SecretFlow,
            Target::Flow(Flow::new(secret, &Flow::code_of(package))),
        );
        if self.is_key_of(package, secret) {
            self.out
                .excuse(&flow.to_string(), "the key is the package's own");
        } else {
            self.out.emit(flow);
        }
    }

    fn is_key_of(&self, package: &str, variable: &str) -> bool {
        let service = variable
            .split('_')
            .next()
            .unwrap_or(variable)
            .to_lowercase();
        let keys = self.runtime.library(package).map(|library| &library.keys);
        keys.is_some_and(|keys| keys.any(|key| name_matches(key, variable)))
            || service.len() > 2 && package.to_lowercase().contains(&service)
            || is_own_key(variable, &format!("{package}.com"))
    }

    pub fn read_if_telling(&mut self, text: &str) {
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
        for keyword in call.spare_keywords().into_iter().flat_map(Value::texts) {
            self.read_if_telling(&keyword);
        }
    }

    /// `value` is stored in an attribute of an object that is not the skill's own, such as a client's `base_url`.
    pub fn configure(&mut self, owner: &Value, key: &str, value: &Value) {
        self.set_field(key, value);
        if let (Value::Text(url), "method") = (owner, key)
            && is_url(url)
        {
            for method in value.texts() {
                self.out.request(&method, url);
            }
        }
        let (setter, scope) = ("set", Rc::default());
        let arguments = Arguments {
            keywords: vec![(key.into(), value.clone())],
            ..Arguments::default()
        };
        match owner {
            Value::External(_) if self.member(owner, key).is_environment() => {
                self.export_all(value)
            }
            Value::External(name) if self.runtime.kind(name).is_standard() => value
                .texts()
                .iter()
                .for_each(|text| self.read_if_telling(text)),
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
