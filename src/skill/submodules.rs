//! The git submodules of a source. Their content lies in other repositories, so all that can be compared is their
//! commits.

use std::collections::BTreeMap;

use super::{Pointer, PointerKind};
use crate::model::matching::is_within;

/// What each is at, by its path in the source.
#[derive(Default)]
pub struct Submodules(pub BTreeMap<String, String>);

impl Submodules {
    /// Whether `path` is one, or lies in one.
    pub fn hold(&self, path: &str) -> bool {
        self.0.keys().any(|submodule| is_within(path, submodule))
    }

    /// Those that are `folder` or lie in it.
    pub fn within(&self, folder: &str) -> Vec<Pointer> {
        let mut pointers = Vec::new();
        for (path, commit) in &self.0 {
            if folder.is_empty() || is_within(path, folder) {
                pointers.push(Pointer {
                    kind: PointerKind::Submodule,
                    path: path[folder.len()..].trim_start_matches('/').into(),
                    id: commit.clone(),
                });
            }
        }
        pointers
    }
}
