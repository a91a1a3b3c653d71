//! Answers all the requests for one git repository. Each step fetches what it needs for all of them at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::age::MinimumAge;
use super::change::{self, Version};
use super::moves::{self, Sighting};
use super::request::{Answer, Change, Found, Need, Request, Wanted};
use super::tags;
use crate::skill::Origin;
use crate::source::address;
use crate::source::git::refs::is_object_id;
use crate::source::git::{Remote, Revision, Snapshot};
use crate::source::paths::inside;

struct Repository {
    remote: Arc<Remote>,
    /// By commit.
    snapshots: BTreeMap<String, Arc<Snapshot>>,
}

/// A request on its way to an answer.
struct Inquiry<'a> {
    request: &'a Request,
    /// With the ref that is wanted.
    origin: Origin,
    minimum_age: Option<MinimumAge>,
    /// Where that ref stands.
    tip: Arc<Snapshot>,
    /// The pin's commit, if it has one that can still be had.
    recorded: Option<Arc<Snapshot>>,
    /// The commit that is taken. `None` if none is old enough.
    chosen: Option<Arc<Snapshot>>,
}

pub fn answer(remote: Remote, requests: &[&Request], need: Need) -> Vec<Result<Answer>> {
    let mut repository = Repository {
        remote: Arc::new(remote),
        snapshots: BTreeMap::new(),
    };
    let mut inquiries = Vec::from_iter(requests.iter().map(|it| repository.inquire(it)));
    repository.fetch_commits(&mut inquiries, need);
    let inquiries = inquiries.into_iter().map(|it| repository.choose(it?));
    let inquiries = Vec::from_iter(inquiries);
    repository.fetch_for_searches(&inquiries);
    let answers = Vec::from_iter(inquiries.into_iter().map(|it| repository.conclude(&it?)));
    repository.fetch_content(&answers, need);
    answers
}

impl Repository {
    fn snapshot(&mut self, origin: &Origin, commit: &str) -> Arc<Snapshot> {
        let create = || Snapshot::fetched(&self.remote, origin, commit);
        self.snapshots
            .entry(commit.into())
            .or_insert_with(create)
            .clone()
    }

    fn inquire<'a>(&mut self, request: &'a Request) -> Result<Inquiry<'a>> {
        let (mut origin, mut minimum_age) = (request.origin.clone(), None);
        match &request.wanted {
            Wanted::Newest { min_age_days } => minimum_age = MinimumAge::of_days(*min_age_days),
            Wanted::Ref(reference) => origin.reference = Some(reference.clone()),
            Wanted::Recorded | Wanted::Commit(_) => {}
        }
        address::check(&origin)?;
        let exact = match &request.wanted {
            Wanted::Commit(commit) => {
                ensure!(is_object_id(commit), "{commit} is not a commit's whole id");
                Some(commit.as_str())
            }
            Wanted::Recorded => origin.commit.as_deref(),
            Wanted::Newest { .. } | Wanted::Ref(_) => None,
        };
        let tip = self.remote.resolve(exact.unwrap_or(origin.revision()))?;
        let tip = self.snapshot(&origin, &tip);
        let recorded = origin.commit.as_deref().filter(|it| is_object_id(it));
        Ok(Inquiry {
            request,
            minimum_age,
            recorded: recorded.map(|commit| self.snapshot(&origin, commit)),
            chosen: Some(tip.clone()),
            tip,
            origin,
        })
    }

    /// What cannot be fetched here is asked for again by the request that needs it, and fails only that one.
    fn fetch_commits(&self, inquiries: &mut [Result<Inquiry>], need: Need) {
        let (mut wanted, mut recorded) = (Vec::new(), Vec::new());
        for inquiry in inquiries.iter().flatten() {
            if need == Need::Content || !inquiry.is_at_recorded(&inquiry.tip) {
                wanted.push(inquiry.tip.commit.as_str());
                recorded.extend(inquiry.recorded.iter().map(|it| it.commit.as_str()));
            }
            if inquiry.minimum_age.is_some() {
                let newer = tags::newer(&self.remote.refs, inquiry.origin.revision());
                wanted.extend(newer.iter().map(|(_, tag)| tag.object.as_str()));
            }
        }
        if self
            .remote
            .fetch_commits(&[&wanted[..], &recorded].concat())
            .is_ok()
        {
            return;
        }
        // A rewritten history has lost the recorded commits, and some servers give none but their tips.
        let _ = self.remote.fetch_commits(&wanted);
        let mut can_be_had = BTreeMap::new();
        for inquiry in inquiries.iter_mut().flatten() {
            inquiry.recorded.take_if(|snapshot| {
                let entry = can_be_had.entry(snapshot.commit.clone());
                !*entry.or_insert_with(|| snapshot.listing().is_ok())
            });
        }
    }

    fn choose<'a>(&mut self, mut inquiry: Inquiry<'a>) -> Result<Inquiry<'a>> {
        let Some(age) = inquiry.minimum_age else {
            return Ok(inquiry);
        };
        let (refs, reference) = (&self.remote.refs, inquiry.origin.revision());
        if inquiry.is_at_recorded(&inquiry.tip) || refs.commit_of(reference).is_none() {
            return Ok(inquiry);
        }
        if let Some((_, tag)) = refs.tag(reference) {
            // The commits between two places of a tag were never released.
            if !age.admits_tag(&self.remote, tag)? {
                inquiry.chosen = inquiry.recorded.clone();
            }
            return Ok(inquiry);
        }
        let recorded = inquiry.recorded.as_ref().map(|it| it.commit.as_str());
        let commit = age
            .newest_commit(&inquiry.tip, recorded)
            .context("cannot read the history, which `min_age_days` needs")?;
        let later = match (&commit, recorded) {
            (Some(commit), None) => self.pinned_after(&inquiry, commit),
            _ => None,
        };
        inquiry.chosen = later.or_else(|| Some(self.snapshot(&inquiry.origin, &commit?)));
        Ok(inquiry)
    }

    /// A pin with no commit may be of a young version, and waiting must not take it back to an older one.
    fn pinned_after(&mut self, inquiry: &Inquiry, commit: &str) -> Option<Arc<Snapshot>> {
        let history = inquiry.tip.log.as_ref()?.of_folder(inquiry.origin.folder());
        let later = history.commits(Some(commit)).into_iter();
        let mut later = later.map(|commit| self.snapshot(&inquiry.origin, &commit));
        later.find(|snapshot| {
            let skill = found_at(inquiry.request, &inquiry.origin, snapshot).freeze();
            skill.is_ok_and(|it| it.digest == inquiry.request.digest)
        })
    }

    fn fetch_for_searches(&self, inquiries: &[Result<Inquiry>]) {
        let mut blobs = Vec::new();
        for inquiry in inquiries.iter().flatten() {
            if let Some(chosen) = &inquiry.chosen
                && let Ok(Sighting::Lost(search)) = inquiry.look_in(chosen)
            {
                blobs.extend(search.blobs());
            }
        }
        let _ = self.remote.fetch_blobs(&blobs);
    }

    fn conclude(&self, inquiry: &Inquiry) -> Result<Answer> {
        let Some(chosen) = &inquiry.chosen else {
            return Ok(Answer::TooYoung);
        };
        let Some(folder) = inquiry.folder_in(chosen)? else {
            let is_at_tip = chosen.commit != inquiry.tip.commit
                && matches!(inquiry.look_in(&inquiry.tip)?, Sighting::InPlace);
            return Ok(if is_at_tip {
                Answer::TooYoung
            } else {
                Answer::Gone
            });
        };
        let mut found = found_at(inquiry.request, &inquiry.origin.in_folder(&folder), chosen);
        let former = inquiry.origin.folder();
        found.moved_from = (folder != former).then(|| former.into());
        if inquiry.is_at_recorded(chosen) {
            found.change = Change::Same;
        } else if let Some(recorded) = &inquiry.recorded {
            let (old, new) = (version(recorded, former)?, version(chosen, &folder)?);
            found.change = change::between(old, new);
            found.moved_submodules = change::moved_submodules(old, new);
        }
        if chosen.commit != inquiry.tip.commit {
            let (taken, latest) = (version(chosen, &folder)?, version(&inquiry.tip, &folder)?);
            let differs = change::between(taken, latest) != Change::Same;
            found.too_young = differs.then(|| inquiry.tip.commit.clone());
        }
        if inquiry.request.wanted != Wanted::Recorded {
            self.name_tags(inquiry, &mut found)?;
        }
        Ok(Answer::Found(Box::new(found)))
    }

    fn name_tags(&self, inquiry: &Inquiry, found: &mut Found) -> Result<()> {
        let own = self.remote.refs.tag(inquiry.origin.revision());
        found.tag = own.map(|(name, _)| name.into());
        for (name, tag) in tags::newer(&self.remote.refs, inquiry.origin.revision()) {
            let admits = |age: MinimumAge| age.admits_tag(&self.remote, tag);
            if inquiry.minimum_age.map_or(Ok(true), admits)? {
                found.newer_tag = Some(name.into());
                break;
            }
            found.too_young.get_or_insert(name.into());
        }
        Ok(())
    }

    fn fetch_content(&self, answers: &[Result<Answer>], need: Need) {
        let mut blobs = Vec::new();
        for answer in answers {
            // Of a marketplace, only the folder of the plugin is needed.
            if let Ok(Answer::Found(found)) = answer
                && found.origin.plugin.is_none()
                && (need == Need::Content || found.change == Change::Unknown)
                && let Some(snapshot) = found
                    .origin
                    .commit
                    .as_ref()
                    .and_then(|it| self.snapshots.get(it))
            {
                blobs.extend(snapshot.blobs_of(found.origin.folder()).unwrap_or_default());
            }
        }
        let _ = self.remote.fetch_blobs(&blobs);
    }
}

impl Inquiry<'_> {
    fn is_at_recorded(&self, snapshot: &Snapshot) -> bool {
        self.origin.commit.as_ref() == Some(&snapshot.commit)
    }

    fn look_in<'a>(&'a self, snapshot: &'a Snapshot) -> Result<Sighting<'a>> {
        // A plugin is found by its name, and its entry can make a plugin of any folder.
        let has_files = |listing| inside(listing, self.origin.folder()).next().is_some();
        if self.is_at_recorded(snapshot)
            || self.origin.plugin.is_some() && has_files(snapshot.listing()?)
        {
            return Ok(Sighting::InPlace);
        }
        moves::look(self.origin.folder(), self.recorded.as_deref(), snapshot)
    }

    /// `None` if the skill is gone.
    fn folder_in(&self, snapshot: &Snapshot) -> Result<Option<String>> {
        let former = self.origin.folder();
        let Sighting::Lost(search) = self.look_in(snapshot)? else {
            return Ok(Some(former.into()));
        };
        // A link that was left in its place is upstream's own word on where it went.
        let linked = snapshot.real_folder(former)?;
        if linked != former && matches!(moves::look(&linked, None, snapshot)?, Sighting::InPlace) {
            return Ok(Some(linked));
        }
        Ok(search.finish(&self.request.name)?.map(Into::into))
    }
}

fn found_at(request: &Request, origin: &Origin, snapshot: &Arc<Snapshot>) -> Found {
    let origin = Origin {
        commit: Some(snapshot.commit.clone()),
        ..origin.clone()
    };
    let (snapshot, public) = (snapshot.clone(), origin.without_credentials());
    let open = move || {
        Revision::new(snapshot.clone(), &origin, &origin.location)?.into_collection(&origin)
    };
    Found::new(request, public, Box::new(open))
}

fn version<'a>(snapshot: &'a Snapshot, folder: &'a str) -> Result<Version<'a>> {
    let listing = snapshot.listing()?;
    Ok(Version { listing, folder })
}
