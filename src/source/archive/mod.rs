//! Reads zip and tar archives into memory, once all their members are known to be safe. Nothing is written anywhere.

mod admission;
mod formats;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use skillgate_runner::{Node, Tree};

use self::admission::Admission;
use self::formats::{Kind, Member, each_member};
use super::paths::below;
use crate::model::file_name;
use crate::skill::limits::read_counted;
use crate::skill::link_escapes;

pub fn read(path: &Path) -> Result<Tree> {
    ensure!(path.is_file(), "it is no file or folder");
    unpack(File::open(path)?)
}

pub fn unpack(file: File) -> Result<Tree> {
    let archive_bytes = file.metadata()?.len();
    let mut admission = Admission::new(archive_bytes)?;
    each_member(&file, &mut |member, _| admission.admit(&member).map(drop))?;

    // The file can change between the two passes, so the second trusts nothing of the first.
    let (mut admission, mut files) = (Admission::new(archive_bytes)?, Tree::new());
    each_member(&file, &mut |member, stream| {
        let name = admission.admit(&member)?;
        if let Some(node) = node_of(&name, member, stream)? {
            ensure!(
                files.insert(name.clone(), node).is_none(),
                "duplicate_path: two names both mean {name:?}"
            );
        }
        Ok(())
    })?;
    let is_under_file = |name: &&String| {
        name.match_indices('/')
            .any(|(end, _)| files.contains_key(&name[..end]))
    };
    match files.keys().find(is_under_file) {
        Some(name) => bail!("duplicate_path: {name:?} lies beneath a file or a link"),
        None => Ok(files),
    }
}

/// `None` for a folder, and for what macOS adds to an archive.
fn node_of(name: &str, member: Member, stream: &mut dyn Read) -> Result<Option<Node>> {
    let content = read_counted(name, &mut *stream, member.size).context("inflate_error")?;
    // It takes a read at the end for a zip's checksum to be checked.
    let more = stream.read(&mut [0]);
    let more = more.with_context(|| format!("inflate_error: {name:?}"))?;
    ensure!(
        content.len() as u64 == member.size && more == 0,
        "inflate_error: {name:?} is not of the size that the archive states"
    );
    let is_finder_data = name.starts_with("__MACOSX/")
        || file_name(name).starts_with("._") && content.starts_with(b"\0\x05\x16\x07");
    Ok(match member.kind {
        _ if is_finder_data => None,
        Kind::Folder => None,
        Kind::Link(target) => Some(Node::Link {
            target: target.unwrap_or_else(|| String::from_utf8_lossy(&content).into()),
        }),
        Kind::File { executable } => Some(Node::File {
            content: content.into(),
            executable,
        }),
    })
}

pub fn refuse_escaping_links(files: &Tree) -> Result<()> {
    match files
        .iter()
        .find(|(name, node)| matches!(node, Node::Link { .. }) && link_escapes(files, name))
    {
        Some((name, _)) => {
            bail!("path_traversal: the link {name:?} leads out of the archive (escaping_link)")
        }
        None => Ok(()),
    }
}

/// The name and the content of the one folder that holds everything, if there is one.
pub fn unwrap(files: &Tree) -> Option<(String, Tree)> {
    let content = || files.iter().filter(|(name, _)| *name != ".DS_Store");
    let (wrapper, _) = content()
        .next()?
        .0
        .split_once('/')
        .filter(|(wrapper, _)| !wrapper.starts_with('.'))?;
    let inner =
        content().map(|(name, node)| Some((below(name, wrapper)?.to_owned(), node.clone())));
    Some((wrapper.into(), inner.collect::<Option<_>>()?))
}
