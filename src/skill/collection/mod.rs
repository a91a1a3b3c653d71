//! The skills and plugins that a source holds, frozen one at a time.

mod members;
mod parts;
mod walk;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use skillgate_catalogue::layout::LAYOUT;

pub use self::members::Member;
use self::members::Role;
use self::parts::Parts;
pub use self::walk::STAGING_SUFFIX;
use super::submodules::Submodules;
use super::{Skill, folder};
use crate::model::matching::is_within;
use crate::model::text::enumerate;

/// If parts still lead to further ones after this many steps, the whole folder is taken.
const MAX_STEPS_TO_A_PART: usize = 8;

/// Somewhere that skills can be read from.
pub trait Store: Sync {
    /// The relative paths of at least every `SKILL.md` and plugin marker.
    fn list(&self) -> Result<Vec<String>>;

    fn submodules(&self) -> Submodules {
        Submodules::default()
    }

    /// Gets ready to read the folders at `paths`, where that is cheaper for all at once.
    fn prepare(&self, _paths: &[&str]) -> Result<()> {
        Ok(())
    }

    /// Reads the folder at `path`, without the paths below it that `skip` names.
    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill>;
}

pub struct Collection {
    store: Box<dyn Store>,
    pub members: Vec<Member>,
    ignores_git: bool,
    submodules: Submodules,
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
        let submodules = store.submodules();
        let mut collection = Collection {
            members: members::find(&paths, name),
            store,
            ignores_git: false,
            submodules: Submodules::default(),
            requirement: None,
        };
        collection.set_submodules(submodules);
        Ok(collection)
    }

    /// One that lies in no skill may be a skill itself, so it becomes a member.
    fn set_submodules(&mut self, submodules: Submodules) {
        self.members.retain(|member| !submodules.hold(&member.path));
        for path in submodules.0.keys() {
            let holds_it = |member: &Member| {
                member.role == Role::Skill
                    && (member.path.is_empty() || is_within(path, &member.path))
            };
            if !self.members.iter().any(holds_it) {
                self.members.push(Member {
                    name: format!("{path}.submodule"),
                    path: path.clone(),
                    role: Role::Submodule,
                });
            }
        }
        self.submodules = submodules;
    }

    /// The members that are skills and can be read.
    pub fn skills(&self) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(|member| member.role == Role::Skill)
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

    /// Reads the user's own checkout as a revision is read: without `.git`, and with submodules as their commits.
    pub fn treat_as_checkout(&mut self, submodules: Submodules) {
        self.ignores_git = true;
        self.set_submodules(submodules);
    }

    /// Whether the source is itself one skill.
    pub fn is_single(&self) -> bool {
        matches!(&self.members[..], [only] if only.path.is_empty())
    }

    /// Whether a path below the member's folder is no part of it.
    fn leaves_out(&self, member: &Member, relative: &str) -> bool {
        if !member.is_plugin() {
            return self.ignores_git && relative == ".git";
        }
        let path = member.path_of(relative);
        let top = relative.split('/').next().unwrap_or_default();
        let is_other_member =
            |other: &Member| other.path.len() > member.path.len() && is_within(&path, &other.path);
        LAYOUT.plugins.never_parts.has(top) || self.members.iter().any(is_other_member)
    }

    /// Saves a fetch for each, if several members are to be frozen.
    pub fn prepare<'a>(&self, members: impl IntoIterator<Item = &'a Member>) -> Result<()> {
        let paths = members.into_iter().map(|member| member.path.as_str());
        self.store.prepare(&Vec::from_iter(paths))
    }

    pub fn freeze(&self, member: &Member) -> Result<Skill> {
        let skip = |relative: &str| {
            self.leaves_out(member, relative) || self.submodules.hold(&member.path_of(relative))
        };
        let mut skill = match member.role {
            Role::Submodule => Skill::new(&member.name, &member.path, Default::default()),
            Role::PluginParts => self.freeze_parts(&member.path, &skip)?,
            Role::Skill | Role::Plugin => self.store.freeze(&member.path, &skip)?,
        };
        skill.name = member.name.clone();
        for pointer in self.submodules.within(&member.path) {
            if !self.leaves_out(member, &pointer.path) {
                skill.provenance.hidden.push(pointer);
            }
        }
        if let Some(check) = &self.requirement {
            check(&mut skill)?;
        }
        Ok(skill)
    }

    /// All of a folder, whichever members lie in it, without the paths below it that `skip` names.
    pub fn freeze_folder(&self, folder: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        let mut whole = self.store.freeze(folder, skip)?;
        let pointers = self.submodules.within(folder).into_iter();
        let hidden = &mut whole.provenance.hidden;
        hidden.extend(pointers.filter(|pointer| !skip(&pointer.path)));
        Ok(whole)
    }

    fn freeze_parts(&self, folder: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        let mut parts = Parts::usual();
        for _ in 0..MAX_STEPS_TO_A_PART {
            let taken = self
                .store
                .freeze(folder, &|path| skip(path) || !parts.take(path))?;
            if !parts.grow(&taken) {
                return Ok(taken);
            }
        }
        self.store.freeze(folder, skip)
    }

    /// For commands that take one skill.
    pub fn freeze_only(&self) -> Result<Skill> {
        let mut skills: Vec<_> = self.skills().collect();
        if skills.is_empty() {
            skills.extend(self.members.iter().filter(|member| member.is_plugin()));
        }
        match skills[..] {
            [] => bail!("this holds only submodules; name the repository of the skill itself"),
            [only] => self.freeze(only),
            _ => bail!(
                "this holds {} skills; name one of them: {}",
                skills.len(),
                enumerate(skills.iter().map(|skill| &skill.path), 8)
            ),
        }
    }
}

/// A folder of this machine.
pub struct Folder(pub PathBuf);

impl Store for Folder {
    fn list(&self) -> Result<Vec<String>> {
        walk::landmarks(&self.0)
    }

    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        match path {
            "" => folder::freeze_except(&self.0, skip),
            _ => folder::freeze_except(&self.0.join(path), skip),
        }
    }
}
