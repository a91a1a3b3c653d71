//! Does with each argument of a call what its role says.

use std::rc::Rc;

use skillgate_catalogue::libraries::Role;

use crate::model::recipients::Field;
use crate::model::{Kind, Opacity};
use crate::surface::code::arguments::Invocation;
use crate::surface::code::lists::elements;
use crate::surface::code::state::Evaluator;
use crate::surface::code::texts::join_paths;
use crate::surface::code::value::{Scope, Value};

impl Evaluator<'_, '_> {
    /// Returns what the roles found: paths, settings or a module.
    pub fn perform(&mut self, call: Invocation, scope: &Rc<Scope>) -> Value {
        if call.entry.gap {
            self.unknown(
                call.name.trim_start_matches("*."),
                &call.arguments.fingerprint(),
            );
        }
        let has_folder = !call.get(Role::Folder).is_nothing();
        let outer = has_folder.then(|| self.work_in(&call.get(Role::Folder)));
        let only_default = call
            .entry
            .default
            .keys()
            .filter(|role| !call.entry.roles.contains_key(role));
        let mut found = Vec::new();
        for role in call.entry.roles.keys().chain(only_default) {
            found.push(self.perform_role(*role, call, scope));
        }
        self.request(call);
        if let Some(outer) = outer {
            self.out.site.folder = outer;
        }
        Value::one_of(found)
    }

    fn perform_role(&mut self, role: Role, call: Invocation, scope: &Rc<Scope>) -> Value {
        let given = call.get(role);
        let each = elements(&given);
        let beneath =
            |pattern| each.map(|folder| join_paths(&[folder.clone(), Value::text(pattern)]));
        match role {
            Role::Read => self.paths(Kind::FsRead, &each),
            Role::Write => self.paths(Kind::FsWrite, &each),
            Role::ReadTree => self.paths(Kind::FsRead, &beneath("**")),
            Role::WriteTree => self.paths(Kind::FsWrite, &beneath("**")),
            Role::WriteStem => {
                self.paths(Kind::FsWrite, &each.map_text(|stem| format!("{stem}.*")))
            }
            Role::MakeFolder => self.make_folder(&each),
            Role::Scratch => self.scratch_in(&each),
            Role::List => return self.search(&beneath("*")),
            Role::Search => return self.search(&search_pattern(call, &each)),
            Role::Open => self.open(&each, &call.get(Role::Mode)),
            Role::Database => self.open_database(&each),
            Role::Statement => self.execute_sql(&given),
            Role::Dotenv => return self.load_dotenv(&each),
            Role::Enter => self.enter(&each),
            Role::MayRead => self.read_if_secret(&given),
            Role::MayWrite => self.write_if_path(&given),

            Role::Url => self.fetch(call, &each),
            Role::Source => self.fetch_or_read(&each),
            Role::MayFetch => self.fetch_if_url(&given),
            Role::Host => self.connect(&each, &call.get(Role::Port)),
            Role::MayConnect => self.connect_if_host(&each),
            Role::Listen => self.listen(&given, &call.get(Role::Port)),
            Role::Send => self.send(&Value::list(call.each(role))),
            Role::Base => self.note_base(call, &given),
            Role::Message => self.message(call.arguments),
            Role::RequestPart => self.write_into_request(call.arguments),
            Role::Recipient => self.address_to(Field::Addresses, &given),
            Role::Field => self.set_field(&given.texts().concat(), &call.get(Role::Value)),
            Role::Print => self.print(&call.each(role)),

            Role::Command => self.start(call),
            Role::Feed if given.is_nothing() => {}
            Role::Feed => self.feed(&call.arguments.receiver, &given),
            Role::Line => self.shell_lines(&given),
            Role::Program => self.run_programs(&given),
            Role::LookFor => self.look_for(&given),
            Role::Environment => self.hand_to_child(&Value::one_of(call.each(role))),
            Role::Variable => drop(self.read_variable(&each)),
            Role::Export => self.export(&given, &call.get(Role::Value)),
            Role::Requirement => self.require(&each),

            Role::Evaluate => self.evaluate_text(&given),
            Role::Import => return given.map(|name| self.import_by_name(name, scope)),
            Role::Load => {
                return Value::one_of(given.texts().iter().map(|path| self.load(path, scope)));
            }
            Role::Native => {
                let name = call
                    .name
                    .trim_start_matches(&format!("{}.", self.runtime.globals()));
                self.out
                    .opaque(Opacity::Native, &format!("{name}{}", given.fingerprint()))
            }
            Role::Unread => {
                if given
                    .alternatives()
                    .iter()
                    .any(|value| matches!(value, Value::Text(_)))
                {
                    self.unknown(&format!("an option of {}", call.name), &given.fingerprint());
                }
            }
            Role::Unpickle => self.out.opaque(Opacity::Unpickled, &given.fingerprint()),

            Role::Mode
            | Role::Method
            | Role::Body
            | Role::Options
            | Role::Port
            | Role::Arguments
            | Role::Shell
            | Role::Input
            | Role::Folder
            | Role::Value => {}
        }
        Value::Nothing
    }

    fn print(&mut self, values: &[Value]) {
        for value in values {
            self.send(value);
            for message in value.texts() {
                self.out.printed(&message);
            }
        }
    }
}

/// A method of a path searches beneath it, at the depth that its `value` gives.
fn search_pattern(call: Invocation, patterns: &Value) -> Value {
    join_paths(&[
        call.arguments.receiver.clone(),
        call.get(Role::Value),
        patterns.clone(),
    ])
}
