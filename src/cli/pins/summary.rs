//! The version, the reach and the source that `list` and `status` show of a pin.

use serde_json::Value;
use skillgate_catalogue::layout::LAYOUT;

use super::content::accepted_surface;
use crate::lock::{Pin, cache};
use crate::model::text::excerpt;
use crate::skill::{Origin, Skill};

#[derive(Clone)]
pub struct Summary {
    /// What the pinned content calls itself, or else its commit or its digest.
    pub version: String,
    pub reach: Vec<String>,
}

impl Summary {
    /// `content` is the pinned one.
    pub fn of(pin: &Pin, content: &Skill) -> Self {
        Summary {
            version: stated_version(content).unwrap_or_else(|| short_id(pin)),
            reach: accepted_surface(pin, content),
        }
    }

    /// For a pin whose folder does not hold its content.
    pub fn from_kept_copy(name: &str, pin: &Pin) -> Self {
        match cache::load(name, &pin.sha256) {
            Some(content) => Summary::of(pin, &content),
            None => Summary {
                version: short_id(pin),
                reach: pin.recorded_surface().unwrap_or_default(),
            },
        }
    }
}

fn short_id(pin: &Pin) -> String {
    format!(
        "{:.12}",
        pin.upstream_version()
            .commit
            .as_ref()
            .unwrap_or(&pin.sha256)
    )
}

/// From a plugin's manifest or a skill's header.
fn stated_version(skill: &Skill) -> Option<String> {
    let mut manifests = LAYOUT.plugins.manifests.iter();
    let manifest = manifests.find_map(|file| skill.json(file));
    let fields = manifest.unwrap_or_else(|| skill.header().fields.into());
    let text = |value: &Value| match value {
        Value::String(text) => Some(excerpt(text, 30)),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    text(&fields["version"]).or_else(|| text(&fields["metadata"]["version"]))
}

/// As it is typed after `add`, without credentials.
pub fn describe_source(source: &Origin) -> String {
    let source = source.without_credentials();
    let mut text = source.location;
    if source.reference.is_some() || source.path.is_some() {
        text += &format!("#{}", source.reference.unwrap_or_default());
    }
    text.extend(source.path.map(|path| format!(":{path}")));
    text.extend(source.plugin.map(|it| format!(" --plugin {}", it.name)));
    text
}
