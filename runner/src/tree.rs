//! A folder held in memory, which is how files enter and leave a sandbox.

use std::collections::BTreeMap;
use std::fs::{self, FileTimes, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path};
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Node {
    File { content: Bytes, executable: bool },
    Link { target: String },
    Folder,
}

impl Node {
    pub fn file(content: impl Into<Bytes>) -> Self {
        Node::File {
            content: content.into(),
            executable: false,
        }
    }

    pub fn program(content: impl Into<Bytes>) -> Self {
        Node::File {
            content: content.into(),
            executable: true,
        }
    }

    pub fn content(&self) -> Option<&Bytes> {
        match self {
            Node::File { content, .. } => Some(content),
            _ => None,
        }
    }
}

/// Nodes by relative path. Parent folders are implied.
pub type Tree = BTreeMap<String, Node>;

/// Whether `path` is a folder of `tree`, listed or implied.
pub(crate) fn has_folder(tree: &Tree, path: &str) -> bool {
    let prefix = format!("{path}/");
    tree.get(path) == Some(&Node::Folder)
        || tree
            .range(prefix.clone()..)
            .next()
            .is_some_and(|(name, _)| name.starts_with(&prefix))
}

pub(crate) fn is_plain_relative(path: &str) -> bool {
    !path.is_empty()
        && Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
}

/// Writes `tree` beneath `root`. Links come last, so that nothing is ever written through one.
pub fn unpack(tree: &Tree, root: &Path) -> io::Result<()> {
    let mut made = root.to_path_buf();
    for (name, node) in tree {
        if !is_plain_relative(name) {
            return Err(io::Error::other(format!(
                "{name:?} is not a plain relative path"
            )));
        }
        let path = root.join(name);
        let folder = if *node == Node::Folder {
            Some(path.as_path())
        } else {
            path.parent()
        };
        if let Some(folder) = folder.filter(|folder| !made.starts_with(folder)) {
            fs::create_dir_all(folder)?;
            made = folder.to_path_buf();
        }
        if let Node::File {
            content,
            executable,
        } = node
        {
            let mode = if *executable { 0o755 } else { 0o644 };
            let mut file = OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&path)?;
            file.write_all(content)?;
            // The kernel moves this time on the first read, which `snapshot` relies on.
            file.set_times(FileTimes::new().set_accessed(UNIX_EPOCH))?;
        }
    }
    for (name, node) in tree {
        if let Node::Link { target } = node {
            symlink(target, root.join(name))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_written_through_a_link_or_above_the_root() {
        let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let link = Node::Link {
            target: outside.path().display().to_string(),
        };
        let through = Tree::from([("a".into(), link), ("a/b".into(), Node::file("x"))]);
        assert!(unpack(&through, root.path()).is_err());
        assert!(unpack(&Tree::from([("../b".into(), Node::file("x"))]), root.path()).is_err());
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    }
}
