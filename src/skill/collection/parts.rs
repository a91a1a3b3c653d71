//! Which files of a folder with no plugin manifest an agent takes: the usual parts, and all that those lead to.

use std::collections::BTreeSet;

use serde_json::Value;
use skillgate_catalogue::layout::LAYOUT;

use crate::model::matching::is_within;
use crate::skill::Skill;

pub struct Parts(BTreeSet<String>);

impl Parts {
    pub fn usual() -> Self {
        Parts(LAYOUT.plugins.parts.iter().map(Into::into).collect())
    }

    /// Also true of a folder on the way to a part.
    pub fn take(&self, path: &str) -> bool {
        self.0
            .iter()
            .any(|part| is_within(path, part) || is_within(part, path))
    }

    /// Adds what the files that were taken so far lead to. Returns whether any of that is new.
    pub fn grow(&mut self, taken: &Skill) -> bool {
        let mut named = Vec::new();
        for file in taken.files.keys() {
            let Some(text) = taken.text(file) else {
                continue;
            };
            add_rooted_paths(&text, &mut named);
            if *file == LAYOUT.plugins.marketplace {
                add_relative_paths(&taken.json(file).unwrap_or_default(), &mut named);
            }
        }
        named.retain(|path| !path.is_empty() && !self.0.iter().any(|part| is_within(path, part)));
        let has_grown = !named.is_empty();
        self.0.extend(named);
        has_grown
    }
}

/// For `${CLAUDE_PLUGIN_ROOT}/scripts/a.py`, all of `scripts`, since a script uses its neighbours.
fn add_rooted_paths(text: &str, found: &mut Vec<String>) {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "-_.@+".contains(letter);
    for after in text.split(&LAYOUT.plugins.root_variable).skip(1) {
        if let Some(path) = after.trim_start_matches(['}', '\\', '"']).strip_prefix('/') {
            let top = path
                .trim_start_matches("./")
                .split(|letter| !is_in_name(letter))
                .next();
            found.extend(top.map(Into::into));
        }
    }
}

fn add_relative_paths(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.extend(
            text.strip_prefix("./")
                .map(|path| path.trim_end_matches('/').into()),
        ),
        Value::Array(items) => items
            .iter()
            .for_each(|item| add_relative_paths(item, found)),
        Value::Object(fields) => fields
            .values()
            .for_each(|item| add_relative_paths(item, found)),
        _ => {}
    }
}
