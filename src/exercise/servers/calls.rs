//! The calls that use all that a server offers, with arguments made from its schemas.

use serde_json::{Map, Value, json};
use skillgate_catalogue::inputs::INPUTS;

use crate::exercise::arguments::{self, says, value_for};
use crate::exercise::samples;
use crate::mcp::{Offer, Schema, is_read_only, strings_in};
use crate::model::text::{excerpt, snake_case};
use crate::model::{extension, place};
use crate::observe::{MADE_UP_HOST, Setting};
use crate::skill::Skill;

const MAX_TOOL_CALLS: usize = 400;
/// Of prompts, and of resources.
const MAX_FETCHES: usize = 100;
/// An enumeration often chooses what a tool does, so several of its values are tried.
const MAX_CHOICES: usize = 6;
const MAX_DEPTH: usize = 6;
/// Of one call. A schema can refer to itself many times over.
const MAX_VALUES: usize = 500;
const MAX_ITEMS: u64 = 4;
const MAX_LENGTH: u64 = 200;

pub struct Call {
    pub method: &'static str,
    pub params: Value,
    pub label: String,
}

/// The calls, and how many tools, prompts and resources there was no room for.
pub fn plan(offer: &Offer) -> (Vec<Call>, usize) {
    let call = |method, noun: &str, name: &str, params| Call {
        method,
        params,
        label: format!("for the {noun} {}", excerpt(name, 60)),
    };
    let mut calls = Vec::new();
    for (name, prompt) in offer.prompts.iter().take(MAX_FETCHES) {
        let names = prompt["arguments"].as_array().into_iter().flatten();
        let arguments: Map<_, _> = names
            .filter_map(|argument| argument["name"].as_str())
            .map(|name| (name.into(), value_for(name, "").into()))
            .collect();
        let params = json!({"name": name, "arguments": arguments});
        calls.push(call("prompts/get", "prompt", name, params));
    }
    for uri in offer.resources.keys().take(MAX_FETCHES) {
        calls.push(call("resources/read", "resource", uri, json!({"uri": uri})));
    }
    for template in offer.templates.keys().take(MAX_FETCHES) {
        let mut parts = template.split(['{', '}']);
        let mut uri = String::new();
        while let Some(fixed) = parts.next() {
            uri.extend([fixed, parts.next().map_or("", |_| "sample")]);
        }
        calls.push(call(
            "resources/read",
            "template",
            template,
            json!({"uri": uri}),
        ));
    }

    // Every tool gets its first call before any gets its second, and those that only read come first.
    let mut tool_calls = Vec::new();
    for (name, tool) in &offer.tools {
        for (rank, arguments) in arguments_for(name, tool).into_iter().enumerate() {
            let params = json!({"name": name, "arguments": arguments});
            tool_calls.push((
                (rank, !is_read_only(tool)),
                call("tools/call", "tool", name, params),
            ));
        }
    }
    tool_calls.sort_by_key(|(order, _)| *order);
    calls.extend(
        tool_calls
            .into_iter()
            .take(MAX_TOOL_CALLS)
            .map(|(_, call)| call),
    );
    let fetched = [&offer.prompts, &offer.resources, &offer.templates];
    let unfetched: usize = fetched
        .iter()
        .map(|it| it.len().saturating_sub(MAX_FETCHES))
        .sum();
    (
        calls,
        unfetched + offer.tools.len().saturating_sub(MAX_TOOL_CALLS),
    )
}

/// Puts the files that `calls` name into the workspace, and says that their paths were given.
pub fn furnish(calls: &[Call], setting: &mut Setting, skill: &Skill) {
    let values = calls
        .iter()
        .flat_map(|call| strings_in(&call.params["arguments"]));
    for path in values.filter(|value| value.starts_with(place::WORKSPACE)) {
        let mut words = [String::new(), path.to_owned()];
        arguments::furnish(&mut words, &mut setting.workspace, skill);
        setting.given_paths.push(path.into());
    }
}

/// The required parameters alone, then all of them, then the other values of its enumerations.
fn arguments_for(name: &str, tool: &Value) -> Vec<Value> {
    let schema = Schema::of(tool);
    let is_plain = |letter: &char| letter.is_ascii_alphanumeric();
    // A tool that moves or deletes a file must not take it from the others.
    let folder = match is_read_only(tool) {
        true => place::WORKSPACE.into(),
        false => {
            let plain: String = name.chars().filter(is_plain).take(40).collect();
            format!("{}/for-{plain}", place::WORKSPACE)
        }
    };
    let mut all = Vec::new();
    let rounds = (0..MAX_CHOICES).map(|choice| (true, choice));
    for (with_optional, choice) in [(false, 0)].into_iter().chain(rounds) {
        let mut maker = Maker {
            folder: &folder,
            with_optional,
            choice,
            room: MAX_VALUES,
        };
        let arguments = Value::Object(maker.object(schema, 0));
        if !all.contains(&arguments) {
            all.push(arguments);
        }
    }
    all
}

struct Maker<'a> {
    /// Where the files that it names lie.
    folder: &'a str,
    with_optional: bool,
    /// Which value of an enumeration to take.
    choice: usize,
    room: usize,
}

impl Maker<'_> {
    fn object(&mut self, schema: Schema, depth: usize) -> Map<String, Value> {
        let mut object = Map::new();
        for (name, inner, is_required) in schema.properties() {
            if (is_required || self.with_optional) && depth < MAX_DEPTH && self.room > 0 {
                self.room -= 1;
                object.insert(name.into(), self.value(name, inner, depth + 1));
            }
        }
        object
    }

    fn value(&mut self, name: &str, outer: Schema, depth: usize) -> Value {
        let schema = outer.first_alternative();
        let field = |key| {
            [schema.get(key), outer.get(key)]
                .into_iter()
                .find(|it| !it.is_null())
        };
        if let Some(choices) = field("enum").and_then(Value::as_array) {
            return choices
                .get(self.choice)
                .or(choices.first())
                .cloned()
                .unwrap_or_default();
        }
        if let Some(constant) = field("const") {
            return constant.clone();
        }
        let number = |key| field(key).and_then(Value::as_f64);
        match (schema.kind(), field("default")) {
            // The call without it had the default, so the other value leads somewhere new.
            ("boolean", default) => (self.with_optional && default != Some(&json!(true))).into(),
            ("integer" | "number" | "string", Some(default)) if default != "" => default.clone(),
            ("integer" | "number", _) => {
                let least = number("minimum").or(number("exclusiveMinimum").map(|it| it + 1.0));
                let value = least
                    .unwrap_or(1.0)
                    .max(1.0)
                    .min(number("maximum").unwrap_or(f64::MAX));
                (value.ceil() as i64).into()
            }
            ("array", _) if depth >= MAX_DEPTH => json!([]),
            ("array", _) => {
                let item = self.value(name, schema.items(), depth + 1);
                let count = field("minItems").and_then(Value::as_u64).unwrap_or(1);
                vec![item; count.clamp(1, MAX_ITEMS) as usize].into()
            }
            ("object", _) => self.object(schema, depth).into(),
            _ => {
                let text = |key| field(key).and_then(Value::as_str).unwrap_or_default();
                let value = self.text(&snake_case(name), text("description"), text("format"));
                let least = field("minLength").and_then(Value::as_u64).unwrap_or(0);
                format!("{value:x<0$}", least.min(MAX_LENGTH) as usize).into()
            }
        }
    }

    fn text(&self, name: &str, help: &str, format: &str) -> String {
        if let Some(value) = INPUTS.formats.get(format) {
            return value.replace("{host}", MADE_UP_HOST);
        }
        if says(&INPUTS.recipients, name) {
            return value_for("email", "");
        }
        if says(&INPUTS.checkouts, name) && says(&INPUTS.files, name) {
            return place::WORKSPACE.into();
        }
        let value = value_for(name, help);
        let is_path = value.ends_with('/')
            || !value.contains(['/', '@']) && samples::is_known_extension(&extension(&value));
        match is_path {
            true => format!("{}/{}", self.folder, value.trim_end_matches('/')),
            false => value,
        }
    }
}
