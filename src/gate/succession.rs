//! How a pin came to be what it is, as far as it and the base's pin tell.

use crate::lock::Pin;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// It is the base's pin, though `pause`, `add --agent` or a followed move may have touched it.
    Stayed,
    /// The base's pin is in its history.
    Moved,
    /// It was made anew.
    Fresh,
}

pub struct Succession<'a> {
    pub step: Step,
    /// What it was since the base's pin, the oldest first. Only the change itself vouches for these.
    pub between: &'a [Pin],
}

impl<'a> Succession<'a> {
    pub fn of(before: Option<&Pin>, pin: &'a Pin) -> Self {
        let (step, between) = match before {
            Some(before) => match pin.history.strip_prefix(&before.history[..]) {
                Some([next, between @ ..]) if is_record_of(next, before) => (Step::Moved, between),
                _ if pin.accepted_at == before.accepted_at => (Step::Stayed, &[][..]),
                _ => (Step::Fresh, &pin.history[..]),
            },
            None => (Step::Fresh, &pin.history[..]),
        };
        Succession { step, between }
    }
}

fn is_record_of(record: &Pin, pin: &Pin) -> bool {
    record.sha256 == pin.sha256 && record.accepted_at == pin.accepted_at
}

/// The pin that `rollback` would make of `before` to get to `digest`, with the surface that its history gives it.
pub fn in_history(before: &Pin, digest: &str) -> Option<Pin> {
    let mut current = Pin {
        rolled_back: Vec::new(),
        ..before.clone()
    };
    while current.sha256 != digest {
        let earlier = current.earlier()?;
        current = Pin {
            files: earlier
                .surface
                .as_ref()
                .map(|_| before.files.clone())
                .unwrap_or_default(),
            surface: earlier.surface.iter().flatten().collect(),
            rolled_back: Vec::new(),
            ..earlier.pin
        };
    }
    Some(current)
}
