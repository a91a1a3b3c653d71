//! Writes what a marketplace's entry adds to a plugin into the plugin's own manifest.
//!
//! The folder then is the whole plugin, which Claude Code loads from among the skills with no marketplace.
//! `sync` makes the manifest again and checks the digest, so the same input must always give the same bytes.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};
use skillgate_catalogue::layout::LAYOUT;
use skillgate_runner::Node;

use crate::model::folder_of;
use crate::model::matching::is_within;
use crate::skill::header::parse_json;
use crate::skill::plugin::Entry;
use crate::skill::{Skill, resolve_link};

type Keys = Map<String, Value>;

/// `plugin` with a manifest that bears `name` and has all that `entry` adds. One that does already stays as it is.
pub fn complete(plugin: Skill, name: &str, entry: Option<&Entry>) -> Result<Skill> {
    let file = &LAYOUT.plugins.placed.manifest;
    let own = read(&plugin, file)?;
    let mut keys = own.clone().unwrap_or_default();
    // Several entries can share one folder, and the agent loads one plugin of a name.
    keys.insert("name".into(), name.into());
    for (key, added) in entry.map(Entry::live).unwrap_or_default() {
        if LAYOUT.plugins.placed.entry_only.has(&key) {
            continue;
        }
        let joined = match keys.get(&key) {
            Some(earlier) if *earlier != added => join(&key, earlier, &added)?,
            _ => added,
        };
        keys.insert(key, joined);
    }
    if own.as_ref() == Some(&keys) {
        return Ok(plugin);
    }
    let mut manifest = Value::Object(keys);
    manifest.sort_all_objects();
    Ok(plugin.with_files(|files| {
        files.insert(file.clone(), Node::file(format!("{manifest:#}\n")));
    }))
}

fn read(plugin: &Skill, file: &str) -> Result<Option<Keys>> {
    const REMEDY: &str = "repair it in a copy, and add that";
    let mut paths = plugin.files.keys();
    let Some(text) = plugin.text(file) else {
        return match paths.find(|path| *path == folder_of(file) || is_within(path, file)) {
            Some(path) => bail!("{path} stands where its manifest belongs; {REMEDY}"),
            None => Ok(None),
        };
    };
    let parsed = parse_json(&*text);
    let parsed = parsed.map_err(|cause| anyhow!("{file} is not JSON: {cause}; {REMEDY}"))?;
    let keys = parsed.as_object().cloned().map(Some);
    keys.with_context(|| format!("{file} is no JSON object; {REMEDY}"))
}

fn join(key: &str, own: &Value, added: &Value) -> Result<Value> {
    let known = &LAYOUT.plugins.placed;
    Ok(match (own, added) {
        _ if known.mixed_lists.has(key) => both(own, added),
        (Value::Object(own), Value::Object(added)) => {
            Value::Object(own.clone().into_iter().chain(added.clone()).collect())
        }
        _ if !known.lists.has(key) => added.clone(),
        (Value::Object(_), _) | (_, Value::Object(_)) => bail!(
            "its manifest and its entry give `{key}` in shapes that cannot be joined; name the plugin's own folder"
        ),
        _ => both(own, added),
    })
}

fn both(own: &Value, added: &Value) -> Value {
    let own = items(own);
    let new = items(added).iter().filter(|item| !own.contains(item));
    own.iter().chain(new).cloned().collect()
}

/// One thing may stand in place of a list.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        only => std::slice::from_ref(only),
    }
}

/// The folders of skills that an entry lists, from the plugin's top.
pub fn listed_skills(entry: &Entry) -> Vec<String> {
    let listed = entry.fields.get("skills").map(items).unwrap_or_default();
    let paths = listed.iter().filter_map(Value::as_str);
    paths.filter_map(|path| resolve_link("", path)).collect()
}
