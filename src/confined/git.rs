//! Where a project's repository lies, and which files decide what git runs there.

use std::fs;
use std::path::{Path, PathBuf};

use crate::host;

/// In git's folder, these decide what git runs. `commondir` would send it to another folder for them.
pub const SETTINGS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
const WORKTREE_SETTINGS: [&str; 3] = ["commondir", "gitdir", "config.worktree"];

pub struct Repository {
    pub top: PathBuf,
    /// This checkout's index and head.
    pub own: PathBuf,
    /// The objects, settings and hooks, which linked worktrees share.
    pub common: PathBuf,
}

/// Where the path that is written in `file` leads.
fn pointed_to(file: &Path) -> Option<PathBuf> {
    let text = fs::read_to_string(Some(file).filter(|file| file.is_file())?).ok()?;
    file.parent()?
        .join(text.trim_start_matches("gitdir:").trim())
        .canonicalize()
        .ok()
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        let top = host::checkout_of(folder)?.to_path_buf();
        let entry = top.join(".git");
        if entry.is_dir() {
            return Some(Repository {
                top,
                own: entry.clone(),
                common: entry,
            });
        }
        // A `.git` file can name any folder, so the repository must name this worktree in turn.
        let own = pointed_to(&entry)
            .filter(|own| pointed_to(&own.join("gitdir")).as_ref() == Some(&entry))?;
        let common = pointed_to(&own.join("commondir"))
            .filter(|common| own.starts_with(common.join("worktrees")))?;
        Some(Repository { top, own, common })
    }

    pub fn is_linked(&self) -> bool {
        self.own != self.common
    }

    /// The settings, each folder of hooks, and the links in those folders. Some may not exist.
    pub fn obeyed(&self, home: &Path) -> Vec<PathBuf> {
        let settings = [
            self.common.join("config"),
            self.own.join("config.worktree"),
            home.join(".gitconfig"),
            home.join(".config/git/config"),
        ];
        let texts: Vec<_> = settings
            .iter()
            .filter(|file| file.is_file())
            .filter_map(|file| fs::read_to_string(file).ok())
            .collect();
        let chosen = texts.iter().flat_map(|text| hooks_paths(text)).map(|path| {
            match path.strip_prefix("~/") {
                Some(rest) => home.join(rest),
                None => self.top.join(path),
            }
        });
        let folders: Vec<_> = chosen.chain([self.common.join("hooks")]).collect();
        let links = folders
            .iter()
            .flat_map(host::paths_in)
            .filter(|hook| hook.is_symlink());
        let of_worktrees = host::paths_in(self.common.join("worktrees"))
            .flat_map(|own| WORKTREE_SETTINGS.map(|name| own.join(name)));
        let shared = SETTINGS.map(|name| self.common.join(name));
        folders
            .iter()
            .cloned()
            .chain(links)
            .chain(of_worktrees)
            .chain(shared)
            .collect()
    }
}

fn hooks_paths(settings: &str) -> impl Iterator<Item = &str> {
    settings.lines().filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        let value = match value.trim().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next()?,
            None => value.split(['#', ';']).next()?.trim(),
        };
        (key.rsplit(']')
            .next()?
            .trim()
            .eq_ignore_ascii_case("hookspath")
            && !value.is_empty())
        .then_some(value)
    })
}
