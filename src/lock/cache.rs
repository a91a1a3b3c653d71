//! Keeps pinned content by digest, so that it can be compared with after an installer has overwritten it.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use skillgate_runner::{Node, Tree};

use crate::host;
use crate::skill::Skill;
use crate::storage;

fn folder() -> Option<PathBuf> {
    Some(host::cache_folder()?.join("content"))
}

pub fn path_of(digest: &str) -> Option<PathBuf> {
    Some(folder()?.join(format!("{digest}.tar")))
}

pub fn stored() -> Vec<PathBuf> {
    folder().into_iter().flat_map(host::paths_in).collect()
}

pub fn store(skill: &Skill) -> io::Result<()> {
    if load(&skill.name, &skill.digest).is_some() {
        return Ok(());
    }
    let mut archive = tar::Builder::new(Vec::new());
    for (path, node) in &skill.files {
        let mut header = tar::Header::new_gnu();
        let content = node.content().map_or(&[][..], |content| content);
        header.set_size(content.len() as u64);
        header.set_mode(
            if matches!(
                node,
                Node::File {
                    executable: true,
                    ..
                }
            ) {
                0o755
            } else {
                0o644
            },
        );
        // A link's target is stored as its content, since tar would tidy the target and so change the digest.
        match node {
            Node::Link { target } => {
                header.set_mode(0);
                header.set_size(target.len() as u64);
                archive.append_data(&mut header, path, target.as_bytes())?;
            }
            _ => archive.append_data(&mut header, path, content)?,
        }
    }
    let path = path_of(&skill.digest)
        .ok_or_else(|| io::Error::other("neither HOME nor XDG_CACHE_HOME is set"))?;
    let _only_writer = storage::lock_folder(path.parent().unwrap_or(&path))?;
    storage::replace(&path, &archive.into_inner()?)
}

/// `None` if it is not there, or is not what its name says.
pub fn load(name: &str, digest: &str) -> Option<Skill> {
    let (mut archive, mut files) = (
        tar::Archive::new(io::BufReader::new(File::open(path_of(digest)?).ok()?)),
        Tree::new(),
    );
    for entry in archive.entries().ok()? {
        let (mut entry, mut content) = (entry.ok()?, Vec::new());
        entry.read_to_end(&mut content).ok()?;
        let node = match entry.header().mode().ok()? {
            0 => Node::Link {
                target: String::from_utf8(content).ok()?,
            },
            mode => Node::File {
                content: content.into(),
                executable: mode & 0o111 != 0,
            },
        };
        files.insert(String::from_utf8(entry.path_bytes().into()).ok()?, node);
    }
    Some(Skill::new(name, "the pinned version", files)).filter(|skill| skill.digest == digest)
}
