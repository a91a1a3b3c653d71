//! Keeps the content that a pin names, and gets it back from this machine or from its source.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::cli::console_io::warn;
use crate::exercise::subject::Subject;
use crate::lock::file::LockPath;
use crate::lock::{self, Pin, cache};
use crate::skill::{AllowedSources, Origin, OriginKind, Skill};
use crate::source::upstream::{self, Answer, Request, Wanted};
use crate::source::{self, OwnRepository, Trust};

/// `recorded` as this machine finds it.
fn resolved(lock: &LockPath, recorded: &Origin) -> Origin {
    let local = recorded.typed_path().map(|path| lock.resolve(&path));
    Origin {
        location: local.map_or(recorded.location.clone(), |it| it.to_string_lossy().into()),
        ..recorded.clone()
    }
}

/// Fails with a [`Barred`](crate::model::Barred), and fetches nothing. A pin with no source passes.
pub fn ensure_source_allowed(lock: &LockPath, pin: &Pin, sources: &AllowedSources) -> Result<()> {
    let Some(recorded) = &pin.source else {
        return Ok(());
    };
    let mut origin = resolved(lock, recorded);
    if let Some(files) = origin.plugin.as_mut().and_then(|it| it.files.as_mut()) {
        *files = resolved(lock, files);
    }
    source::ensure_allowed(&origin, sources)
}

pub fn request_for(lock: &LockPath, name: &str, pin: &Pin, wanted: Wanted) -> Result<Request> {
    let recorded = pin.source.as_ref();
    let recorded = recorded.context("its pin has no source; use `skillgate accept --new SRC`")?;
    ensure!(
        matches!(recorded.kind, OriginKind::Git | OriginKind::Package)
            || !matches!(wanted, Wanted::Ref(_)),
        "its source is no git repository, so --to names nothing; use `skillgate accept --new SRC`"
    );
    let version = pin.upstream_version();
    Ok(Request {
        name: name.into(),
        origin: Origin {
            commit: version.commit,
            ..resolved(lock, recorded)
        },
        digest: version.sha256,
        wanted,
    })
}

pub fn offered_content(answer: Result<Answer>) -> Result<Skill> {
    match answer? {
        Answer::Found(found) => found.freeze(),
        Answer::Gone | Answer::TooYoung => bail!("its source no longer has it"),
    }
}

/// For versions that were accepted before, and so need no seal.
pub fn fetch_versions(requests: &[Request], sources: &AllowedSources) -> Vec<Result<Skill>> {
    let answers = upstream::fetch(requests, &Trust::default().limited_to(sources), &|_| {});
    answers.into_iter().map(offered_content).collect()
}

/// A version with local changes is in no source, but the project's own history may have it.
fn committed_content(lock: &LockPath, name: &str, pin: &Pin) -> Option<Skill> {
    let repository = OwnRepository::around(lock.folder()).ok()?;
    let folder = repository.path_of(&lock.resolve(pin.path.as_ref()?).canonicalize().ok()?)?;
    let commits = repository.commits_changing(&folder).ok()?;
    let versions = commits.iter().flat_map(|it| repository.files(it, &folder));
    versions
        .map(|files| Skill::new(name, "the pinned version", files))
        .find(|skill| skill.digest == pin.sha256)
}

/// The kept copy, or else the pin's own folder as it is or was committed, or else what its source has.
pub fn pinned_content(
    lock: &LockPath,
    name: &str,
    pin: &Pin,
    sources: &AllowedSources,
) -> Result<Skill> {
    let is_pinned = |skill: &Skill| skill.digest == pin.sha256;
    let in_place = || pin.freeze(&lock.resolve(pin.path.as_ref()?)).ok();
    let at_hand = cache::load(name, &pin.sha256).or_else(|| in_place().filter(is_pinned));
    if let Some(skill) = at_hand.or_else(|| committed_content(lock, name, pin)) {
        return Ok(skill);
    }
    let missing = || format!("no copy of that version of {name} is at hand");
    ensure!(pin.source.is_some(), missing());
    let request = request_for(lock, name, pin, Wanted::Recorded)?;
    let fetched = fetch_versions(&[request], sources).pop().transpose();
    let fetched = fetched.with_context(missing)?.filter(is_pinned);
    fetched.with_context(|| format!("{}, and its source has other content", missing()))
}

/// What `pin` grants to `skill`, its content. A pin of the Node implementation grants what reading finds.
pub fn accepted_surface(pin: &Pin, skill: &Skill) -> Vec<String> {
    let read = || lock::surface_entries(&Subject::read(None, skill).new_reading.surface);
    pin.recorded_surface().unwrap_or_else(read)
}

/// `origin` as a lockfile holds it.
pub fn portable_origin(lock: &LockPath, origin: &Origin) -> Origin {
    let location = origin
        .typed_path()
        .map(|path| lock.portable(Path::new(&path)));
    Origin {
        location: location.unwrap_or(origin.without_credentials().location),
        ..origin.clone()
    }
}

/// A pin is worth having without the copy, so failing to keep one is only a warning.
pub fn keep_content(skill: &Skill) {
    if let Err(error) = cache::store(skill) {
        warn(&format!(
            "cannot keep a copy of {}: {error}; `accept` will need --old",
            skill.name
        ));
    }
}
