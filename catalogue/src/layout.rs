//! `layout.toml`: where agents keep skills and plugins, and which parts of a project need no look.

use serde::Deserialize;

use crate::{Page, Words};

pub static LAYOUT: Page<Layout> = page!("layout");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub skills: Skills,
    pub agents: Vec<Agent>,
    pub servers: Vec<ServerFile>,
    pub plugins: Plugins,
    pub skipped: Skipped,
    pub ordinary: Ordinary,
    #[serde(rename = "example")]
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skills {
    pub project: Words,
    pub nested: Words,
    pub user: Words,
    pub in_plugins: Words,
    pub variant_words: Words,
    pub shared_folders: Words,
    pub bundled: Words,
    pub bundled_with_gemini: Words,
    pub bundled_with_copilot: Words,
    pub bundled_with_opencode: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub names: Words,
    pub project: Words,
    pub user: Words,
    /// With this variable set, it loads the user's skills from `skills` in that folder.
    pub home_variable: Option<String>,
    pub signs: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerFile {
    /// In a project. JSON, unless it ends in `.toml`.
    pub file: String,
    /// That of its table of servers.
    pub key: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plugins {
    pub manifests: Words,
    pub markers: Words,
    pub parts: Words,
    pub root_variable: String,
    pub marketplace: String,
    pub never_parts: Words,
    pub packages: Packages,
    pub caches: Vec<Cache>,
    pub placed: Placed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Placed {
    pub folder: String,
    pub manifest: String,
    pub entry_only: Words,
    pub lists: Words,
    pub mixed_lists: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packages {
    pub folder: String,
    pub manifest: String,
    pub lockfiles: Words,
    pub records: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cache {
    /// The agent's folder in the home folder, and the variable that moves it.
    pub home: String,
    pub home_variable: String,
    /// The variable that moves its `plugins` folder alone.
    pub root_variable: Option<String>,
    /// The file there that lists the copies in use.
    pub register: Option<String>,
    /// The file that it puts into a version that was replaced.
    pub replaced_mark: Option<String>,
    /// The version that it takes before any other.
    pub preferred_version: Option<String>,
    /// It reads a plugin's entry whenever it loads the plugin, and not only to install it.
    #[serde(default)]
    pub obeys_entries: bool,
    #[serde(default)]
    pub markers: Vec<Marker>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marker {
    /// From the top of the copy.
    pub path: String,
    pub shape: Shape,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// A file of digits, or an empty one.
    Number,
    /// A file of hex digits.
    Hash,
    /// A folder of files that are named by a process id, each with a short JSON record of that process.
    Process,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skipped {
    pub in_sources: Words,
    pub in_load_folders: Words,
    pub for_called_skill: Words,
    pub for_all_skills: Words,
    pub for_secrets: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ordinary {
    pub source: Words,
    pub documents: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub files: Vec<String>,
    pub members: Vec<String>,
}
