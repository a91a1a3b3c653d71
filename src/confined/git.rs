//! Where a project's repository lies, and which files decide what git runs there.

use std::path::{Path, PathBuf};

use skillgate_catalogue::formats::FORMATS;

use crate::{host, input};

pub struct Repository {
    pub top: PathBuf,
    /// This checkout's index and head.
    pub own: PathBuf,
    /// The objects, settings and hooks, which linked worktrees share.
    pub common: PathBuf,
}

/// Only of a regular file, since opening a pipe would wait for ever.
fn text_of(file: &Path) -> Option<String> {
    file.is_file().then(|| input::read_text(file).ok())?
}

/// Where the path that is written in `file` leads.
fn pointed_to(file: &Path) -> Option<PathBuf> {
    let text = text_of(file)?;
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
        let mut folders = vec![self.common.join("hooks")];
        for text in settings.iter().filter_map(|file| text_of(file)) {
            for path in hooks_paths(&text) {
                folders.push(match path.strip_prefix("~/") {
                    Some(rest) => home.join(rest),
                    None => self.top.join(path),
                });
            }
        }
        let mut obeyed = folders.clone();
        obeyed.extend(
            folders
                .iter()
                .flat_map(host::paths_in)
                .filter(|hook| hook.is_symlink()),
        );
        for own in host::paths_in(self.common.join("worktrees")) {
            obeyed.extend(
                FORMATS
                    .git
                    .worktree_settings
                    .iter()
                    .map(|name| own.join(name)),
            );
        }
        obeyed.extend(
            FORMATS
                .git
                .settings
                .iter()
                .map(|name| self.common.join(name)),
        );
        obeyed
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
