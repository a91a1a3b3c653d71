//! Files that are already in memory, as a source of skills.

use anyhow::Result;
use skillgate_runner::Tree;

use super::paths::inside;
use crate::skill::collection::Store;
use crate::skill::{Provenance, Skill};

pub struct Memory {
    pub files: Tree,
    pub label: String,
    pub provenance: Provenance,
}

impl Store for Memory {
    fn list(&self) -> Result<Vec<String>> {
        Ok(self.files.keys().cloned().collect())
    }

    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        let files = inside(&self.files, path)
            .filter(|(name, _)| !skip(name))
            .map(|(name, node)| (name.into(), node.clone()));
        let provenance = Provenance {
            origin: self.provenance.origin.as_ref().map(|it| it.in_folder(path)),
            ..self.provenance.clone()
        };
        Ok(Skill {
            provenance,
            ..Skill::new(path, &self.label, files.collect())
        })
    }
}
