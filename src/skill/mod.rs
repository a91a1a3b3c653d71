//! A skill as it is frozen and hashed. The modules beneath find skills, read them and parse what they say of themselves.

mod allowed;
pub mod collection;
pub mod declared;
mod disk;
pub mod folder;
pub mod header;
pub mod language;
pub mod limits;
mod links;
pub mod litter;
pub mod merge;
pub mod plugin;
mod provenance;
mod shared;
pub mod submodules;
mod whereabouts;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use skillgate_runner::{Node, Tree};

pub use self::allowed::AllowedSources;
use self::header::Header;
pub use self::links::{follow_links, link_escapes, resolve_link};
pub use self::provenance::{
    History, Origin, OriginKind, PluginOrigin, Pointer, PointerKind, Provenance,
    without_credentials,
};
use crate::model::encoding::decode;
use crate::model::{file_name, sha256};

/// A skill's bytes at one moment. What is reviewed, run and pinned all comes from this one copy.
#[derive(Clone, Debug, Default)]
pub struct Skill {
    pub name: String,
    /// As the user gave it.
    pub source: String,
    /// Where it lies, if it is a folder of this machine.
    pub folder: Option<PathBuf>,
    pub files: Tree,
    /// What ordinary use leaves in a skill. It is reviewed, but never hashed, run or installed.
    pub litter: Tree,
    /// The hash of each file's content, or of a link's target.
    pub hashes: BTreeMap<String, String>,
    pub digest: String,
    pub provenance: Provenance,
}

/// The field order is part of the digest.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum DigestEntry<'a> {
    File {
        sha256: &'a str,
        bytes: usize,
        executable: bool,
    },
    Symlink {
        target: &'a str,
    },
}

impl Skill {
    pub fn new(name: &str, source: &str, mut files: Tree) -> Self {
        files.retain(|_, node| *node != Node::Folder);
        let litter = litter::take_from(&mut files);
        let hash = |node: &Node| match node {
            Node::Link { target } => sha256(target),
            _ => sha256(node.content().map_or(&[][..], |content| content)),
        };
        let hashes: BTreeMap<_, _> = files
            .iter()
            .map(|(path, node)| (path.clone(), hash(node)))
            .collect();
        let mut entries: Vec<_> = files
            .iter()
            .filter_map(|(path, node)| match node {
                Node::File {
                    content,
                    executable,
                } => Some((
                    path,
                    DigestEntry::File {
                        sha256: &hashes[path],
                        bytes: content.len(),
                        executable: *executable,
                    },
                )),
                Node::Link { target } => Some((path, DigestEntry::Symlink { target })),
                Node::Folder => None,
            })
            .collect();
        // The order of JavaScript's sort, so that lockfiles of the Node implementation match.
        entries.sort_by(|left, right| left.0.encode_utf16().cmp(right.0.encode_utf16()));
        let digest = sha256(serde_json::to_vec(&entries).unwrap_or_default());
        Skill {
            name: name.into(),
            source: source.into(),
            folder: None,
            files,
            litter,
            hashes,
            digest,
            provenance: Provenance::default(),
        }
    }

    /// The same skill once `change` has been made to its files.
    pub fn with_files(self, change: impl FnOnce(&mut Tree)) -> Self {
        let mut files = self.files.clone();
        change(&mut files);
        if files == self.files {
            return self;
        }
        Skill {
            folder: self.folder,
            litter: self.litter,
            provenance: self.provenance,
            ..Skill::new(&self.name, &self.source, files)
        }
    }

    /// The path of `SKILL.md`, in whatever case it is spelled.
    pub fn main_file(&self) -> Option<&str> {
        self.files
            .keys()
            .map(String::as_str)
            .find(|path| is_main_file(path))
    }

    /// A file's text, with links inside the skill followed. `None` if it is missing or binary.
    pub fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        decode(self.content(path)?)
    }

    /// `None` if the file is missing or is not JSON.
    pub fn json(&self, path: &str) -> Option<Value> {
        header::parse_json(&*self.text(path)?).ok()
    }

    /// A file's bytes, with links inside the skill followed.
    pub fn content(&self, path: &str) -> Option<&[u8]> {
        let mut path = Cow::from(path);
        for _ in 0..8 {
            match self.files.get(&*path).or_else(|| self.litter.get(&*path))? {
                Node::Link { target } => path = resolve_link(&path, target)?.into(),
                node => return Some(node.content()?),
            }
        }
        None
    }

    /// All that a user might call it: its own name, that of its folder, and the one in its header.
    pub fn names(&self) -> Vec<String> {
        let mut names = vec![self.name.clone(), file_name(&self.name).into()];
        let folder = self.folder.as_deref().and_then(|it| it.file_name());
        names.extend(folder.map(|it| it.to_string_lossy().into_owned()));
        names.extend(self.header().string("name").map(String::from));
        if self.provenance.plugin.is_some() {
            names.extend(self.names_of_skills());
        }
        names
    }

    /// The header of `SKILL.md`. Empty if there is none.
    pub fn header(&self) -> Header {
        self.main_file()
            .and_then(|file| self.text(file))
            .map(|text| Header::parse(&text))
            .unwrap_or_default()
    }

    /// The content of the source that the litter at `cache` was compiled from.
    pub fn source_of_cache(&self, cache: &str) -> Option<&[u8]> {
        Some(self.files.get(&litter::cached_source(cache)?)?.content()?)
    }

    pub fn is_same_as(&self, other: &Skill) -> bool {
        self.digest == other.digest
            && self.litter == other.litter
            && self.provenance.hidden == other.provenance.hidden
    }
}

pub fn is_main_file(name: &str) -> bool {
    name.eq_ignore_ascii_case("SKILL.md")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_that_of_the_documented_json() {
        let skill = Skill::new("a", "a", Tree::from([("SKILL.md".into(), Node::file("x"))]));
        let json = format!(
            r#"[["SKILL.md",{{"type":"file","sha256":"{}","bytes":1,"executable":false}}]]"#,
            sha256("x")
        );
        assert_eq!(skill.digest, sha256(json));
    }
}
