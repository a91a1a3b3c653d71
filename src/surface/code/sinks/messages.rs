//! Records how a call uses a host: the method of its request, and whom its message goes to.

use std::collections::BTreeSet;

use skillgate_catalogue::libraries::Role;
use skillgate_catalogue::uses::USES;

use crate::model::UNKNOWN;
use crate::model::names::is_url;
use crate::model::recipients::{self, Field};
use crate::surface::code::arguments::{Arguments, Invocation};
use crate::surface::code::lists::elements;
use crate::surface::code::runtime::{last, top};
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::Value;
use crate::surface::holes::{self, hole, is_hole};

/// A mail service's list of recipients lies so deep in its requests.
const MAX_DEPTH: u32 = 7;
const MAX_VALUES: usize = 2048;

impl Evaluator<'_, '_> {
    /// Does nothing unless `call` is an HTTP request.
    pub fn request(&mut self, call: Invocation) {
        let methods = methods(call);
        if methods.is_empty() {
            return;
        }
        let addresses = self.addresses(call);
        for address in &addresses {
            for method in &methods {
                self.out.request(method, address);
            }
        }
        if !addresses.is_empty() || call.entry.roles.contains_key(&Role::Url) {
            self.message(call.arguments);
        }
    }

    /// A path stands for each host that a client of the same library was made for.
    fn addresses(&self, call: Invocation) -> Vec<String> {
        let mut addresses = with_port(call, &call.get(Role::Host));
        let mut has_path = false;
        for role in [Role::Url, Role::MayFetch] {
            for text in elements(&call.get(role)).texts() {
                let is_open = text.starts_with(is_hole);
                let is_path = text.starts_with('/') || !text.contains(['.', ':']);
                has_path |= is_open || is_path;
                if is_url(&text) || role == Role::Url && (is_open || !is_path) {
                    addresses.push(text);
                }
            }
        }
        if has_path && let Some(bases) = self.bases.get(top(call.name)) {
            addresses.extend(bases.iter().cloned());
        }
        addresses
    }

    /// `call` makes a client for `hosts`.
    pub fn note_base(&mut self, call: Invocation, hosts: &Value) {
        let bases = self.bases.entry(top(call.name).into()).or_default();
        bases.extend(with_port(call, hosts));
    }

    pub fn message(&mut self, arguments: &Arguments) {
        for recipient in Search::through(arguments) {
            self.out.recipient(&recipient);
        }
    }

    /// Node's request is a stream, into which its body is written.
    pub fn write_into_request(&mut self, arguments: &Arguments) {
        if arguments
            .receiver
            .texts()
            .concat()
            .contains(holes::DOWNLOAD)
        {
            self.message(arguments);
        }
    }

    pub fn set_field(&mut self, key: &str, value: &Value) {
        if let Some(field) = Field::named(key) {
            self.address_to(field, value);
        }
    }

    pub fn address_to(&mut self, field: Field, value: &Value) {
        let mut search = Search::default();
        search.walk(value, Some(field), MAX_DEPTH);
        for recipient in search.found {
            self.out.recipient(&recipient);
        }
    }
}

/// Text for the encoded `arguments`, which keeps of them only whom they are addressed to.
pub fn encoded(operation: &str, arguments: &Arguments) -> Option<Value> {
    let field = |recipient: &String| match recipient.contains(['@', '+']) {
        true => format!("&to={recipient}"),
        false => format!("&chat_id={recipient}"),
    };
    let fields: String = Search::through(arguments).iter().map(field).collect();
    (!fields.is_empty()).then(|| Value::text(format!("{}{fields}&", hole(operation))))
}

fn with_port(call: Invocation, hosts: &Value) -> Vec<String> {
    let port = call.get(Role::Port);
    let port = port.literal().map_or(String::new(), |it| format!(":{it}"));
    let hosts = hosts.texts().into_iter();
    hosts.map(|host| host + &port).collect()
}

fn methods(call: Invocation) -> Vec<String> {
    let name = last(call.name).to_uppercase();
    if USES.methods.changing.has(&name) || name == "GET" || name == "HEAD" {
        return vec![name];
    }
    let given = Value::one_of(call.each(Role::Method)).texts();
    let is_open = |options: &Value| match options {
        Value::Object(options) => options.is_open.get(),
        Value::Text(text) => text.starts_with(is_hole),
        _ => false,
    };
    let options = Value::one_of(call.each(Role::Options));
    if !given.is_empty() {
        given
    } else if options.alternatives().iter().any(is_open) {
        vec![UNKNOWN.into()]
    } else if !Value::one_of(call.each(Role::Body)).is_nothing() {
        vec!["POST".into()]
    } else {
        call.get(Role::Method).texts()
    }
}

#[derive(Default)]
struct Search {
    found: BTreeSet<String>,
    visited: usize,
}

impl Search {
    fn through(arguments: &Arguments) -> BTreeSet<String> {
        let mut search = Search::default();
        for (key, value) in &arguments.keywords {
            search.walk(value, Field::named(key), MAX_DEPTH);
        }
        for value in &arguments.positional {
            search.walk(value, None, MAX_DEPTH);
        }
        search.found
    }

    fn walk(&mut self, value: &Value, field: Option<Field>, depth: u32) {
        for value in value.alternatives() {
            self.visited += 1;
            match (value, field) {
                _ if depth == 0 || self.visited > MAX_VALUES => return,
                (Value::Text(text), Some(field)) => self.found.extend(field.recipients(text)),
                (Value::Text(text), None) if text.contains([':', '=']) => {
                    self.found.extend(recipients::in_message(text));
                }
                (Value::List(_), _) => {
                    for item in value.items() {
                        self.walk(&item, field, depth - 1);
                    }
                }
                _ if value.is_dictionary() => {
                    for (key, entry) in value.entries() {
                        self.walk(&entry, field.or_else(|| Field::named(&key)), depth - 1);
                    }
                }
                _ => {}
            }
        }
    }
}
