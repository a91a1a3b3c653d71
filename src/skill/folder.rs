//! A folder of this machine as a skill: whether it is one, what it is called, and what of it is frozen.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use skillgate_catalogue::formats::FORMATS;
use skillgate_runner::{Node, Tree};

use super::disk::read_tree;
use super::{Skill, is_main_file, limits, link_escapes};
use crate::model::extension;

/// One of these makes its folder a skill.
pub const MAIN_FILES: [&str; 4] = ["SKILL.md", "skill.md", "Skill.md", "SKILL.MD"];

pub fn holds_skill(folder: &Path) -> bool {
    MAIN_FILES
        .iter()
        .any(|name| folder.join(name).symlink_metadata().is_ok())
}

/// The name of a folder, also when it is given as `.` or through `..`.
pub fn name_of(folder: &Path) -> String {
    let name = folder.file_name().map(Into::into).or_else(|| {
        folder
            .canonicalize()
            .ok()?
            .file_name()
            .map(std::ffi::OsString::from)
    });
    name.map_or("skill".into(), |name| name.to_string_lossy().into_owned())
}

pub fn freeze(folder: &Path) -> Result<Skill> {
    freeze_except(folder, &|_| false)
}

/// `skip` is asked about each path relative to `folder`.
pub fn freeze_except(folder: &Path, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
    freeze_without(folder, skip, &|_, _| false)
}

/// `is_foreign` is asked about each file that was read.
pub fn freeze_without(
    folder: &Path,
    skip: &dyn Fn(&str) -> bool,
    is_foreign: &dyn Fn(&str, &Node) -> bool,
) -> Result<Skill> {
    let mut files = read_tree(folder, &|path| is_git_storage(path) || skip(path))?;
    files.retain(|path, node| !is_foreign(path, node));
    let linked_out = |path: &&String| is_main_file(path) && link_escapes(&files, path);
    if let Some(name) = files.keys().find(linked_out).cloned() {
        let followed = follow_main_file(&folder.join(&name))
            .with_context(|| folder.join(&name).display().to_string())?;
        files.insert(name, followed);
    }
    Ok(Skill {
        folder: Some(folder.into()),
        ..Skill::new(&name_of(folder), &folder.to_string_lossy(), files)
    })
}

fn is_git_storage(path: &str) -> bool {
    path.strip_prefix(".git/").is_some_and(|name| {
        FORMATS.git.storage.has(name) || name.starts_with("hooks/") && name.ends_with(".sample")
    })
}

/// Installers link `SKILL.md` to a shared copy. Only Markdown is followed, or a skill could have a key quoted in
/// its own report.
fn follow_main_file(link: &Path) -> Result<Node> {
    let target = link
        .canonicalize()
        .context("this link leads nowhere; restore its target or replace it with the file")?;
    ensure!(
        target.is_file() && extension(&target.to_string_lossy()) == "md",
        "this links to {}, which is no Markdown file; replace the link with the file",
        target.display()
    );
    limits::read_alone(&target).map(Node::file)
}

/// Every file, link and empty folder, as it is.
pub fn read(folder: &Path) -> Result<Tree> {
    read_tree(folder, &|_| false)
}
