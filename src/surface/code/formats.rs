//! Turns the text of a data file into values.

use std::collections::BTreeMap;

use skillgate_catalogue::libraries::Format;

use super::value::{Object, Value};
use crate::skill::header::{parse_json, parse_yaml};
use crate::surface::syntax::ir::Name;

/// The section of an INI file whose settings every other section has too.
const DEFAULTS: &str = "DEFAULT";

pub fn parse(format: Format, text: &str) -> Option<Value> {
    let data = match format {
        Format::Json => parse_json(text).ok()?,
        Format::Yaml => parse_yaml(text).ok()?,
        Format::Toml => toml::from_str(text).ok()?,
        Format::Ini => return Some(ini(text)),
        Format::Dotenv => return Some(dotenv(text)),
    };
    Some(from_data(&data))
}

fn from_data(data: &serde_json::Value) -> Value {
    match data {
        serde_json::Value::Null => Value::Nothing,
        serde_json::Value::String(text) => Value::text(text),
        serde_json::Value::Array(items) => Value::list(items.iter().map(from_data)),
        serde_json::Value::Object(entries) => Object::with_fields(
            entries
                .iter()
                .map(|(key, entry)| (key.as_str().into(), from_data(entry))),
        ),
        other => Value::text(other.to_string()),
    }
}

fn ini(text: &str) -> Value {
    let mut sections: BTreeMap<&str, Vec<(&str, String)>> = BTreeMap::new();
    let mut section = DEFAULTS;
    for line in text.lines().filter(|line| !is_remark(line)) {
        let settings = sections.entry(section).or_default();
        if let Some((_, value)) = settings
            .last_mut()
            .filter(|_| line.starts_with([' ', '\t']))
        {
            *value = format!("{value}\n{}", line.trim()).trim().into();
        }
        if let Some((name, _)) = line
            .trim()
            .strip_prefix('[')
            .and_then(|open| open.rsplit_once(']'))
        {
            section = name;
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            settings.push((key.trim(), value.trim().into()));
        }
    }
    let defaults = sections.get(DEFAULTS).cloned().unwrap_or_default();
    let mut all = Vec::new();
    for (name, settings) in sections {
        let mut fields = Vec::new();
        // A key may be asked for in any case.
        for (key, value) in defaults.iter().chain(&settings) {
            fields.extend(
                [key.to_lowercase(), key.to_uppercase(), (*key).into()]
                    .map(|key| setting(&key, value)),
            );
        }
        all.push((name.into(), Object::with_fields(fields)));
    }
    Object::with_fields(all)
}

fn dotenv(text: &str) -> Value {
    let mut settings = Vec::new();
    for line in text.lines().filter(|line| !is_remark(line)) {
        if let Some((name, value)) = line.trim().trim_start_matches("export ").split_once('=') {
            let value = value.split(" #").next().unwrap_or(value);
            settings.push(setting(name.trim(), value.trim().trim_matches(['"', '\''])));
        }
    }
    Object::with_fields(settings)
}

fn is_remark(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

/// One that refers to other settings is not worked out.
fn setting(key: &str, value: &str) -> (Name, Value) {
    let refers_on = value.contains("%(") || value.contains("${");
    (
        key.into(),
        if refers_on {
            Value::unknown(value)
        } else {
            Value::text(value)
        },
    )
}
