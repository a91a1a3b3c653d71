//! Collects distinct events within a bound.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::{Access, Action, Event, Limit, Outcome, Process};

/// The average size of an event, in bytes of text, that the limit on events allows for.
const BYTES_PER_EVENT: usize = 160;

pub struct Log {
    pub outcome: Outcome,
    /// Keyed hashes, so that the sandbox cannot make two events collide.
    seen: HashSet<u64>,
    process_indexes: HashMap<u64, usize>,
    hasher: RandomState,
    /// If present, calls that succeed on any other path are not kept.
    only_used_paths: Option<BTreeSet<String>>,
    events_left: usize,
    bytes_left: usize,
}

impl Log {
    pub fn new(events: usize, only_used_paths: Option<BTreeSet<String>>) -> Self {
        Log {
            outcome: Outcome {
                processes: vec![Process::default()],
                ..Outcome::default()
            },
            seen: HashSet::new(),
            process_indexes: HashMap::new(),
            hasher: RandomState::new(),
            only_used_paths,
            events_left: events,
            bytes_left: events * BYTES_PER_EVENT,
        }
    }

    /// Each round of a loop has new process ids, which make its looks into `/proc` no new events.
    fn key(&self, event: &Event) -> u64 {
        if let Action::File { access, path } = &event.action
            && let Some(rest) = path.strip_prefix("/proc/")
        {
            let entry = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
            return self
                .hasher
                .hash_one((event.process, access, entry, event.errno));
        }
        self.hasher
            .hash_one((event.process, &event.action, event.errno))
    }

    pub fn record(&mut self, event: Event) {
        if let (Some(kept), Action::File { path, .. }) = (&self.only_used_paths, &event.action)
            && event.errno.is_none()
            && !kept.contains(path)
        {
            return;
        }
        if self.is_full() {
            self.hole("the trace reached its size limit");
        } else if self.seen.insert(self.key(&event)) {
            let text = match &event.action {
                Action::File { path: text, .. } | Action::Note { text } => text.len(),
                Action::Exec {
                    path, arguments, ..
                } => path.len() + arguments.iter().map(|word| word.len() + 24).sum::<usize>(),
                _ => 0,
            };
            self.events_left -= 1;
            self.bytes_left = self
                .bytes_left
                .saturating_sub(text + event.label.as_ref().map_or(0, String::len));
            self.outcome.events.push(event);
        }
    }

    /// A program that its parent starts again in the same way is the same process, so a loop costs nothing.
    pub fn add_process(&mut self, process: Process) -> usize {
        if self.is_full() {
            return process.parent.unwrap_or_default();
        }
        let key = self
            .hasher
            .hash_one((process.parent, &process.path, &process.arguments));
        *self.process_indexes.entry(key).or_insert_with(|| {
            self.outcome.processes.push(process);
            self.outcome.processes.len() - 1
        })
    }

    pub fn is_full(&self) -> bool {
        self.events_left == 0 || self.bytes_left == 0
    }

    pub fn hit(&mut self, limit: Limit) {
        if limit == Limit::Trace {
            self.hole("the trace reached its size limit");
        }
        self.outcome.limits_hit.insert(limit);
    }

    pub fn hole(&mut self, reason: &str) {
        self.outcome.holes.insert(reason.into());
    }
}

/// Adds a read for each of `paths` that the kernel marked as read although the trace shows no use of it.
pub fn add_unseen_reads(outcome: &mut Outcome, mut paths: BTreeSet<String>) {
    for event in &outcome.events {
        match &event.action {
            Action::File {
                access: Access::Lookup,
                ..
            } => {}
            Action::File { path: used, .. } | Action::Exec { resolved: used, .. } => {
                paths.remove(used);
            }
            _ => {}
        }
    }
    let process = outcome.processes.len().min(2) - 1;
    let read = |path| Event {
        process,
        action: Action::File {
            access: Access::Read,
            path,
        },
        errno: None,
        label: None,
    };
    outcome.events.extend(paths.into_iter().map(read));
}
