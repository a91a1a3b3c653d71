//! Follows the runs of one review: takes those that the cache has, and notes what the others depended on.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use skillgate_runner::{Action, Outcome};

use super::trial::Version;
use crate::observe::{Setting, Stage};
use crate::skill::Skill;
use crate::storage::cache::{Cache, MAX_ENTRY_BYTES, Stamp, fingerprint};

/// The files of this machine that runs opened, started or looked for. Runtimes and their libraries are known by
/// these, without being hashed.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Footprint(BTreeMap<String, Option<Stamp>>);

impl Footprint {
    fn is_current(&self) -> bool {
        self.0.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

/// All that one run is given, apart from the stage.
pub(super) struct Ticket {
    task: String,
    /// The lines that its hooks report. Nobody asks for the old version's, so any will do for it.
    lines: String,
}

impl Ticket {
    /// `setting` has no hooks yet. `lines` is absent if it is to get none.
    pub fn new(skill: &Skill, setting: &Setting, lines: Option<&impl Serialize>) -> Option<Self> {
        let mut rest = setting.clone();
        let trees = [&mut rest.workspace, &mut rest.extra_files].map(std::mem::take);
        let rest = format!("{rest:?} {:?}", skill.provenance.environments);
        Some(Ticket {
            // The files, since a directed run rewrites them under the same digest.
            task: fingerprint(&(&skill.files, trees, rest, lines.is_some()))?,
            lines: fingerprint(&lines)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct KeptRun {
    lines: String,
    footprint: Footprint,
    outcome: Outcome,
}

/// What all runs of a review rested on and left, by which that review can be recalled as a whole.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Absent if the review needed no sandbox.
    stage: Option<String>,
    footprint: Footprint,
    /// By their paths beside the report.
    evidence: Vec<(String, Bytes)>,
}

impl Record {
    pub fn is_current<'s>(&self, stage: impl FnOnce() -> Option<&'s Stage>) -> bool {
        let has_same_stage = self.stage.is_none() || stage().and_then(identify) == self.stage;
        has_same_stage && self.footprint.is_current()
    }

    pub fn restore_evidence(&self, out: &Path) -> std::io::Result<()> {
        self.evidence.iter().try_for_each(|(name, content)| {
            let path = out.join(name);
            fs::create_dir_all(path.parent().unwrap_or(out))?;
            fs::write(path, content)
        })
    }
}

/// What all runs share: the kernel, the isolation, the limits, the decoys and the folders that are shown.
fn identify(stage: &Stage) -> Option<String> {
    let system = &stage.system;
    let shown = system.binds.iter().map(|bind| &bind.host);
    let stamps = Vec::from_iter(shown.chain(&system.search_path).map(Stamp::of));
    let kernel = fs::read("/proc/version").ok()?;
    let options = format!("{:?}", stage.options);
    fingerprint(&(system, stamps, kernel, stage.limit_kind()?, options))
}

pub struct Journal<'a> {
    cache: &'a Cache,
    /// Since 1970.
    started: Duration,
    stage: OnceLock<Option<String>>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    footprint: Footprint,
    /// How often each version has done each task. A repetition must not pass for the one before.
    rounds: BTreeMap<(Version, String), usize>,
    /// As `KeptRun`s. They reach the cache only at the end, or one version could be given the other's.
    fresh: BTreeMap<(Version, String), Bytes>,
    evidence: Vec<String>,
    evidence_bytes: usize,
    recalled: usize,
    passes_over_cache: bool,
    /// A run met a limit or had a hole, or the machine changed meanwhile.
    has_unsound_run: bool,
}

impl<'a> Journal<'a> {
    pub fn new(cache: &'a Cache) -> Self {
        Journal {
            cache,
            started: UNIX_EPOCH.elapsed().unwrap_or_default(),
            stage: OnceLock::new(),
            notes: Mutex::default(),
        }
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The stage counts even if nothing runs on it: it may lack a runtime.
    pub(super) fn enter(&self, stage: &Stage) -> Option<&str> {
        self.stage.get_or_init(|| identify(stage)).as_deref()
    }

    /// Recalls the outcome, or gets it from `run`. With no `ticket` it is only noted.
    pub(super) fn outcome(
        &self,
        stage: &Stage,
        version: Version,
        ticket: Option<Ticket>,
        run: impl FnOnce() -> Result<Outcome>,
    ) -> Result<Outcome> {
        let named = ticket.zip(self.enter(stage)).map(|(ticket, stage)| {
            let mut notes = self.notes();
            let round = notes.rounds.entry((version, ticket.task.clone()));
            let round = round.and_modify(|count| *count += 1).or_default();
            (format!("run {stage} {} {round}", ticket.task), ticket.lines)
        });
        let earlier = named.as_ref();
        if let Some(outcome) = earlier.and_then(|(key, lines)| self.recall(version, key, lines)) {
            return Ok(outcome);
        }
        let outcome = run()?;
        let footprint = self.footprint(stage, &outcome);
        let mut stamps = footprint.0.values().flatten();
        if !outcome.limits_hit.is_empty()
            || !outcome.holes.is_empty()
            || stamps.any(|stamp| stamp.changed >= self.started)
        {
            self.notes().has_unsound_run = true;
            return Ok(outcome);
        }
        let Some((key, lines)) = named else {
            return Ok(outcome);
        };
        let run = KeptRun {
            lines,
            footprint,
            outcome,
        };
        let (encoded, mut notes) = (postcard::to_stdvec(&run)?, self.notes());
        if notes.fresh.values().map(Bytes::len).sum::<usize>() + encoded.len() < MAX_ENTRY_BYTES {
            notes.fresh.insert((version, key), encoded.into());
        }
        Ok(run.outcome)
    }

    fn recall(&self, version: Version, key: &str, lines: &str) -> Option<Outcome> {
        let is_second_try = self.notes().passes_over_cache;
        let encoded: Bytes = match is_second_try {
            true => self.notes().fresh.get(&(version, key.into()))?.clone(),
            false => self.cache.load(key)?,
        };
        let run: KeptRun = postcard::from_bytes(&encoded).ok()?;
        if version == Version::New && run.lines != lines || !run.footprint.is_current() {
            return None;
        }
        let mut notes = self.notes();
        notes.footprint.0.extend(run.footprint.0);
        notes.recalled += usize::from(!is_second_try);
        Some(run.outcome)
    }

    fn footprint(&self, stage: &Stage, outcome: &Outcome) -> Footprint {
        let (mut own, mut notes) = (Footprint::default(), self.notes());
        for event in &outcome.events {
            let (Action::File { path, .. } | Action::Exec { resolved: path, .. }) = &event.action
            else {
                continue;
            };
            let stamp = match notes.footprint.0.get(path) {
                Some(stamp) => *stamp,
                None if stage.system.holds(path) => {
                    let entry = notes.footprint.0.entry(path.clone());
                    *entry.or_insert(Stamp::of(path))
                }
                None => continue,
            };
            own.0.insert(path.clone(), stamp);
        }
        own
    }

    /// `name` is relative to the report.
    pub(super) fn note_evidence(&self, name: String, bytes: usize) {
        let mut notes = self.notes();
        notes.evidence.push(name);
        notes.evidence_bytes += bytes;
    }

    /// How many runs came from the cache.
    pub fn recalled(&self) -> usize {
        self.notes().recalled
    }

    /// Prepares for the same tasks again, with no run from the cache. Those that were just made are used again.
    pub fn start_over(&self, out: &Path) {
        let mut notes = self.notes();
        for name in notes.evidence.drain(..) {
            let _ = fs::remove_file(out.join(name));
        }
        notes.rounds.clear();
        (
            notes.evidence_bytes,
            notes.recalled,
            notes.passes_over_cache,
        ) = (0, 0, true);
    }

    /// Keeps the new runs. There is no record if a run could well go otherwise the next time.
    pub fn close(self, out: &Path) -> Option<Record> {
        let notes = std::mem::take(&mut *self.notes());
        for ((_, key), encoded) in &notes.fresh {
            self.cache.store(key, encoded);
        }
        let stage = match self.stage.into_inner() {
            Some(identity) => Some(identity?),
            None => None,
        };
        if notes.has_unsound_run || notes.evidence_bytes > MAX_ENTRY_BYTES {
            return None;
        }
        let read = |name: String| fs::read(out.join(&name)).ok().map(|it| (name, it.into()));
        Some(Record {
            stage,
            footprint: notes.footprint,
            evidence: notes
                .evidence
                .into_iter()
                .map(read)
                .collect::<Option<_>>()?,
        })
    }
}
