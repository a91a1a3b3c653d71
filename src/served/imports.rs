//! Gathers a script with the scripts around it that it imports or starts, without reading a whole project.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use skillgate_catalogue::layout::LAYOUT;
use skillgate_runner::{Node, Tree};

use crate::host;
use crate::model::{extension, file_name, folder_of};
use crate::skill::folder::name_of;
use crate::skill::language::Language;
use crate::skill::limits::Budget;
use crate::skill::{Skill, litter};
use crate::surface::{self, Cache};

/// A folder's own script, which is loaded without being named.
const UNNAMED: [&str; 2] = ["__init__", "index"];

/// Its files are named from `root`, which `script` lies in.
pub fn with_imports(root: &Path, script: &Path, content: Vec<u8>) -> Result<Skill> {
    let name = |path: &Path| {
        path.strip_prefix(root)
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned()
    };
    let (mut files, mut budget) = (Tree::new(), Budget::default());
    let mut seen = BTreeSet::from([PathBuf::from(script)]);
    let mut pending = vec![(PathBuf::from(script), content)];
    while let Some((path, content)) = pending.pop() {
        let text = String::from_utf8_lossy(&content);
        let mut mentioned = Vec::new();
        for folder in path
            .ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(root))
        {
            mentioned_in(folder, &text, &mut mentioned);
        }
        for other in mentioned.into_iter().filter(|it| seen.insert(it.clone())) {
            let unreadable =
                || format!("cannot read {}, which the server may load", other.display());
            budget.spend(
                &name(&other),
                other.metadata().with_context(unreadable)?.len(),
            )?;
            pending.push((other.clone(), fs::read(&other).with_context(unreadable)?));
        }
        files.insert(name(&path), Node::file(content));
    }
    let candidates = Skill::new(&name_of(script), &name(script), files);
    if candidates.files.len() == 1 {
        return Ok(candidates);
    }
    let uses = surface::read(&candidates, &Cache::default()).uses;
    let (mut used, mut pending) = (BTreeSet::new(), vec![name(script)]);
    while let Some(path) = pending.pop() {
        if used.insert(path.clone()) {
            pending.extend(uses.get(&path).into_iter().flatten().cloned());
            let opens_it = |it: &&String| {
                file_name(it) == "__init__.py" && Path::new(&path).starts_with(folder_of(it))
            };
            pending.extend(candidates.files.keys().filter(opens_it).cloned());
        }
    }
    Ok(candidates.with_files(|files| files.retain(|path, _| used.contains(path))))
}

/// `scripts` with the caches that Python keeps of them as its litter.
pub fn with_caches(root: &Path, scripts: &Skill) -> Skill {
    let mut with_caches = scripts.clone();
    for folder in BTreeSet::from_iter(scripts.files.keys().map(|it| folder_of(it))) {
        let folder = Path::new(folder).join("__pycache__");
        for entry in host::entries(root.join(&folder)) {
            let name = folder
                .join(entry.file_name())
                .to_string_lossy()
                .into_owned();
            if litter::cached_source(&name).is_some_and(|it| scripts.files.contains_key(&it))
                && entry.path().is_file()
                && let Ok(content) = fs::read(entry.path())
            {
                with_caches.litter.insert(name, Node::file(content));
            }
        }
    }
    with_caches
}

/// The scripts at or beneath `folder` of whose path `text` has every part.
fn mentioned_in(folder: &Path, text: &str, found: &mut Vec<PathBuf>) {
    for entry in host::entries(folder) {
        let (path, name) = (
            entry.path(),
            entry.file_name().to_string_lossy().into_owned(),
        );
        let stem = name.split('.').next().unwrap_or_default();
        if stem.is_empty() || !text.contains(stem) && !UNNAMED.contains(&stem) {
            continue;
        }
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            if !LAYOUT.skipped.for_secrets.has(&name) {
                mentioned_in(&path, text, found);
            }
        } else if Language::of_extension(&extension(&name)).is_some() && path.is_file() {
            found.push(path);
        }
    }
}
