//! Asks the sources of many pins for a version of each.

mod request;

use anyhow::Result;

pub use self::request::{Answer, Change, Found, Request, Wanted};
use super::{Trust, open_origin};
use crate::skill::Origin;

/// One answer for each request, in order. A failure stops no other. `progress` is told what is being fetched.
pub fn fetch(
    requests: &[Request],
    trust: &Trust,
    progress: &(dyn Fn(&str) + Sync),
) -> Vec<Result<Answer>> {
    let answer = |request: &Request| {
        progress(&format!("fetching {}", request.name));
        let recorded = &request.origin;
        let reference = match &request.wanted {
            Wanted::Newest { .. } => recorded.reference.clone(),
            Wanted::Ref(reference) => Some(reference.clone()),
            Wanted::Recorded => recorded.commit.clone().or(recorded.reference.clone()),
        };
        let origin = Origin {
            reference,
            commit: None,
            ..recorded.clone()
        };
        let (place, trust) = (origin.clone(), trust.clone());
        let open = Box::new(move || open_origin(&place, &place.location, &trust));
        Ok(Answer::Found(Box::new(Found::new(request, origin, open))))
    };
    requests.iter().map(answer).collect()
}
