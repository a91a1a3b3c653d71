//! Recognises what an agent adds to its own copy of a plugin. A publisher can ship files of the same names, so each
//! counts only at its place and in a shape that leaves no room for code.

use serde_json::Value;
use skillgate_catalogue::layout::{Cache, LAYOUT, Marker, Shape};
use skillgate_runner::Node;

use crate::model::matching::is_within;
use crate::model::{file_name, folder_of};
use crate::skill::Skill;

const MAX_MARKER_BYTES: usize = 256;

pub fn is_marker(cache: &Cache, path: &str, node: &Node) -> bool {
    let Node::File {
        content,
        executable: false,
    } = node
    else {
        return false;
    };
    let mut markers = cache.markers.iter();
    markers.any(|marker| is_at(marker, path) && has_shape(content, marker.shape))
}

fn is_at(marker: &Marker, path: &str) -> bool {
    match marker.shape {
        Shape::Process => folder_of(path) == marker.path && file_name(path).parse::<u32>().is_ok(),
        Shape::Number | Shape::Hash => path == marker.path,
    }
}

fn has_shape(content: &[u8], shape: Shape) -> bool {
    let text = content.trim_ascii();
    content.len() <= MAX_MARKER_BYTES
        && match shape {
            Shape::Number => text.iter().all(u8::is_ascii_digit),
            Shape::Hash => text.iter().all(u8::is_ascii_hexdigit),
            Shape::Process => text.is_empty() || is_process_record(text),
        }
}

fn is_process_record(text: &[u8]) -> bool {
    let Ok(Value::Object(record)) = serde_json::from_slice(text) else {
        return false;
    };
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"{}\":, \n._+-".contains(byte);
    record.get("pid").is_some_and(Value::is_u64) && text.iter().all(is_plain)
}

/// The packages that an agent installs for a plugin, which are those that the plugin's own lockfile lists.
pub struct Packages {
    lists: Vec<String>,
}

impl Packages {
    /// `None` if the agent installs none for `plugin`.
    pub fn of(plugin: &Skill) -> Option<Self> {
        let known = &LAYOUT.plugins.packages;
        let lists = known.lockfiles.iter().filter_map(|file| plugin.text(file));
        let lists: Vec<_> = lists.map(String::from).collect();
        (plugin.files.contains_key(&known.manifest) && !lists.is_empty())
            .then_some(Packages { lists })
    }

    /// Whether the path lies where packages are installed.
    pub fn may_hold(path: &str) -> bool {
        is_within(path, &LAYOUT.plugins.packages.folder)
    }

    /// Whether the path is that of a listed package's folder, or of the installer's own records.
    pub fn account_for(&self, path: &str) -> bool {
        let known = &LAYOUT.plugins.packages;
        let Some(name) = path.strip_prefix(&format!("{}/", known.folder)) else {
            return false;
        };
        let keys = [format!("\"{path}\":"), format!("\"{name}\":")];
        let is_listed = |list: &String| keys.iter().any(|key| list.contains(key));
        known.records.has(name) || self.lists.iter().any(is_listed)
    }
}
