//! Where a skill came from, and what is known about who made it.

use std::fmt;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skillgate_runner::Tree;

use super::plugin::Plugin;
use crate::model::declaration::Declaration;
use crate::model::dependency::{Dependency, Environment};
use crate::model::inventory::{Need, Registry, Requirement, Wanted};
use crate::model::upstream::Upstream;

#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// Absent for a folder of this machine.
    pub origin: Option<Origin>,
    /// Present for a skill that was read out of git.
    pub history: Option<Arc<dyn History>>,
    /// The trusted key that sealed it.
    pub signer: Option<String>,
    /// What its package's integrity and seal came to, in words.
    pub trust: Option<String>,
    /// Content that its source only points to.
    pub hidden: Vec<Pointer>,
    /// The links to other files of its repository, whose content it has in their place.
    pub replaced_links: Tree,
    /// Permissions that its package or spec declares, outside its own files.
    pub declared: Vec<Declaration>,
    /// The exact packages that its pin records, or that were resolved for it.
    pub dependencies: Vec<Dependency>,
    /// Those packages, once they are fetched.
    pub environments: Vec<Environment>,
    /// Present if it was taken as a whole plugin.
    pub plugin: Option<Plugin>,
}

/// The commits of a skill's folder, which are read only when they are asked for.
pub trait History: Send + Sync {
    /// `None` if there is nothing to tell.
    fn since(&self, old: Option<&Origin>) -> Option<Upstream>;

    /// The ids of the latest commits that changed the folder, the newest first. Empty if they cannot be had.
    fn commits(&self, after: Option<&str>) -> Vec<String>;
}

impl fmt::Debug for dyn History {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("History")
    }
}

/// Stands in a repository for content that lies elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub kind: PointerKind,
    /// Within the skill. Empty if it stands for all of it.
    pub path: String,
    /// It changes when the content does.
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PointerKind {
    Submodule,
    LargeFile,
}

impl fmt::Display for Pointer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Pointer { kind, path, id } = self;
        let subject = if path.is_empty() { "It" } else { path };
        match kind {
            PointerKind::Submodule => write!(
                out,
                "{subject} is a git submodule at {id}, whose content was not read; review it in its own repository."
            ),
            PointerKind::LargeFile => write!(
                out,
                "{subject} is a Git LFS pointer ({id:.12}), whose content was not fetched."
            ),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    #[serde(rename = "type")]
    pub kind: OriginKind,
    /// A URL or a path. In a lockfile a path is relative to it.
    pub location: String,
    /// The branch or tag that updates follow.
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The skill's folder within it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Present if the place is a marketplace or holds plugins, and one of them was taken whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<Box<PluginOrigin>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginOrigin {
    pub name: String,
    /// Whether an entry of a marketplace offered it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub listed: bool,
    /// Its folder within that place, if it lies there and not at the top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The other repository to which its entry led.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OriginKind {
    Folder,
    Archive,
    Git,
    Spec,
    /// Of npm or PyPI. The location is `npm:NAME` or `pypi:NAME`, and the ref is the version.
    Package,
}

impl Origin {
    pub fn local(kind: OriginKind, location: &str) -> Self {
        Origin {
            kind,
            location: location.into(),
            reference: None,
            path: None,
            commit: None,
            plugin: None,
        }
    }

    /// Empty for the top.
    pub fn folder(&self) -> &str {
        self.path.as_deref().unwrap_or_default()
    }

    pub fn in_folder(&self, folder: &str) -> Origin {
        Origin {
            path: (!folder.is_empty()).then(|| folder.into()),
            ..self.clone()
        }
    }

    /// The version of a package that it names.
    pub fn as_package(&self) -> Option<Requirement> {
        let named = Registry::in_source(&self.location);
        let (registry, name) = named.filter(|_| self.kind == OriginKind::Package)?;
        let wanted = Wanted::Exact(self.reference.clone()?);
        Some(Requirement::new(registry, name, wanted, Need::Declared))
    }

    /// What git is asked for.
    pub fn revision(&self) -> &str {
        self.reference.as_deref().unwrap_or("HEAD")
    }

    /// The path, if it lies on this machine. That of a `file://` URL is decoded, as git decodes it.
    pub fn local_path(&self) -> Option<String> {
        if self.kind == OriginKind::Package {
            return None;
        }
        let is_remote = self.kind == OriginKind::Git
            && self
                .location
                .split('/')
                .next()
                .is_some_and(|start| start.contains(':'));
        self.location
            .strip_prefix("file://")
            .map(|path| percent_decode_str(path).decode_utf8_lossy().into())
            .or_else(|| (!is_remote).then(|| self.location.clone()))
    }

    /// The path, if it was given as one. A `file://` URL is an address, the same from every clone of a project.
    pub fn typed_path(&self) -> Option<String> {
        self.local_path()
            .filter(|_| !self.location.starts_with("file://"))
    }

    /// The folder that holds the files, which is empty for the top. That of another repository follows its address.
    pub fn place(&self) -> String {
        let plugin = self.plugin.as_deref();
        if let Some(files) = plugin.and_then(|it| it.files.as_ref()) {
            let folder = files.path.iter().map(|path| format!("#:{path}"));
            return files.location.clone() + &String::from_iter(folder);
        }
        let inner = plugin.and_then(|it| it.folder.as_deref());
        Vec::from_iter(self.path.as_deref().into_iter().chain(inner)).join("/")
    }

    pub fn without_credentials(&self) -> Origin {
        Origin {
            location: without_credentials(&self.location),
            ..self.clone()
        }
    }
}

/// A token in a URL must reach neither a report nor a lockfile.
pub fn without_credentials(url: &str) -> String {
    let stripped = url
        .split_once("://")
        .filter(|(scheme, _)| scheme.contains("http"))
        .and_then(|(scheme, rest)| {
            let user_end = rest.split('/').next()?.rfind('@')?;
            Some(format!("{scheme}://{}", &rest[user_end + 1..]))
        });
    stripped.unwrap_or_else(|| url.into())
}
