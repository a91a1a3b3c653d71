//! Finds the skills and plugins that a source holds, and freezes them one at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Skill, folder, is_main_file};
use crate::model::matching::is_within;
use crate::model::text::enumerate;
use crate::model::{file_name, folder_of, listed};

/// Files that make their folder a plugin.
const PLUGIN_MARKERS: [&str; 4] = [
    ".claude-plugin/plugin.json",
    "hooks/hooks.json",
    ".mcp.json",
    MARKETPLACE,
];
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// What an agent takes from a folder that has no plugin manifest. The rest of it is some repository's own business.
const PLUGIN_PARTS: &str = ".claude-plugin .mcp.json .lsp.json hooks commands agents bin monitors output-styles settings.json";
const NEVER_SEARCHED: &str = ".git node_modules __pycache__ .venv __MACOSX";
/// Marks a folder in which an update is being prepared.
pub const STAGING_SUFFIX: &str = ".skillgate-staged";
const MAX_SEARCH_DEPTH: usize = 12;

/// Somewhere that skills can be read from.
pub trait Store: Sync {
    /// The relative paths of at least every `SKILL.md` and plugin marker.
    fn list(&self) -> Result<Vec<String>>;

    /// Reads the folder at `path`, without the paths below it that `skip` names.
    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill>;
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Unique within its collection.
    pub name: String,
    /// Empty if the source is this one skill.
    pub path: String,
    /// Present for what a plugin holds besides its skills, and true if it has a manifest.
    plugin: Option<bool>,
}

impl Member {
    pub fn is_plugin(&self) -> bool {
        self.plugin.is_some()
    }
}

pub struct Collection {
    store: Box<dyn Store>,
    pub members: Vec<Member>,
    ignores_git: bool,
    requirement: Option<Requirement>,
}

type Requirement = Box<dyn Fn(&mut Skill) -> Result<()> + Sync>;

impl Collection {
    /// `label` is the source as the user gave it, and `name` is what a skill at its top is called.
    pub fn new(store: Box<dyn Store>, label: &str, name: &str) -> Result<Self> {
        let collection = Collection::possibly_empty(store, label, name)?;
        ensure!(
            !collection.members.is_empty(),
            "{label} holds no SKILL.md; name a skill's folder, or a folder of skills"
        );
        Ok(collection)
    }

    pub fn possibly_empty(store: Box<dyn Store>, label: &str, name: &str) -> Result<Self> {
        let paths = store
            .list()
            .with_context(|| format!("cannot read {label}"))?;
        let searched = || {
            paths
                .iter()
                .filter(|path| !path.split('/').any(|part| listed(NEVER_SEARCHED, part)))
        };
        let all_skills: BTreeSet<_> = searched()
            .filter(|path| is_main_file(file_name(path)))
            .map(|path| folder_of(path))
            .collect();
        let in_skill = |path: &str| ancestors(path).any(|folder| all_skills.contains(folder));
        let mut folders: BTreeMap<&str, Option<bool>> = all_skills
            .iter()
            .filter(|path| !in_skill(path))
            .map(|path| (*path, None))
            .collect();
        for (path, marker) in
            searched().flat_map(|path| PLUGIN_MARKERS.map(|marker| (path, marker)))
        {
            let root = path
                .strip_suffix(marker)
                .filter(|root| root.is_empty() || root.ends_with('/'))
                .map(|root| root.trim_end_matches('/'));
            if let Some(root) = root.filter(|root| !all_skills.contains(root) && !in_skill(root)) {
                let has_manifest = folders.entry(root).or_default().get_or_insert(false);
                *has_manifest |= marker == PLUGIN_MARKERS[0];
            }
        }

        let short = |path: &str, plugin: Option<bool>| {
            format!(
                "{}{}",
                if path.is_empty() {
                    name
                } else {
                    file_name(path)
                },
                if plugin.is_some() { ".plugin" } else { "" }
            )
        };
        let mut uses = BTreeMap::new();
        folders
            .iter()
            .for_each(|(path, plugin)| *uses.entry(short(path, *plugin)).or_insert(0) += 1);
        let member = |(path, plugin): (&str, Option<bool>)| {
            let name = Some(short(path, plugin))
                .filter(|name| uses[name] == 1 || path.is_empty())
                .unwrap_or_else(|| path.into());
            Member {
                name,
                path: path.into(),
                plugin,
            }
        };
        Ok(Collection {
            members: folders.into_iter().map(member).collect(),
            store,
            ignores_git: false,
            requirement: None,
        })
    }

    pub fn in_folder(path: &Path) -> Result<Self> {
        Collection::new(
            Box::new(Folder(path.into())),
            &path.to_string_lossy(),
            &folder::name_of(path),
        )
    }

    /// The check is made on the very bytes that are frozen.
    pub fn require(&mut self, requirement: Requirement) {
        self.requirement = Some(requirement);
    }

    /// For the user's own checkout, whose `.git` is no part of any revision.
    pub fn ignore_git_folder(&mut self) {
        self.ignores_git = true;
    }

    /// Whether the source is itself one skill.
    pub fn is_single(&self) -> bool {
        matches!(&self.members[..], [only] if only.path.is_empty())
    }

    pub fn freeze(&self, member: &Member) -> Result<Skill> {
        let skip = |relative: &str| {
            let Some(has_manifest) = member.plugin else {
                return self.ignores_git && relative == ".git";
            };
            let path = [&member.path, relative].join("/");
            let top = relative.split('/').next().unwrap_or_default();
            let is_other_member = |other: &Member| {
                other.path.len() > member.path.len()
                    && is_within(path.trim_start_matches('/'), &other.path)
            };
            listed(".git .github", top)
                || !has_manifest && !listed(PLUGIN_PARTS, top)
                || self.members.iter().any(is_other_member)
        };
        let mut skill = Skill {
            name: member.name.clone(),
            ..self.store.freeze(&member.path, &skip)?
        };
        self.requirement
            .iter()
            .try_for_each(|check| check(&mut skill))
            .map(|()| skill)
    }

    /// For commands that take one skill.
    pub fn freeze_only(&self) -> Result<Skill> {
        let skills: Vec<_> = self
            .members
            .iter()
            .filter(|member| !member.is_plugin() || self.members.len() == 1)
            .collect();
        match skills[..] {
            [only] => self.freeze(only),
            _ => bail!(
                "this holds {} skills; name one of them: {}",
                skills.len(),
                enumerate(skills.iter().map(|skill| &skill.path), 8)
            ),
        }
    }
}

/// The folders above `path`, the top included.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |folder| {
        (!folder.is_empty()).then(|| folder_of(folder))
    })
    .skip(1)
}

struct Folder(PathBuf);

impl Store for Folder {
    fn list(&self) -> Result<Vec<String>> {
        let (mut found, mut seen, mut linked) = (Vec::new(), BTreeSet::new(), Vec::new());
        let mut pending = vec![(self.0.clone(), String::new())];
        // Links come last, so that a skill that is also there in person goes by its own path.
        while let Some((path, prefix)) = pending.pop().or_else(|| linked.pop()) {
            let entries = fs::read_dir(&path).map_err(|error| {
                anyhow::anyhow!(
                    "{}{error}; check the path",
                    if prefix.is_empty() {
                        String::new()
                    } else {
                        format!("{prefix}: ")
                    }
                )
            })?;
            if !seen.insert(path.canonicalize()?) {
                continue;
            }
            let entries: Vec<_> = entries
                .map(|entry| {
                    entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry))
                })
                .collect::<Result<_, _>>()?;
            if let Some((name, _)) = entries.iter().find(|(name, _)| is_main_file(name)) {
                found.push(format!("{prefix}{name}"));
                continue;
            }
            for (name, entry) in entries.iter().filter(|(name, _)| {
                !listed(NEVER_SEARCHED, name) && !name.ends_with(STAGING_SUFFIX)
            }) {
                let (kind, below) = (
                    entry.file_type()?,
                    (entry.path(), format!("{prefix}{name}/")),
                );
                if kind.is_dir() && prefix.matches('/').count() < MAX_SEARCH_DEPTH {
                    pending.push(below);
                } else if kind.is_symlink() && folder::holds_skill(&entry.path()) {
                    linked.push(below);
                } else if name.ends_with(".json") {
                    found.push(format!("{prefix}{name}"));
                }
            }
        }
        Ok(found)
    }

    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        folder::freeze_except(
            &if path.is_empty() {
                self.0.clone()
            } else {
                self.0.join(path)
            },
            skip,
        )
    }
}
