//! What a repository says about how a version came to be. Anyone can write a commit, so no verdict rests on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Upstream {
    /// The forge's own view: of the two commits compared, or else of the skill's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Those since the old version that touch the skill's folder, the newest first.
    pub commits: Vec<Commit>,
    pub extent: Extent,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
    /// When it was written, in RFC 3339.
    pub date: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// How much of the way from the old version to the new one the commits cover.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    Whole,
    /// There may be earlier ones.
    Newest,
    /// The old commit was not found among the new one's ancestors.
    Disconnected,
    /// The history could not be read.
    Unavailable,
    /// There is no old commit to start from.
    First,
}

impl Commit {
    pub fn day(&self) -> &str {
        self.date.split('T').next().unwrap_or_default()
    }
}
