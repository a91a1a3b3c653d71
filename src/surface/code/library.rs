//! Decides what a name from outside the skill is, and what calling it does.

use std::rc::Rc;

use skillgate_catalogue::libraries::{Call, Constant, Returns};

use super::arguments::{Arguments, Invocation};
use super::runtime::{Unlisted, last, top};
use super::state::Evaluator;
use super::value::{Scope, Value};
use crate::model::place;
use crate::surface::holes::{self, parent};

/// Longer names are chains of calls on some library's objects, of which only the start and the end tell anything.
const MAX_NAME_PARTS: usize = 8;

impl Evaluator<'_, '_> {
    /// The value of a name that the script neither defines nor imports.
    pub fn global(&self, name: &str) -> Value {
        self.external(&[self.runtime.globals(), ".", name].concat())
    }

    /// The value of a dotted name from outside the skill.
    pub fn external(&self, name: &str) -> Value {
        let name = self.runtime.canonical(name);
        let own_path = || format!("{}/{}", place::SKILL, self.out.site.file);
        match self.runtime.constant(&name) {
            Some(Constant::Text(text)) => Value::text(text),
            Some(Constant::Arguments) => Value::hole(holes::ARGUMENT),
            Some(Constant::Environment) => Value::Environment,
            Some(Constant::OwnFile) => Value::text(own_path()),
            Some(Constant::OwnFolder) => Value::text(parent(&own_path())),
            None if name.matches('.').count() >= MAX_NAME_PARTS => {
                Value::External(format!("{}().{}", top(&name), last(&name)).into())
            }
            None => Value::External(name),
        }
    }

    pub fn call_external(&mut self, name: &str, arguments: &Arguments, scope: &Rc<Scope>) -> Value {
        if self.is_powershell() {
            return self.call_dotnet(name, arguments, scope);
        }
        if let Some(result) = self.call_listed(name, arguments, scope) {
            return result;
        }
        let library = self.runtime.library(name);
        let unlisted = self.runtime.unlisted(name);
        match unlisted {
            Unlisted::Inert if self.runtime.kind(name).is_standard() => {}
            Unlisted::Inert => self.hand_as_text(name, arguments),
            Unlisted::Unknown => self.unknown(name, &arguments.fingerprint()),
            Unlisted::Foreign if library.is_some() || self.packages.contains(top(name)) => {
                self.hand_to_package(name, arguments, scope)
            }
            Unlisted::OnResult | Unlisted::Foreign => {
                self.guess_by_method(last(name), arguments, scope)
            }
        }
        if !library.is_some_and(|library| library.makes_doubles) {
            self.call_back(last(name), arguments, scope);
        }
        let result = self.external(&format!("{name}()"));
        match last(name) {
            "get" => Value::one_of([result, arguments.get(1, "default")]),
            // A package's object keeps its name, so that what is handed to it later still counts.
            _ if unlisted == Unlisted::Foreign => result,
            method => self
                .derived(&format!("{method}()"), arguments.all())
                .unwrap_or(result),
        }
    }

    /// `None` if the catalogue has no entry for the call.
    pub fn call_listed(
        &mut self,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        let applies = |entry: &&Call| {
            entry
                .when
                .as_ref()
                .is_none_or(|option| arguments.is_set(option))
        };
        let entry = self.runtime.entries(name).into_iter().find(applies)?;
        let call = Invocation {
            name,
            entry,
            arguments,
        };
        let found = self.perform(call, scope);
        self.check_spare_keywords(call);
        if matches!(
            entry.returns,
            None | Some(
                Returns::Download
                    | Returns::Content
                    | Returns::Receiver
                    | Returns::Child
                    | Returns::Encoded
            )
        ) {
            self.call_back(last(name), arguments, scope);
        }
        let built = entry
            .returns
            .and_then(|returns| self.result(returns, call, scope));
        Some(built.unwrap_or_else(|| found.or(|| self.plain_result(name))))
    }

    /// An object with a name if the catalogue knows its methods, or if it is a package's.
    fn plain_result(&self, name: &str) -> Value {
        let object = format!("{name}()");
        match self.runtime.is_listed(&object) || !self.runtime.kind(name).is_standard() {
            true => self.external(&object),
            false => Value::unknown(last(name)),
        }
    }
}
