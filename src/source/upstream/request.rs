//! What is asked about a pin's source, and what is answered.

use anyhow::Result;

use crate::skill::collection::Collection;
use crate::skill::{Origin, Pointer, Skill};

#[derive(Clone, Debug)]
pub struct Request {
    /// The pin's name.
    pub name: String,
    /// As the pin records it, with its commit, but with a local path resolved.
    pub origin: Origin,
    /// Of the content that was taken from `origin`.
    pub digest: String,
    pub wanted: Wanted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// The newest version on the origin's branch or tag that is at least this old. Only git has dates.
    Newest { min_age_days: u32 },
    /// Another branch, tag or commit, of any age. It becomes the ref of the origin that is found.
    Ref(String),
    /// One commit, by its whole id. The ref that is followed stays.
    Commit(String),
    /// The origin's own commit, or the tip of its ref if it names none. The caller checks the digest.
    Recorded,
}

/// What is fetched before it is asked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    /// Enough to tell whether each skill has changed.
    Change,
    Content,
}

pub enum Answer {
    Found(Box<Found>),
    /// The source is there, and the skill is not in it any more.
    Gone,
    /// No version of the skill is old enough, and the pin's own commit is not there to stay on.
    TooYoung,
}

/// How a version compares with the recorded commit, as far as git's ids tell without the content.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Same,
    Different,
    Unknown,
}

pub(super) type Opener = Box<dyn Fn() -> Result<Collection> + Send + Sync>;

pub struct Found {
    /// Where it is now, with its commit.
    pub origin: Origin,
    pub change: Change,
    /// The folder that it had, if that is another. Empty for the top of the repository.
    pub moved_from: Option<String>,
    /// The short name of its ref, if that is a tag.
    pub tag: Option<String>,
    /// For a pin on a tag: the newest later tag of its family that is old enough.
    pub newer_tag: Option<String>,
    /// A later commit or tag that was passed over as too young.
    pub too_young: Option<String>,
    /// Submodules that are not as at the recorded commit. No digest covers them, so with any it is no MATCH.
    pub moved_submodules: Vec<Pointer>,
    name: String,
    /// The pin's digest, if this is the very version that the pin was made of.
    pinned_digest: Option<String>,
    open: Opener,
    /// The plugin that was taken out of its folder, or from where that leads.
    pub(super) plugin: Option<Skill>,
}

impl Found {
    pub(super) fn new(request: &Request, origin: Origin, open: Opener) -> Self {
        let is_same_commit = origin.commit.is_some() && origin.commit == request.origin.commit;
        let is_pinned = is_same_commit || request.wanted == Wanted::Recorded;
        Found {
            pinned_digest: is_pinned.then(|| request.digest.clone()),
            origin,
            change: Change::Unknown,
            moved_from: None,
            tag: None,
            newer_tag: None,
            too_young: None,
            moved_submodules: Vec::new(),
            name: request.name.clone(),
            open,
            plugin: None,
        }
    }

    /// All that lies in its folder.
    pub fn collection(&self) -> Result<Collection> {
        (self.open)()
    }

    /// The skill, with its origin in its provenance.
    pub fn freeze(&self) -> Result<Skill> {
        if let Some(plugin) = &self.plugin {
            return Ok(plugin.clone());
        }
        let collection = self.collection()?;
        let members = || collection.members.iter();
        let by_path = members().find(|it| Some(&it.path) == self.origin.path.as_ref());
        let mut skill = match by_path.or_else(|| members().find(|it| it.name == self.name)) {
            Some(member) => collection.freeze(member)?,
            None => collection.freeze_only()?,
        };
        let origin = &mut skill.provenance.origin;
        origin.get_or_insert_with(|| self.origin.clone());
        Ok(match &self.pinned_digest {
            Some(digest) => skill.in_form_of(digest),
            None => skill,
        })
    }
}
