//! Asks the sources of many pins for a version of each: each repository once, and several at a time.

mod age;
mod change;
mod landmark;
mod moves;
mod plugins;
mod repository;
mod request;
mod tags;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow, ensure};

use self::request::Need;
pub use self::request::{Answer, Change, Found, Request, Wanted};
use super::git::Remote;
pub use super::git::refs::abbreviated;
use super::{Trust, address, open_origin_to_copy, published};
use crate::skill::{Origin, OriginKind, without_credentials};
use crate::{host, parallel};

/// The wait is mostly for the network, and a forge turns away a client with many more connections.
const REPOSITORIES_AT_A_TIME: usize = 8;

type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// One answer for each request, in order. A failure stops no other. `progress` is told what is being fetched.
pub fn fetch(requests: &[Request], trust: &Trust, progress: Progress) -> Vec<Result<Answer>> {
    plugins::follow(requests, |it| ask(it, trust, progress, Need::Content))
}

/// Like [`fetch`], for a caller that freezes only what [`Change`] leaves open. Other content is fetched if it is asked for.
pub fn survey(requests: &[Request], trust: &Trust, progress: Progress) -> Vec<Result<Answer>> {
    plugins::follow(requests, |it| ask(it, trust, progress, Need::Change))
}

fn ask(requests: &[Request], trust: &Trust, progress: Progress, need: Need) -> Vec<Result<Answer>> {
    let (mut answers, mut repositories) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (index, request) in requests.iter().enumerate() {
        let origin = &request.origin;
        let admitted = trust.admit(origin, &without_credentials(&origin.location));
        if origin.kind == OriginKind::Package {
            answers.insert(
                index,
                admitted.and_then(|()| answer_from_registry(request, trust)),
            );
        } else if origin.kind != OriginKind::Git {
            answers.insert(
                index,
                admitted.and_then(|()| answer_from_file(request, trust)),
            );
        } else if let Err(error) = admitted.and_then(|()| address::check(origin)) {
            answers.insert(index, Err(error));
        } else {
            repositories
                .entry(repository_of(origin))
                .or_default()
                .push(index);
        }
    }
    let (groups, started) = (Vec::from_iter(repositories), AtomicUsize::new(0));
    let answer_group = |(location, indices): &(String, Vec<usize>)| {
        let number = started.fetch_add(1, Ordering::Relaxed) + 1;
        let location = without_credentials(location);
        progress(&format!(
            "fetching {location} ({number} of {})",
            groups.len()
        ));
        let requests = Vec::from_iter(indices.iter().map(|index| &requests[*index]));
        match Remote::open(&requests[0].origin) {
            Ok(remote) => repository::answer(remote, &requests, need),
            Err(error) => requests.iter().map(|_| Err(anyhow!("{error:#}"))).collect(),
        }
    };
    let answered = parallel::map(&groups, REPOSITORIES_AT_A_TIME, answer_group);
    for ((_, indices), group) in groups.iter().zip(answered) {
        answers.extend(indices.iter().copied().zip(group));
    }
    answers.into_values().collect()
}

/// The same for each spelling of one repository.
fn repository_of(origin: &Origin) -> String {
    match origin.local_path() {
        Some(path) => host::real_path(&path).unwrap_or(path),
        None => origin
            .location
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .into(),
    }
}

/// A pin stays on its version as one on a tag does, and is told of a later one.
fn answer_from_registry(request: &Request, trust: &Trust) -> Result<Answer> {
    let (mut origin, mut newer_tag) = (request.origin.clone(), None);
    match &request.wanted {
        Wanted::Ref(version) => origin.reference = Some(version.clone()),
        Wanted::Newest { .. } => newer_tag = published::later_version(&origin)?,
        Wanted::Commit(_) | Wanted::Recorded => {}
    }
    let (place, trust) = (origin.clone(), trust.clone());
    let open = Box::new(move || open_origin_to_copy(&place, &place.location, &trust));
    let mut found = Found::new(request, origin, open);
    (found.tag, found.newer_tag) = (found.origin.reference.clone(), newer_tag);
    Ok(Answer::Found(Box::new(found)))
}

/// A folder, an archive or a spec has one version, which is read when it is frozen.
fn answer_from_file(request: &Request, trust: &Trust) -> Result<Answer> {
    let origin = request.origin.clone();
    ensure!(
        !matches!(request.wanted, Wanted::Ref(_) | Wanted::Commit(_)),
        "{} is no git repository, so it has no other revision; use `skillgate accept --new SRC`",
        origin.location
    );
    let path = Path::new(&origin.location);
    let is_deleted =
        matches!(path.try_exists(), Ok(false)) && path.parent().is_some_and(Path::is_dir);
    if origin.kind == OriginKind::Folder && is_deleted {
        return Ok(Answer::Gone);
    }
    let origin = Origin {
        commit: None,
        ..origin
    };
    let (place, trust) = (origin.clone(), trust.clone());
    let open = Box::new(move || open_origin_to_copy(&place, &place.location, &trust));
    Ok(Answer::Found(Box::new(Found::new(request, origin, open))))
}
