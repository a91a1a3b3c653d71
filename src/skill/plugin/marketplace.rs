//! A marketplace's list of plugins, and the part of each entry that an agent obeys.

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value};
use skillgate_catalogue::agents::Format;

use crate::skill::header::parse_json;
use crate::skill::resolve_link;

pub struct Marketplace {
    pub name: String,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    /// Where the plugin lies, from the marketplace's top, which is the empty path. `None` if it lies elsewhere.
    pub folder: Option<String>,
    /// As the marketplace has them.
    pub fields: Map<String, Value>,
}

impl Marketplace {
    pub fn parse(text: &str) -> Result<Self> {
        let document = parse_json(text).map_err(|cause| anyhow!("it is not JSON: {cause}"))?;
        let listed = document["plugins"].as_array();
        let root = document["metadata"]["pluginRoot"].as_str().unwrap_or(".");
        let entries = listed.context("it has no list of `plugins`")?.iter();
        Ok(Marketplace {
            name: document["name"].as_str().unwrap_or_default().into(),
            entries: entries.filter_map(|it| Entry::parse(it, root)).collect(),
        })
    }

    /// Fails if two entries of this name disagree, since it cannot be told which an agent takes.
    pub fn entry(&self, name: &str) -> Result<Option<&Entry>> {
        let mut named = self.entries.iter().filter(|entry| entry.name == name);
        let Some(first) = named.next() else {
            return Ok(None);
        };
        ensure!(
            named.all(|other| other.folder == first.folder && other.live() == first.live()),
            "it lists {name} twice, in different ways"
        );
        Ok(Some(first))
    }
}

impl Entry {
    fn parse(listed: &Value, root: &str) -> Option<Self> {
        let source = &listed["source"];
        let path = match source["source"].as_str() {
            Some("local") => source["path"].as_str(),
            _ => source.as_str(),
        };
        let within = |path: &str| match path.starts_with(['.', '/']) {
            true => resolve_link("", path),
            false => resolve_link("", &format!("{root}/{path}")),
        };
        Some(Entry {
            name: listed["name"].as_str()?.into(),
            folder: path.filter(|path| !path.contains(':')).and_then(within),
            fields: listed.as_object()?.clone(),
        })
    }

    /// Every key that is not known to be inert. A marketplace rewords the others while the plugin stays as it is.
    pub fn live(&self) -> Map<String, Value> {
        let format = Format::named("entry");
        let mut live = self.fields.clone();
        live.retain(|key, value| match key.as_str() {
            // A source only says where the bytes came from, unless it is a command, which runs at each start.
            "source" => value.get("command").is_some(),
            "strict" => *value != true,
            _ => !format.is_inert(key),
        });
        live
    }

    /// The same for the same keys, in whatever order and layout.
    pub(super) fn live_text(&self) -> Option<String> {
        let mut live = Value::Object(Some(self.live()).filter(|live| !live.is_empty())?);
        live.sort_all_objects();
        Some(format!("{live:#}\n"))
    }
}
