//! Tells which versions are old enough to be taken.
//!
//! All that git has for this are dates that the author wrote. They keep out a fresh mistake, or a fresh attack that
//! does not bother with them, and no attacker who does. Whatever is taken is still reviewed.

use anyhow::Result;

use crate::source::git::refs::Ref;
use crate::source::git::{Remote, Snapshot, objects};

const SECONDS_IN_A_DAY: i64 = 86_400;
/// How far another machine's clock may be ahead before its date counts as nonsense.
const CLOCK_SKEW: i64 = SECONDS_IN_A_DAY;

#[derive(Clone, Copy)]
pub struct MinimumAge {
    now: i64,
    latest_allowed: i64,
}

impl MinimumAge {
    pub fn of_days(days: u32) -> Option<Self> {
        let now = jiff::Timestamp::now().as_second();
        (days > 0).then(|| MinimumAge {
            now,
            latest_allowed: now - i64::from(days) * SECONDS_IN_A_DAY,
        })
    }

    /// The newest commit on the way from `recorded` to `tip` that is old enough, and never one before `recorded`.
    pub fn newest_commit(self, tip: &Snapshot, recorded: Option<&str>) -> Result<Option<String>> {
        let states = match &tip.log {
            Some(log) if recorded != Some(&tip.commit) => log.states_since(recorded)?,
            _ => Vec::new(),
        };
        if states.is_empty() {
            return Ok(Some(tip.commit.clone()));
        }
        let mut newest = recorded.map(String::from);
        for state in states {
            if state.date <= self.latest_allowed {
                newest = Some(state.commit);
            } else if state.date <= self.now + CLOCK_SKEW {
                // What stands on a young commit is no older, whatever it says.
                break;
            }
        }
        Ok(newest)
    }

    /// A new tag on an old commit is a new release.
    pub fn admits_tag(self, remote: &Remote, tag: &Ref) -> Result<bool> {
        remote.fetch_commits(&[&tag.object])?;
        let date = objects::latest_date(remote.folder()?, &[&tag.object, &tag.commit])?;
        Ok(date <= self.latest_allowed)
    }
}
