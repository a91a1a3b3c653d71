//! Follows every task of a sandbox with ptrace, from the command's first exec until none is left.

mod decode;
mod entry;
mod idle;
mod launches;
mod log;
mod memory;
mod paths;
mod watch;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use self::decode::{Decoded, Decoder, Pending};
use self::log::Log;
pub use self::log::add_unseen_reads;
use self::paths::Resolver;
use self::watch::{Stop, Watch};
use crate::channel::{Channel, Job, NetworkNeed, Progress};
use crate::error::{During, Error, Result, Step};
use crate::sys::{self, Resume};
use crate::{Action, Ending, Event, Limit, Live, Outcome, Process, arch};

/// EXITKILL ends the sandbox if the supervisor dies.
pub const OPTIONS: i32 = libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_EXITKILL;
const TICK: Duration = Duration::from_millis(20);
/// Each round of a loop that polls takes a few ticks.
const QUICK_TICK: Duration = Duration::from_millis(4);
const RUN: Resume = Resume::Run { signal: 0 };

#[derive(Default)]
struct Task {
    process: usize,
    /// Shared by threads, so that work handed to a pool keeps its label.
    label: Rc<RefCell<Option<String>>>,
    is_thread: bool,
    pending: Option<Pending>,
}

struct Tracer<'a> {
    init: Pid,
    command: Option<Pid>,
    tasks: HashMap<Pid, Task>,
    /// New tasks that stopped before their parent's fork was reported, and whether a tick has passed since.
    unclaimed: HashMap<Pid, bool>,
    /// New tasks that died before their parent's fork was reported.
    stillborn: HashSet<Pid>,
    decoder: Decoder,
    log: Log,
    live: Option<&'a Live>,
    watch: Watch<'a>,
    controller: &'a Channel,
    stopping: bool,
}

/// Returns once init has been reaped.
pub fn run(
    init: Pid,
    root: OwnedFd,
    scratch: BorrowedFd,
    job: &Job,
    controller: &Channel,
) -> Result<Outcome> {
    let mut tracer = Tracer {
        init,
        command: None,
        tasks: HashMap::new(),
        unclaimed: HashMap::new(),
        stillborn: HashSet::new(),
        decoder: Decoder::new(Resolver::new(root, &job.plan)),
        log: Log::new(
            job.plan.limits.events,
            job.plan.live.as_ref().map(|live| live.watched.clone()),
        ),
        live: job.plan.live.as_ref(),
        watch: Watch::new(job, scratch),
        controller,
        stopping: false,
    };
    let mut pace = TICK;
    sys::tick_every(pace).during(Step::Tracer, "the timer")?;
    loop {
        match sys::wait_any() {
            Ok((pid, status)) => match tracer.handle(pid, status) {
                // A task can be killed at any moment; its death is reported next.
                Ok(()) | Err(Errno::ESRCH) => {}
                Err(errno) => return Err(Error::new(Step::Tracer, errno)),
            },
            Err(Errno::EINTR) => {}
            Err(Errno::ECHILD) => break,
            Err(errno) => return Err(Error::new(Step::Tracer, errno)),
        }
        if sys::take_tick() {
            tracer.tick()?;
            if std::mem::replace(&mut pace, tracer.pace()) != pace {
                sys::tick_every(pace).during(Step::Tracer, "the timer")?;
            }
        }
    }
    sys::tick_every(Duration::ZERO).during(Step::Tracer, "the timer")?;
    tracer.check_disk();
    Ok(Outcome {
        duration: tracer.watch.started.elapsed(),
        ..tracer.log.outcome
    })
}

impl Tracer<'_> {
    fn handle(&mut self, pid: Pid, status: i32) -> nix::Result<()> {
        if !libc::WIFSTOPPED(status) {
            self.died(pid, status);
            return Ok(());
        }
        let signal = libc::WSTOPSIG(status);
        let resume = match status >> 16 {
            libc::PTRACE_EVENT_SECCOMP => match self.call_entered(pid)? {
                Some(resume) => resume,
                None => return Ok(()),
            },
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK => self.forked(pid, false)?,
            libc::PTRACE_EVENT_CLONE => self.forked(pid, true)?,
            libc::PTRACE_EVENT_EXEC => self.executed(pid)?,
            libc::PTRACE_EVENT_STOP if pid != self.init && !self.tasks.contains_key(&pid) => {
                self.unclaimed.insert(pid, false);
                return Ok(());
            }
            libc::PTRACE_EVENT_STOP if signal == libc::SIGTRAP => RUN,
            libc::PTRACE_EVENT_STOP => Resume::StayStopped,
            _ if signal == libc::SIGTRAP | 0x80 => self.call_returned(pid)?,
            _ => {
                match signal {
                    libc::SIGXFSZ => self.log.hit(Limit::Disk),
                    libc::SIGXCPU => self.log.hit(Limit::Time),
                    _ => {}
                }
                Resume::Run { signal }
            }
        };
        if self.log.is_full() && self.live.is_none() {
            self.stop(Stop::Over(Limit::Trace));
        }
        sys::resume(pid, resume)
    }

    /// `None` if the task is to stay stopped for now.
    fn call_entered(&mut self, pid: Pid) -> nix::Result<Option<Resume>> {
        let call = sys::call_info(pid)?;
        let mut needs = Vec::new();
        let decoded = self.decoder.entry(
            pid,
            &call,
            self.tasks.len() == 1 && self.unclaimed.is_empty(),
            &mut needs,
        );
        for need in needs {
            self.ask_controller(need);
        }
        if self.refuses_exec(pid, &decoded) {
            return arch::refuse_call(pid, Errno::EACCES).map(|()| Some(RUN));
        }
        let task = self.tasks.entry(pid).or_default();
        match decoded {
            Decoded::Nothing => {}
            Decoded::Label(text) => *task.label.borrow_mut() = Some(text),
            Decoded::Pause(length) => {
                self.watch.idleness.pause(pid, length);
                return Ok(None);
            }
            Decoded::Done(action, errno) => self.log.record(task.event(action, errno)),
            Decoded::Hole(reason) => self.log.hole(reason),
            Decoded::Refuse(call) => {
                self.log
                    .record(task.event(Action::Refused { call }, Some(libc::EPERM)));
                arch::refuse_call(pid, Errno::EPERM)?;
            }
            Decoded::Await(pending) => {
                if let Some(action) = self
                    .live
                    .and_then(|live| self.decoder.forbidden_change(&pending, live))
                {
                    self.log
                        .record(task.event(action.clone(), Some(libc::EACCES)));
                    return arch::refuse_call(pid, Errno::EACCES).map(|()| Some(RUN));
                }
                let removes = pending.removes();
                task.pending = Some(pending);
                if removes {
                    self.check_disk();
                }
                return Ok(Some(Resume::UntilCallReturns));
            }
        }
        Ok(Some(RUN))
    }

    fn call_returned(&mut self, pid: Pid) -> nix::Result<Resume> {
        let value = sys::call_info(pid)?.number;
        let errno = (-4095..0).contains(&value).then(|| -value as i32);
        let Some(task) = self.tasks.get_mut(&pid) else {
            return Ok(RUN);
        };
        match task.pending.take() {
            Some(Pending::Map) if errno == Some(libc::ENOMEM) && self.watch.uses_rlimits() => {
                self.log.hit(Limit::Memory)
            }
            Some(Pending::Filter) if errno.is_none() => {
                self.log.hole(
                    "a process installed a seccomp filter of its own, which can hide its attempts",
                );
            }
            Some(pending) => {
                for action in self.decoder.exit(pid, pending, value, errno) {
                    if matches!(action, Action::Listen { .. }) && errno.is_none() {
                        self.watch.began_listening();
                    }
                    self.log.record(
                        task.event(action, errno.filter(|errno| *errno != libc::EINPROGRESS)),
                    );
                }
            }
            None => {}
        }
        Ok(RUN)
    }

    fn forked(&mut self, parent: Pid, is_thread: bool) -> nix::Result<Resume> {
        let child = sys::event_task(parent)?;
        let task = self
            .tasks
            .get(&parent)
            .map_or_else(Task::default, |parent| Task {
                process: parent.process,
                label: if is_thread {
                    parent.label.clone()
                } else {
                    Rc::new((*parent.label).clone())
                },
                is_thread,
                pending: None,
            });
        self.command.get_or_insert(child);
        if !self.stillborn.remove(&child) {
            self.tasks.entry(child).or_insert(task);
        }
        if self.watch.too_many(self.tasks.len()) {
            self.stop(Stop::Over(Limit::Tasks));
        }
        if self.unclaimed.remove(&child).is_some() {
            let _ = sys::resume(child, RUN);
        }
        Ok(RUN)
    }

    fn executed(&mut self, pid: Pid) -> nix::Result<Resume> {
        // A thread that calls exec takes over the id of its leader.
        let mut task = self
            .tasks
            .remove(&sys::event_task(pid)?)
            .unwrap_or_default();
        let action = self.decoder.started(pid, task.pending.take());
        self.end_if_refused(pid, task.process, &action);
        if Some(pid) == self.command && task.process == 0 {
            let _ = self.controller.send(&Progress::Started(pid.as_raw()));
        }
        if let Action::Exec {
            path, arguments, ..
        } = &action
        {
            let process = Process {
                parent: Some(task.process),
                path: path.clone(),
                arguments: arguments.clone(),
            };
            self.log.record(task.event(action, None));
            task.process = self.log.add_process(process);
        }
        self.tasks.insert(
            pid,
            Task {
                is_thread: false,
                ..task
            },
        );
        Ok(RUN)
    }

    fn died(&mut self, pid: Pid, status: i32) {
        self.watch.idleness.forget(pid);
        let Some(mut task) = self.tasks.remove(&pid) else {
            self.unclaimed.remove(&pid);
            self.stillborn.insert(pid);
            return;
        };
        for action in task
            .pending
            .take()
            .map(Pending::into_actions)
            .unwrap_or_default()
        {
            self.log.record(task.event(action, None));
        }
        let ending = match libc::WIFEXITED(status) {
            true => Ending::Exited(libc::WEXITSTATUS(status)),
            false => Ending::Signalled(libc::WTERMSIG(status)),
        };
        if ending == Ending::Signalled(libc::SIGSYS) {
            self.log.record(task.event(
                Action::Refused {
                    call: "a call of another architecture".into(),
                },
                None,
            ));
        }
        if Some(pid) == self.command && !self.stopping {
            self.log.outcome.ending = ending;
            self.watch.command_ended();
        }
    }

    fn tick(&mut self) -> Result<()> {
        if sys::terminated() {
            return Err(Error::new(Step::Supervisor, "it was told to stop"));
        }
        // A parent that is killed in the middle of a fork never reports it.
        for (pid, _) in self
            .unclaimed
            .extract_if(|_, waited| std::mem::replace(waited, true))
        {
            self.tasks.insert(pid, Task::default());
            let _ = sys::resume(pid, RUN);
        }
        self.check_disk();
        let processes: Vec<_> = self
            .tasks
            .iter()
            .filter(|(_, task)| !task.is_thread)
            .map(|(pid, _)| *pid)
            .collect();
        let tasks: Vec<_> = self.tasks.keys().copied().collect();
        let events = self.log.outcome.events.len();
        if let Some(reason) = self.watch.judge(&processes, &tasks, events) {
            self.stop(reason);
        }
        for pid in self.watch.idleness.take_due() {
            let _ = sys::resume(pid, RUN);
        }
        Ok(())
    }

    /// A parent gets a whole tick to report its fork.
    fn pace(&self) -> Duration {
        match self.watch.idleness.is_polling() && self.unclaimed.is_empty() {
            true => QUICK_TICK,
            false => TICK,
        }
    }

    fn check_disk(&mut self) {
        if self.watch.disk_is_full() {
            self.log.hit(Limit::Disk);
        }
    }

    fn stop(&mut self, reason: Stop) {
        if std::mem::replace(&mut self.stopping, true) {
            return;
        }
        match reason {
            Stop::Over(limit) => self.log.hit(limit),
            Stop::Idle(ending) => self.log.outcome.ending = ending,
        }
        // The kernel ends a PID namespace with its init. Once reaped, that id may be another process's.
        if !self.stillborn.contains(&self.init) {
            let _ = kill(self.init, Signal::SIGKILL);
        }
    }

    fn ask_controller(&mut self, need: NetworkNeed) {
        if self
            .controller
            .send(&Progress::Network(need))
            .and_then(|()| self.controller.receive::<()>())
            .is_err()
        {
            self.log.hole("the network could not be answered");
        }
    }
}

impl Task {
    fn event(&self, action: Action, errno: Option<i32>) -> Event {
        Event {
            process: self.process,
            action,
            errno,
            label: self.label.borrow().clone(),
        }
    }
}
