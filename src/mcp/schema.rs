//! Reads what a tool says of itself: its parameters, and whether it only reads.

use std::collections::BTreeSet;

use serde_json::Value;

const MAX_DEPTH: usize = 8;
/// Of one tool. A schema can refer to itself many times over.
const MAX_VISITS: usize = 5_000;
const COMBINATIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

/// A part of a JSON Schema, with its references followed.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    root: &'a Value,
    node: &'a Value,
}

impl<'a> Schema<'a> {
    /// That of a tool's input.
    pub fn of(tool: &'a Value) -> Self {
        let root = &tool["inputSchema"];
        Schema { root, node: root }.at(root)
    }

    fn at(self, mut node: &'a Value) -> Self {
        for _ in 0..MAX_DEPTH {
            let pointer = node["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
            node = pointer.and_then(|it| self.root.pointer(it)).unwrap_or(node);
        }
        Schema { node, ..self }
    }

    pub fn get(self, key: &str) -> &'a Value {
        &self.node[key]
    }

    pub fn items(self) -> Self {
        self.at(&self.node["items"])
    }

    /// Its type, or the first of them that is not `null`.
    pub fn kind(self) -> &'a str {
        let mut kinds = strings_in(self.get("type")).into_iter();
        match kinds.find(|kind| *kind != "null") {
            None if self.get("properties").is_object() => "object",
            kind => kind.unwrap_or("string"),
        }
    }

    fn alternatives(self) -> impl Iterator<Item = Self> {
        let lists = COMBINATIONS
            .into_iter()
            .filter_map(move |key| self.get(key).as_array());
        lists.flatten().map(move |node| self.at(node))
    }

    pub fn first_alternative(self) -> Self {
        let found = self.alternatives().find(|it| it.get("type") != "null");
        found.filter(|_| self.get("type").is_null()).unwrap_or(self)
    }

    /// Each with its name, and whether it is required. Those of its alternatives are among them.
    pub fn properties(self) -> Vec<(&'a str, Self, bool)> {
        let mut found = Vec::new();
        for part in std::iter::once(self).chain(self.alternatives()) {
            let required = strings_in(part.get("required"));
            for (name, node) in part.get("properties").as_object().into_iter().flatten() {
                found.push((
                    name.as_str(),
                    self.at(node),
                    required.contains(&name.as_str()),
                ));
            }
        }
        found
    }

    /// The name of each parameter. One inside another is `outer.inner`.
    pub fn parameters(self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        let mut pending = std::collections::VecDeque::from([(String::new(), self, 0)]);
        for _ in 0..MAX_VISITS {
            let Some((prefix, schema, depth)) = pending.pop_front() else {
                break;
            };
            let mut inner = Vec::new();
            for (name, schema, _) in schema.properties() {
                names.insert(format!("{prefix}{name}"));
                inner.push((format!("{prefix}{name}."), schema));
            }
            let lists = std::iter::once(schema).chain(schema.alternatives());
            let lists = lists.filter(|it| it.get("items").is_object());
            inner.extend(lists.map(|list| (prefix.clone(), list.items())));
            if depth < MAX_DEPTH && pending.len() < MAX_VISITS {
                pending.extend(
                    inner
                        .into_iter()
                        .map(|(prefix, it)| (prefix, it, depth + 1)),
                );
            }
        }
        names
    }
}

/// It is the server's own word.
pub fn is_read_only(tool: &Value) -> bool {
    tool["annotations"]["readOnlyHint"] == true
}

/// All text in `value`. A key counts if it is more than a name.
pub fn strings_in(value: &Value) -> Vec<&str> {
    let is_text = |key: &&str| key.contains(|it: char| it == ' ' || !it.is_ascii());
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(members) => {
            let keys = members.keys().map(String::as_str).filter(is_text);
            keys.chain(members.values().flat_map(strings_in)).collect()
        }
        _ => Vec::new(),
    }
}
