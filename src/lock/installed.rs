//! Finds the skills that agents load.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use skillgate_catalogue::layout::LAYOUT;

use super::file::{LockPath, Scope};
use super::{FILE_NAME, placement, plugins};
use crate::host::{self, claude_home, codex_home};
use crate::skill::folder::holds_skill;

const MAX_DEPTH: usize = 6;

/// A link by which an agent gets to a skill, or to a folder of them.
pub struct Shortcut {
    /// As the agent spells it.
    pub path: PathBuf,
    /// The real folder.
    pub target: PathBuf,
}

/// What lies at or beneath some folders.
#[derive(Default)]
pub struct Walk {
    /// By their real paths.
    pub skills: BTreeSet<PathBuf>,
    pub shortcuts: Vec<Shortcut>,
}

/// Each skill once, by its real path.
pub fn in_project(root: &Path) -> Vec<PathBuf> {
    walk_project(root).skills.into_iter().collect()
}

/// `root` is a real path.
pub fn walk_project(root: &Path) -> Walk {
    let mut folders = project_folders(root);
    add_nested_folders(root, MAX_DEPTH, &mut folders);
    walk(folders.into_iter())
}

fn project_folders(root: &Path) -> Vec<PathBuf> {
    LAYOUT
        .skills
        .project
        .iter()
        .map(|it| root.join(it))
        .collect()
}

/// An agent also loads from the parts of a project that it works in.
fn add_nested_folders(parent: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    if depth == 0 {
        return;
    }
    let home = env::home_dir();
    for part in host::visible_folders(parent, &LAYOUT.skipped.for_all_skills) {
        let is_own_project = host::is_checkout(&part) || part.join(FILE_NAME).exists();
        if !is_own_project && Some(&part) != home.as_ref() {
            let own = LAYOUT.skills.nested.iter().map(|folder| part.join(folder));
            found.extend(own.filter(|folder| folder.is_dir()));
            add_nested_folders(&part, depth - 1, found);
        }
    }
}

/// A bare `skills` is as often a folder of sources.
pub(super) fn is_agents_own(folder: &str) -> bool {
    folder.starts_with('.')
}

/// The folders from which agents load the skills that `lock` is about, whether they exist or not.
pub fn skill_folders(lock: &LockPath) -> Vec<PathBuf> {
    let mut folders = project_folders(&lock.project());
    if lock.scope == Scope::User {
        folders.extend(user_folders());
    }
    folders
}

/// The folders from which agents load the user's own skills.
pub fn user_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(home) = env::home_dir() {
        folders.extend(LAYOUT.skills.user.iter().map(|folder| home.join(folder)));
    }
    folders.extend(agent_homes().map(|home| home.join("skills")));
    folders
}

/// With those of the plugins that are installed.
pub fn of_user() -> Vec<PathBuf> {
    let mut folders = user_folders();
    folders.extend(plugins::of_user().into_iter().map(|plugin| plugin.folder));
    find(folders.into_iter())
}

/// A variable can move these.
fn agent_homes() -> impl Iterator<Item = PathBuf> {
    claude_home().into_iter().chain(codex_home())
}

/// Whether an agent loads what it finds in this folder.
pub fn is_load_folder(folder: &Path) -> bool {
    let is_named = |known: &str| is_agents_own(known) && folder.ends_with(known);
    (folder.ends_with("skills") || folder.ends_with("skill"))
        && (LAYOUT.skills.project.any(is_named)
            || LAYOUT.skills.user.any(is_named)
            || agent_homes().any(|home| folder.parent() == Some(&home))
            || folder.ends_with("etc/codex/skills"))
        || plugins::is_cache(folder)
}

/// The skills at or beneath `roots`, each once, by its real path.
pub fn find(roots: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    walk(roots).skills.into_iter().collect()
}

fn walk(roots: impl Iterator<Item = PathBuf>) -> Walk {
    let (mut found, mut seen) = (Walk::default(), BTreeSet::new());
    // Each as the agent spells it, and where it lies unless it is a link.
    let mut pending = Vec::from_iter(roots.map(|root| (root.clone(), root, 0)));
    while let Some((path, place, depth)) = pending.pop() {
        let Some(real) = place.canonicalize().ok().filter(|real| real.is_dir()) else {
            continue;
        };
        if real != place {
            let (path, target) = (path.clone(), real.clone());
            found.shortcuts.push(Shortcut { path, target });
        }
        if !seen.insert(real.clone()) {
            continue;
        }
        if holds_skill(&real) {
            found.skills.insert(real);
        } else if depth < MAX_DEPTH {
            for place in host::paths_in(&real).filter(|it| is_searched(it)) {
                let spelled = path.join(place.file_name().unwrap_or_default());
                pending.push((spelled, place, depth + 1));
            }
        }
    }
    found
}

fn is_searched(path: &Path) -> bool {
    !LAYOUT
        .skipped
        .in_load_folders
        .any(|name| path.ends_with(name))
        && !placement::is_staging(path)
}
