//! Counts calls against the policy's rate limits.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Guard;
use super::setting::real;
use super::shared_file::SharedFile;
use crate::model::{Effect, Pattern, short_hash};
use crate::policy::{Mode, Rate};
use crate::surface::call::Transcript;

/// When the calls under each limit were made, in milliseconds since 1970, the oldest first.
type Times = BTreeMap<String, Vec<i64>>;

/// The limits that one call falls under. Other hooks wait while this lives, so that two cannot both take the last turn.
#[derive(Default)]
pub(super) struct Turn<'a> {
    limits: Vec<(&'a Pattern, &'a Rate)>,
    file: Option<SharedFile<Times>>,
    now: i64,
}

fn falls_under(effect: &Effect, limited: &Pattern) -> bool {
    let wider = effect.wider();
    let mut forms = wider.iter().chain([effect]);
    forms.any(|form| limited.includes(form.kind, form.text()))
}

impl Guard<'_> {
    pub(super) fn turn(&self, transcript: &Transcript) -> Result<Turn<'_>> {
        let applies = |limited| transcript.surface.real().any(|it| falls_under(it, limited));
        let all = self.policy.guard.limits.iter();
        let limits: Vec<_> = all.filter(|(limited, _)| applies(limited)).collect();
        let is_counted = !limits.is_empty() && self.refusals.is_empty();
        let Some(policy) = self.policy_file.as_ref().filter(|_| is_counted) else {
            return Ok(Turn::default());
        };
        let name = short_hash(real(policy)) + ".json";
        let mut file = match SharedFile::<Times>::open("limits", &name) {
            Err(_) if self.policy.guard.mode == Mode::Observe => return Ok(Turn::default()),
            opened => opened?,
        };
        let now = Timestamp::now().as_millisecond();
        for (limited, rate) in &limits {
            let times = file.calls.entry(limited.to_string()).or_default();
            // Measured both ways, or a clock that was set back by a year would stop calls for a year.
            times.retain(|time| u128::from(time.abs_diff(now)) < rate.window.as_millis());
        }
        Ok(Turn {
            limits,
            file: Some(file),
            now,
        })
    }
}

impl Turn<'_> {
    pub(super) fn objections(&self) -> Vec<(&'static str, String)> {
        let object = |(limited, rate): &(&Pattern, &Rate)| {
            let made = self.file.as_ref()?.calls.get(&limited.to_string())?.len();
            let reason = format!("the policy limits {limited} to {rate}, and that is used up");
            (made >= rate.calls).then_some(("limit", reason))
        };
        self.limits.iter().filter_map(object).collect()
    }

    /// Counts a call that may run. One that is refused takes no turn, so that trying again never prolongs the wait.
    pub(super) fn take(self) -> Result<()> {
        let Some(mut file) = self.file else {
            return Ok(());
        };
        for (limited, rate) in self.limits {
            let times = file.calls.entry(limited.to_string()).or_default();
            times.push(self.now);
            times.drain(..times.len().saturating_sub(rate.calls));
        }
        file.save()
    }
}
