//! Finds the skills that agents load.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::{FILE_NAME, placement};
use crate::host::{self, claude_home, codex_home};
use crate::skill::folder::holds_skill;

/// Of Codex and others, Claude Code, Cursor, Gemini CLI, Copilot and OpenClaw.
const PROJECT_FOLDERS: [&str; 7] = [
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    ".cursor/skills",
    ".gemini/skills",
    ".github/skills",
    "skills",
];
const USER_FOLDERS: [&str; 7] = [
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    ".cursor/skills",
    ".gemini/skills",
    ".copilot/skills",
    ".openclaw/skills",
];
const MAX_DEPTH: usize = 6;
/// What is generated, fetched or searched already.
const NO_PARTS: &str =
    "node_modules target vendor venv dist build __pycache__ fixtures testdata skills";

/// Each skill once, by its real path.
pub fn in_project(root: &Path) -> Vec<PathBuf> {
    find(
        PROJECT_FOLDERS
            .iter()
            .map(|folder| root.join(folder))
            .chain(nested_folders(root, MAX_DEPTH)),
    )
}

/// An agent also loads from the parts of a project that it works in.
fn nested_folders(parent: &Path, depth: usize) -> Vec<PathBuf> {
    let is_own_project = |part: &PathBuf| host::is_checkout(part) || part.join(FILE_NAME).exists();
    let parts = host::visible_folders(parent, NO_PARTS).into_iter();
    let home = env::home_dir();
    let parts =
        parts.filter(|part| depth > 0 && !is_own_project(part) && Some(part) != home.as_ref());
    let within = |part: PathBuf| {
        let own = PROJECT_FOLDERS[..2]
            .iter()
            .map(|folder| part.join(folder))
            .filter(|folder| folder.is_dir());
        own.chain(nested_folders(&part, depth - 1))
            .collect::<Vec<_>>()
    };
    parts.flat_map(within).collect()
}

/// Where a new skill goes: the first agent's folder that the project has.
pub fn default_folder(root: &Path) -> PathBuf {
    let candidates = [".claude/skills"]
        .iter()
        .chain(&PROJECT_FOLDERS[..6])
        .map(|folder| root.join(folder));
    candidates
        .clone()
        .find(|folder| folder.is_dir())
        .or(candidates.clone().next())
        .unwrap_or_default()
}

/// With those of the plugins that are installed.
pub fn of_user() -> Vec<PathBuf> {
    let moved = claude_home()
        .into_iter()
        .chain(codex_home())
        .map(|folder| folder.join("skills"));
    let plugins = super::plugins::installed()
        .into_iter()
        .map(|plugin| plugin.folder);
    find(
        env::home_dir()
            .into_iter()
            .flat_map(|home| USER_FOLDERS.map(|folder| home.join(folder)))
            .chain(moved)
            .chain(plugins),
    )
}

/// Whether an agent loads what it finds in this folder. A bare `skills` is as often a folder of sources.
pub fn is_load_folder(folder: &Path) -> bool {
    let is_named = |known: &&str| known.starts_with('.') && folder.ends_with(known);
    let is_moved = || {
        claude_home()
            .into_iter()
            .chain(codex_home())
            .any(|home| folder.parent() == Some(&home))
    };
    folder.ends_with("skills")
        && (PROJECT_FOLDERS.iter().chain(&USER_FOLDERS).any(is_named)
            || is_moved()
            || folder.ends_with("etc/codex/skills"))
        || super::plugins::is_cache(folder)
}

/// The skills at or beneath `roots`, each once, by its real path.
pub fn find(roots: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending: Vec<_> = roots.map(|root| (root, 0)).collect();
    while let Some((folder, depth)) = pending.pop() {
        let Some(real) = folder
            .canonicalize()
            .ok()
            .filter(|real| real.is_dir() && seen.insert(real.clone()))
        else {
            continue;
        };
        if holds_skill(&real) {
            found.insert(real);
        } else if depth < MAX_DEPTH {
            let is_searched = |path: &PathBuf| {
                !path.ends_with(".git")
                    && !path.ends_with("node_modules")
                    && !placement::is_staging(path)
            };
            pending.extend(
                host::paths_in(&real)
                    .filter(is_searched)
                    .map(|path| (path, depth + 1)),
            );
        }
    }
    found.into_iter().collect()
}
