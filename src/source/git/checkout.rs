//! A folder of a working tree, as a source that skills are copied from.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use skillgate_runner::{Node, Tree};

use super::links::Links;
use super::objects::{Mode, list_tracked};
use crate::host;
use crate::skill::collection::{Folder, Store};
use crate::skill::limits::{Budget, read_alone};
use crate::skill::{Skill, link_escapes};

/// Brings along only what git tracks, so that no link can fetch a key or an `.env` that happens to lie there.
pub struct Checkout(pub Folder);

impl Store for Checkout {
    fn list(&self) -> Result<Vec<String>> {
        self.0.list()
    }

    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        let skill = self.0.freeze(path, skip)?;
        let leaves = |name: &String| link_escapes(&skill.files, name);
        let has_leaving_link = Links::in_tree(&skill.files, "").0.keys().any(leaves);
        let folder = skill.folder.as_deref().filter(|_| has_leaving_link);
        match folder.and_then(place_in_checkout) {
            Some((top, folder)) => bring_shared(&skill, &top, &folder, skip)
                .with_context(|| format!("cannot follow the links in {}", skill.source)),
            None => Ok(skill),
        }
    }
}

/// The top of the checkout, and the folder's path in it.
fn place_in_checkout(folder: &Path) -> Option<(PathBuf, String)> {
    let real = folder.canonicalize().ok()?;
    let top = host::checkout_of(&real)?;
    Some((top.into(), real.strip_prefix(top).ok()?.to_str()?.into()))
}

fn bring_shared(
    skill: &Skill,
    top: &Path,
    folder: &str,
    skip: &dyn Fn(&str) -> bool,
) -> Result<Skill> {
    let mut tracked = list_tracked(top)?;
    tracked.retain(|path, _| top.join(path).symlink_metadata().is_ok());
    let mut links = Links::in_tree(&skill.files, folder);
    for (path, _) in tracked.iter().filter(|(_, it)| it.mode == Mode::Link) {
        if let Ok(target) = fs::read_link(top.join(path)) {
            links
                .0
                .insert(path.clone(), target.to_string_lossy().into());
        }
    }
    let (mut files, mut replaced) = (skill.files.clone(), Tree::new());
    files.extend(skill.litter.clone());
    let mut brought = Vec::new();
    for shared in links.shared_with(&tracked, folder, skip)? {
        // A linked SKILL.md was followed when the folder was read.
        if matches!(files.get(&shared.link), Some(Node::Link { .. })) {
            replaced.extend(files.remove_entry(&shared.link));
            brought.extend(shared.files);
        }
    }
    let mut budget = Budget::default();
    for (name, node) in &files {
        budget.spend(name, node.content().map_or(0, |it| it.len() as u64))?;
    }
    for file in &brought {
        budget.spend(&file.name, top.join(&file.path).symlink_metadata()?.len())?;
    }
    for file in brought {
        let node = match links.0.get(&file.path).cloned() {
            Some(target) => Node::Link { target },
            None => read_file(&top.join(&file.path))?,
        };
        files.insert(file.name, node);
    }
    let provenance = skill.provenance.clone();
    Ok(Skill {
        folder: skill.folder.clone(),
        ..Skill::with_shared(&skill.name, &skill.source, files, replaced, provenance)
    })
}

fn read_file(path: &Path) -> Result<Node> {
    let facts = path.symlink_metadata()?;
    ensure!(
        facts.is_file() && path.canonicalize()? == path,
        "{} is no longer the file that git tracks; commit or undo that change",
        path.display()
    );
    Ok(Node::File {
        content: read_alone(path)?.into(),
        executable: facts.permissions().mode() & 0o111 != 0,
    })
}
