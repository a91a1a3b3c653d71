//! Notices when no task has anything to do. Pauses are then cut short, and a run that only waits is ended.

use std::time::{Duration, Instant};

use nix::unistd::Pid;
use procfs::process::Process;

/// A pause ends once all has been quiet for this part of it. A short one is a poll. A long one may be a watchdog,
/// which must not fire while an answer from the network is on its way.
const HASTE: u32 = 50;
const LONGEST_QUIET: Duration = Duration::from_millis(200);

/// What one pause counts for, so that neither a few long ones in a row are taken for polling, nor short ones go on
/// for a hundred rounds.
const SHORTEST_DOZE: Duration = Duration::from_millis(20);
const LONGEST_DOZE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE_SECONDS: f64 = 1e9;

/// How long a pause of so many seconds is. `sleep infinity` asks for the longest.
pub fn length(seconds: &str) -> Option<Duration> {
    let seconds: f64 = seconds.parse().ok()?;
    Duration::try_from_secs_f64(seconds.min(LONGEST_PAUSE_SECONDS)).ok()
}

struct Pause {
    task: Pid,
    length: Duration,
    /// On the run's own clock.
    ends: Duration,
}

pub struct Idleness {
    timeout: Option<Duration>,
    started: Instant,
    /// How far the run's own clock is ahead.
    skipped: Duration,
    pauses: Vec<Pause>,
    events: usize,
    cpu_ticks: u64,
    quiet_since: Instant,
    /// The time spent on pauses that were cut short since the last new event. A loop that polls has no other end.
    dozed: Duration,
}

impl Idleness {
    pub fn new(timeout: Option<Duration>) -> Self {
        Idleness {
            timeout,
            started: Instant::now(),
            skipped: Duration::ZERO,
            pauses: Vec::new(),
            events: 0,
            cpu_ticks: 0,
            quiet_since: Instant::now(),
            dozed: Duration::ZERO,
        }
    }

    fn now(&self) -> Duration {
        self.started.elapsed() + self.skipped
    }

    /// The task stays stopped until [`Self::take_due`] returns it.
    pub fn pause(&mut self, task: Pid, length: Duration) {
        let ends = self.now() + length;
        self.pauses.push(Pause { task, length, ends });
        self.quiet_since = Instant::now();
    }

    pub fn forget(&mut self, task: Pid) {
        self.pauses.retain(|pause| pause.task != task);
    }

    pub fn take_due(&mut self) -> Vec<Pid> {
        let now = self.now();
        let due = self.pauses.extract_if(.., |pause| pause.ends <= now);
        due.map(|pause| pause.task).collect()
    }

    /// Whether the run has done nothing new since a pause was cut short.
    pub fn is_polling(&self) -> bool {
        !self.dozed.is_zero()
    }

    /// Moves the run's clock on to the end of the next pause if that is all it waits for. Returns whether the run has
    /// nothing more to show.
    pub fn review(&mut self, tasks: &[Pid], events: usize) -> bool {
        if self.timeout.is_none() && self.pauses.is_empty() {
            return false;
        }
        if std::mem::replace(&mut self.events, events) != events {
            self.dozed = Duration::ZERO;
        } else if !self.is_at_work(tasks) {
            self.hurry();
            let idle = self.quiet_since.elapsed().max(self.dozed);
            return self.timeout.is_some_and(|timeout| idle > timeout);
        }
        self.quiet_since = Instant::now();
        false
    }

    fn hurry(&mut self) {
        let quiet = self.quiet_since.elapsed();
        let next = self.pauses.iter().min_by_key(|pause| pause.ends);
        if let Some(next) = next.filter(|next| quiet >= LONGEST_QUIET.min(next.length / HASTE)) {
            self.skipped += next.ends.saturating_sub(self.now());
            self.dozed += quiet.clamp(SHORTEST_DOZE, LONGEST_DOZE);
            self.quiet_since = Instant::now();
        }
    }

    /// On a crowded machine a task may want the CPU and get none, so its state counts as well as its time.
    fn is_at_work(&mut self, tasks: &[Pid]) -> bool {
        let mut cpu_ticks = 0;
        for task in tasks {
            let Ok(stat) = Process::new(task.as_raw()).and_then(|process| process.stat()) else {
                continue;
            };
            let is_paused = || self.pauses.iter().any(|pause| pause.task == *task);
            if !matches!(stat.state, 'S' | 'Z') && !is_paused() {
                return true;
            }
            cpu_ticks += stat.utime + stat.stime;
        }
        std::mem::replace(&mut self.cpu_ticks, cpu_ticks) != cpu_ticks
    }
}
