//! Decides when a run has gone past a limit, or has nothing more to show.

use std::os::fd::BorrowedFd;
use std::time::Instant;

use nix::sys::statvfs::fstatvfs;
use nix::unistd::Pid;
use procfs::process::Process;

use super::idle::Idleness;
use crate::channel::Job;
use crate::{Ending, Limit, Limits};

/// Why a run is ended early.
pub enum Stop {
    Over(Limit),
    Idle(Ending),
}

pub struct Watch<'a> {
    limits: Limits,
    uses_rlimits: bool,
    scratch: BorrowedFd<'a>,
    pub started: Instant,
    command_ended: Option<Instant>,
    listening: bool,
    pub idleness: Idleness,
}

impl<'a> Watch<'a> {
    pub fn new(job: &Job, scratch: BorrowedFd<'a>) -> Self {
        let now = Instant::now();
        Watch {
            limits: job.plan.limits,
            uses_rlimits: job.cgroup.is_none(),
            scratch,
            started: now,
            command_ended: None,
            listening: false,
            idleness: Idleness::new(job.plan.idle_timeout),
        }
    }

    pub fn uses_rlimits(&self) -> bool {
        self.uses_rlimits
    }

    pub fn command_ended(&mut self) {
        self.command_ended = Some(Instant::now());
    }

    pub fn began_listening(&mut self) {
        self.listening = true;
    }

    pub fn too_many(&self, tasks: usize) -> bool {
        tasks as u64 > self.limits.tasks
    }

    /// Writes are not traced, so a full file system is the only sign of this limit.
    pub fn disk_is_full(&self) -> bool {
        fstatvfs(self.scratch)
            .is_ok_and(|usage| usage.blocks_free() == 0 || usage.files_free() == 0)
    }

    /// `tasks` are the processes and their threads.
    pub fn judge(&mut self, processes: &[Pid], tasks: &[Pid], events: usize) -> Option<Stop> {
        // What outlives the command is not hurried, or it would never be seen to linger.
        let is_idle = self.command_ended.is_none() && self.idleness.review(tasks, events);
        match self.command_ended {
            Some(ended) if ended.elapsed() > self.limits.grace && !processes.is_empty() => {
                Some(Stop::Over(Limit::Lingering))
            }
            None if self.started.elapsed() > self.limits.time => Some(Stop::Over(Limit::Time)),
            None if is_idle && self.listening => Some(Stop::Idle(Ending::Serving)),
            None if is_idle => Some(Stop::Idle(Ending::Waiting)),
            _ => (self.uses_rlimits && self.over_memory(processes))
                .then_some(Stop::Over(Limit::Memory)),
        }
    }

    /// An rlimit bounds each process alone and misses shared memory, so the sum is watched as well.
    fn over_memory(&self, processes: &[Pid]) -> bool {
        let resident_pages: u64 = open(processes)
            .filter_map(|process| process.statm().ok())
            .map(|memory| memory.resident)
            .sum();
        if resident_pages * procfs::page_size() <= self.limits.memory_bytes {
            return false;
        }
        // That counted shared pages once for each process. This is exact, and slower.
        let maps = open(processes)
            .filter_map(|process| process.smaps_rollup().ok())
            .flat_map(|sum| sum.memory_map_rollup);
        maps.filter_map(|map| map.extension.map.get("Pss").copied())
            .sum::<u64>()
            > self.limits.memory_bytes
    }
}

fn open(processes: &[Pid]) -> impl Iterator<Item = Process> {
    processes
        .iter()
        .filter_map(|pid| Process::new(pid.as_raw()).ok())
}
