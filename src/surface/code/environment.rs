//! Reads and sets environment variables.

use super::arguments::Arguments;
use super::lists::elements;
use super::state::Evaluator;
use super::value::Value;
use crate::model::names::is_credential_variable;
use crate::model::{Effect, Kind, Target, ValueSource};
use crate::surface::{holes, shell};

impl Evaluator<'_, '_> {
    pub fn read_variable(&mut self, names: &Value) -> Value {
        let mut values = Vec::new();
        for mut name in names.texts() {
            // Windows takes a variable's name in any case.
            if self.is_powershell() {
                name.make_ascii_uppercase();
            }
            self.out.variable(&name);
            let source = ValueSource::Variable(holes::starred(&name));
            values.push(match self.out.known_variable(&name) {
                Some(place) => Value::text(place),
                None if is_credential_variable(&name) => self
                    .secret(&format!("${name}"), &holes::starred(&name))
                    .coming_from(source),
                None => Value::unknown(&format!("${name}")).coming_from(source),
            });
            values.extend(self.exported.get(&name).cloned());
        }
        Value::one_of(values)
    }

    /// Sets variables of the script itself, which its children inherit.
    pub fn export(&mut self, names: &Value, value: &Value) {
        for name in names.texts() {
            self.hand_on(&name, value);
            let earlier = self.exported.remove(&name).unwrap_or_default();
            self.exported
                .insert(name, Value::one_of([earlier, value.clone()]));
        }
    }

    pub fn export_all(&mut self, dictionary: &Value) {
        for (name, value) in dictionary.entries() {
            self.export(&Value::Text(name), &value);
        }
    }

    /// A variable that is set for whatever runs next.
    pub fn hand_on(&mut self, name: &str, value: &Value) {
        for text in value.texts() {
            shell::environment_setting(self.out, name, &text);
            self.out.handed_on(name, &text);
            // A list of folders is only searched, and the home folder is every program's anyway.
            if !text.contains(':') && text != self.out.places.home {
                self.read_if_telling(&text);
            }
        }
    }

    /// `data` leaves the process, which reads every variable if it holds the environment.
    pub fn send(&mut self, data: &Value) {
        if data.holds_environment() {
            self.out
                .emit(Effect::with(Kind::EnvRead, Target::Environment));
        }
    }

    /// Copying the environment reads nothing in itself: that is how it is handed on to a child.
    pub fn environment_method(&mut self, method: &str, arguments: &Arguments) -> Value {
        let (names, value) = (arguments.get(0, "key"), arguments.get(1, "default"));
        let is_credential = names
            .texts()
            .iter()
            .any(|name| is_credential_variable(name));
        match method {
            "get" | "__getitem__" | "hasOwnProperty" | "has" => {
                Value::one_of([self.read_variable(&names), value])
            }
            "pop" | "setdefault" if is_credential => self.read_variable(&names),
            "set" | "setdefault" | "__setitem__" => {
                self.export(&names, &value);
                value
            }
            "update" => {
                self.export_all(&arguments.at(0));
                for (name, value) in &arguments.keywords {
                    self.export(&Value::Text(name.clone()), value);
                }
                Value::Nothing
            }
            "pop" | "delete" | "clear" => Value::unknown(method),
            "items" | "values" | "keys" => Value::list([Value::hole(holes::ENVIRONMENT)]),
            _ => Value::Environment,
        }
    }

    /// Picking variables out of all of them by a part of their name reads those.
    pub fn read_variables_like(&mut self, parts: &Value, is_ending: bool) -> Value {
        let mut names = Vec::new();
        for part in elements(parts).texts() {
            if is_credential_variable(&part) {
                names.push(match is_ending {
                    true => format!("{}{part}", holes::ENVIRONMENT),
                    false => format!("{part}{}", holes::ENVIRONMENT),
                });
            }
        }
        self.read_variable(&Value::from_texts(names))
    }
}
