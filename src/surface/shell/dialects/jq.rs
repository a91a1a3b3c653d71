//! Finds the variables that a jq filter reads, and works out what a plain one picks.

use serde_json::Value;

use super::reach::Reach;

fn is_part_of_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The name that `text` begins with, and what follows it.
fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|letter| !is_part_of_name(letter));
    text.split_at(end.unwrap_or(text.len()))
}

pub fn read(filter: &str) -> Vec<Reach> {
    let mut found = Vec::new();
    for (at, word) in filter
        .match_indices("env")
        .chain(filter.match_indices("$ENV"))
    {
        let (before, after) = (&filter[..at], &filter[at + word.len()..]);
        let opening = before.trim_end().chars().next_back();
        let starts_term = opening.is_none_or(|mark| "([{|,:+=/".contains(mark));
        if word == "env" && !starts_term && !before.ends_with(' ') {
            continue;
        }
        // `env.NAME`, `env["NAME"]`, or yq's `env(NAME)`.
        let mut accessors = [".", "[\"", "("].into_iter();
        match accessors.find_map(|accessor| after.strip_prefix(accessor)) {
            Some(rest) => found.push(Reach::Variable(split_name(rest).0.into())),
            None if starts_term && ends_term(after) => found.push(Reach::Environment),
            None => {}
        }
    }
    found
}

fn ends_term(after: &str) -> bool {
    let next = after.trim_start().chars().next();
    next.is_none_or(|mark| "|)[]".contains(mark))
}

/// What a filter of paths, pipes and defaults prints. `None` for any other.
pub fn select(filter: &str, json: &str) -> Option<Vec<String>> {
    let mut values = vec![serde_json::from_str::<Value>(json).ok()?];
    for stage in filter.split('|') {
        let mut picked = Vec::new();
        for value in &values {
            picked.extend(first_given(stage, value)?);
        }
        values = picked;
    }
    let printed = |value: Value| match value {
        Value::String(text) => text,
        other => other.to_string(),
    };
    Some(values.into_iter().map(printed).collect())
}

/// `a // b`, where the last may be a literal.
fn first_given(stage: &str, value: &Value) -> Option<Vec<Value>> {
    let stage = stage.trim();
    if stage == "empty" {
        return Some(Vec::new());
    }
    if let Ok(literal) = serde_json::from_str(stage) {
        return Some(vec![literal]);
    }
    let (path, default) = stage.split_once("//").unwrap_or((stage, "empty"));
    let mut found = walk(path.trim().strip_prefix('.')?, value)?;
    found.retain(|value| !value.is_null());
    match found.is_empty() {
        true => first_given(default, value),
        false => Some(found.into_iter().cloned().collect()),
    }
}

fn walk<'v>(mut path: &str, start: &'v Value) -> Option<Vec<&'v Value>> {
    let mut values = vec![start];
    loop {
        path = path.trim_start_matches(['.', '?']);
        if path.is_empty() {
            return Some(values);
        }
        let (step, rest) = match path.strip_prefix('[') {
            Some(inside) => inside.split_once(']')?,
            None => Some(split_name(path)).filter(|(name, _)| !name.is_empty())?,
        };
        let key = step.trim_matches('"');
        if key == step && !step.chars().all(is_part_of_name) {
            return None;
        }
        let members = values.into_iter().flat_map(|value| members(value, key));
        (values, path) = (members.collect(), rest);
    }
}

/// An empty key stands for all of them.
fn members<'v>(value: &'v Value, key: &str) -> Vec<&'v Value> {
    match (value, key.parse::<usize>()) {
        (Value::Array(items), _) if key.is_empty() => items.iter().collect(),
        (Value::Object(members), _) if key.is_empty() => members.values().collect(),
        (Value::Array(items), Ok(index)) => items.get(index).into_iter().collect(),
        _ => value.get(key).into_iter().collect(),
    }
}
