//! Decides when a run has gone past a limit, or has nothing more to show.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use nix::sys::statvfs::fstatvfs;
use nix::unistd::Pid;
use procfs::process::Process;

use crate::channel::Job;
use crate::{Limit, Limits};

/// Why a run is ended early.
pub enum Stop {
    Over(Limit),
    IdleServer,
}

pub struct Watch<'a> {
    limits: Limits,
    idle_server_timeout: Option<Duration>,
    uses_rlimits: bool,
    scratch: BorrowedFd<'a>,
    pub started: Instant,
    command_ended: Option<Instant>,
    listening: bool,
    /// The number of events and the CPU time used, and when they last grew.
    activity: ((usize, u64), Instant),
}

impl<'a> Watch<'a> {
    pub fn new(job: &Job, scratch: BorrowedFd<'a>) -> Self {
        let now = Instant::now();
        Watch {
            limits: job.plan.limits,
            idle_server_timeout: job.plan.idle_server_timeout,
            uses_rlimits: job.cgroup.is_none(),
            scratch,
            started: now,
            command_ended: None,
            listening: false,
            activity: ((0, 0), now),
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

    pub fn judge(&mut self, processes: &[Pid], events: usize) -> Option<Stop> {
        let is_idle_server = self.is_idle_server(processes, events);
        match self.command_ended {
            Some(ended) if ended.elapsed() > self.limits.grace && !processes.is_empty() => {
                Some(Stop::Over(Limit::Lingering))
            }
            None if self.started.elapsed() > self.limits.time => Some(Stop::Over(Limit::Time)),
            None if is_idle_server => Some(Stop::IdleServer),
            _ => (self.uses_rlimits && self.over_memory(processes))
                .then_some(Stop::Over(Limit::Memory)),
        }
    }

    fn is_idle_server(&mut self, processes: &[Pid], events: usize) -> bool {
        let Some(timeout) = self.idle_server_timeout.filter(|_| self.listening) else {
            return false;
        };
        let cpu_ticks = open(processes)
            .filter_map(|process| process.stat().ok())
            .map(|stat| stat.utime + stat.stime)
            .sum();
        if self.activity.0 != (events, cpu_ticks) {
            self.activity = ((events, cpu_ticks), Instant::now());
        }
        self.activity.1.elapsed() > timeout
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
